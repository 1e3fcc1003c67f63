import PQueue from "p-queue";
import { withChange } from "../../platform/git/changes.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import { touchesEvaluator } from "../../receipts/path-rules.ts";
import type { OwnerChange, Revision } from "../../receipts/statement.ts";
import { keepsOracle } from "../../run/judging/same.ts";
import { showMove } from "../../run/lookups.ts";
import type { Move } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { Refusal } from "../../text/errors.ts";
import { listSome, short } from "../../text/words.ts";
import type { Evaluations } from "../evaluation/evaluations.ts";
import { stepsLost } from "../merge/lost-steps.ts";
import type { Pulls } from "../merge/pulls.ts";
import { pushStep } from "../merge/push-step.ts";
import { revertedIn } from "../merge/screen.ts";

/** What the owner wants main to become. */
export interface OwnerStep {
  tree: string;
  /** The owner's own commit. */
  head?: string;
  message: string;
  /** Whether it was made without regard to main, and so may leave some of main's steps out. */
  replaces?: boolean;
  reverts?: OwnerChange["reverts"];
  /** Steps that it leaves out, although it does not revert them. */
  lost?: Move[];
  /** The commits of displaced steps that it brings back. */
  restores?: string[];
  /** Whether it may bring back what was reverted. */
  restore?: boolean;
}

/** The owner's own steps of main. They are measured and signed, and need not be better. */
export class Adoptions {
  private readonly turns = new PQueue({ concurrency: 1 });

  constructor(
    private readonly run: Runtime,
    private readonly evaluations: Evaluations,
    private readonly pulls: Pulls,
  ) {}

  /** Lands what `stepOn` makes of the current main. The merge train stands still from this call until the push. */
  async land(stepOn: (main: Revision) => Promise<OwnerStep>, signal: AbortSignal): Promise<Move> {
    const { run } = this;
    const { state } = run;
    if (!state.flow.gated)
      throw new Refusal(
        `Main stays at the baseline in the ${state.settings.flow} flow, so there is nothing to adopt or revert.`,
      );
    const asked = state.main;
    run.record({ type: "owner_step_requested" });
    const move = await this.turns
      .add(() => this.measureAndPush(stepOn, asked, signal))
      .finally(() => run.record({ type: "owner_step_ended" }));
    // A server that was started for this alone ends once it has answered.
    await run.until(
      () => !state.policy?.holdout || state.holdouts.has(move.tree) || state.main.tree !== move.tree,
      signal,
    );
    return move;
  }

  /**
   * A lane's push may land after the owner asked, when main was `asked`. The owner never saw that change, so the step
   * keeps it.
   */
  private async withLaterSteps(step: OwnerStep, asked: Revision, main: Revision): Promise<OwnerStep> {
    if (!step.replaces || asked.commit === main.commit) return step;
    const { tree, conflicts } = await withChange(this.run.git, step.tree, { from: asked.commit, to: main.commit });
    if (conflicts.length === 0) return { ...step, tree };
    throw new Refusal(
      `Main was left as it is: it moved to ${short(main.commit)} just as you asked, and that conflicts with your commit in ${listSome(conflicts)}. Look at that step, and adopt again.`,
    );
  }

  private async measureAndPush(
    stepOn: (main: Revision) => Promise<OwnerStep>,
    asked: Revision,
    signal: AbortSignal,
  ): Promise<Move> {
    const { run } = this;
    const { state, git } = run;
    await run.until(() => state.baseline.measurement !== undefined, signal);
    for (;;) {
      const main = { commit: state.main.commit, tree: state.main.tree };
      const step = await this.withLaterSteps(await stepOn(main), asked, main);
      const { tree, head, message } = step;
      if (head && !step.reverts && tree === main.tree && (await git.isAncestor(head, main.commit)))
        throw new Refusal(`${short(head)} is in main already, so there is nothing to adopt.`);
      const owner = await this.changeOf(main, step);
      const commit =
        head && tree === (await git.treeOf(head)) ? head : await git.commitTree(tree, [main.commit], message);
      const measurement = await this.evaluations.request(
        { purpose: "adoption", commit, tree, against: main, owner },
        signal,
      );
      if (measurement.failure)
        throw new Refusal(`Main was left as it is, because the new tree has no score: ${measurement.failure.detail}`);
      const lost = head && step.replaces ? await stepsLost(run, main, head, tree) : (step.lost ?? []);
      const move = await pushStep(run, this.pulls, { main, head, measurement, message, lost });
      if (move) return move;
    }
  }

  private async changeOf(main: Revision, step: OwnerStep): Promise<OwnerChange> {
    const { git, state } = this.run;
    const { tree, head, reverts, restore } = step;
    const back = reverts ? [] : await revertedIn(this.run, main.tree, tree);
    if (back[0] && !restore) {
      throw new Refusal(
        `That would bring back ${showMove(back[0].move)}, which you reverted (${back[0].reason}). Merge main into it first, or add --restore if you want it back.`,
      );
    }
    const evaluatorDiffers = async (from: string): Promise<boolean> =>
      touchesEvaluator(
        this.evaluations.policy,
        (await changesBetween(git, from, tree)).map(({ path }) => path),
      );
    // Putting back an evaluator that a lane had edited makes scores comparable again.
    const rescores =
      !reverts &&
      (await evaluatorDiffers(main.tree)) &&
      (await evaluatorDiffers((state.rescored ?? state.baseline).tree));
    const keeps_oracle = head ? undefined : keepsOracle(state, reverts?.commits);
    const { restores = back.map(({ move }) => move.commit) } = step;
    return { rescores, reverts, keeps_oracle, restores: restores.length > 0 ? restores : undefined };
  }
}
