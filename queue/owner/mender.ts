// Takes a difference out of main, when it shows only after the merge that brought it.

import { withChange } from "../../platform/git/changes.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Difference } from "../../run/judging/behaviour.ts";
import { behaviourOfTree, differenceOfMain, oracleOf } from "../../run/judging/same.ts";
import { showMove } from "../../run/lookups.ts";
import type { Move, State } from "../../run/state.ts";
import { changeOf } from "../../run/steps.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { messageOf } from "../../text/errors.ts";
import { clip, listSome } from "../../text/words.ts";
import { quoted } from "../merge/push-step.ts";
import type { Adoptions, OwnerStep } from "./adoptions.ts";
import { salvage, type Trying } from "./salvage.ts";

export const MEND_JOB = "mend";

/** The merges since `start`. Those that were displaced count too, since they come back if their displacer must go. */
export function stepsInDoubt({ moves, removed }: State, start: Revision): Move[] {
  return moves
    .slice(moves.findLastIndex(({ commit }) => commit === start.commit) + 1)
    .filter(({ how, commit }) => how !== "adoption" && (removed.get(commit)?.how ?? "displaced") === "displaced");
}

export class Mender {
  constructor(
    private readonly run: Runtime,
    private readonly adoptions: Adoptions,
  ) {}

  async perform(signal: AbortSignal): Promise<void> {
    const { run } = this;
    const { tree } = run.state.main;
    try {
      await this.adoptions.land((main) => this.stepOn(main, signal), signal);
    } catch (error) {
      // If main has moved, the owner stepped in, or the step has landed and only its holdout was still to come.
      if (signal.aborted || run.state.main.tree !== tree) return;
      // Measuring the mended tree can show a second difference. Its seed is kept now, so the next try meets it too.
      if (run.state.behaviour.kept[0] === this.latestMet)
        run.record({ type: "behaviour_unmended", reason: messageOf(error) });
    }
  }

  private latestMet: State["behaviour"]["kept"][number] | undefined;

  private async stepOn(main: Revision, signal: AbortSignal): Promise<OwnerStep> {
    const { state } = this.run;
    const difference = differenceOfMain(state);
    if (!difference) throw new Error("main no longer differs");
    [this.latestMet] = state.behaviour.kept;
    const found: Difference[] = [];
    const trying: Trying<Move> = {
      apply: (start, steps) => this.apply(start, steps),
      test: async (one) => {
        const { differs, stuck } = await this.test(main, one, signal);
        if (differs) found.push(differs);
        return differs ? "differs" : stuck ? "broken" : "same";
      },
    };
    const start = await this.soundStart(trying);
    const { tree, wrong, lost: left } = await salvage(start.tree, stepsInDoubt(state, start), trying);
    const lost = left.filter(({ commit }) => !state.removed.has(commit));
    const out = wrong.length > 0 ? wrong : lost;
    const gone = new Set([...wrong, ...left].map(({ commit }) => commit));
    const back = [...state.removed].filter(([commit, how]) => "by" in how && gone.has(how.by) && !gone.has(commit));
    const reason = clip(`pfc found after the merge that ${(found.at(-1) ?? difference).detail}`, 2000);
    return {
      tree,
      message: `Revert ${listSome(out.map(showMove))}\n\n${quoted(reason)}`,
      reverts: { commits: out.map(({ commit }) => commit), reason, by_pfc: true },
      lost: wrong.length > 0 ? lost : [],
      restores: back.map(([commit]) => commit),
    };
  }

  /** The latest whole tree of main that does not differ: one that displaced others, the last adoption, or the baseline. */
  private async soundStart(trying: Trying<Move>): Promise<Revision> {
    const { state } = this.run;
    const oracle = oracleOf(state);
    for (const step of state.moves.toReversed()) {
      if (step.commit === oracle.commit) break;
      const adopted = step.how === "adoption";
      if ((adopted || step.displaced.length > 0) && (await trying.test(step.tree)) === "same") return step;
      // An earlier main may hold work that this step took out.
      if (adopted) break;
    }
    return oracle;
  }

  private async apply(start: string, steps: Move[]): Promise<string | undefined> {
    const { git, state } = this.run;
    let tree = start;
    for (const step of steps) {
      if (tree === (state.moves[state.moves.indexOf(step) - 1] ?? state.baseline).tree) {
        ({ tree } = step);
        continue;
      }
      // A displaced step comes back only as it was, never in a new combination.
      if (state.removed.has(step.commit)) return undefined;
      const made = await withChange(git, tree, await changeOf(git, step));
      if (made.conflicts.length > 0) return undefined;
      ({ tree } = made);
    }
    return tree;
  }

  /** Has `tree` meet every kept input, unless it is known to differ already. */
  private async test(main: Revision, tree: string, signal: AbortSignal): Promise<ReturnType<typeof behaviourOfTree>> {
    const { run } = this;
    const { state, git } = run;
    if (behaviourOfTree(state, tree).differs) return behaviourOfTree(state, tree);
    const commit = await git.commitTree(tree, [main.commit], "Try main without some of its steps");
    const evaluation = state.lastEvaluation + 1;
    run.record({
      type: "evaluation_requested",
      evaluation,
      purpose: "search",
      commit,
      tree,
      inputs: state.behaviour.kept,
    });
    const end = await run.next(
      (one) =>
        (one.type === "behaviour_tested" || one.type === "evaluation_dropped") && one.evaluation === evaluation
          ? one
          : undefined,
      signal,
    );
    if (end.type === "evaluation_dropped") throw new Error(end.reason);
    return behaviourOfTree(state, tree);
  }
}
