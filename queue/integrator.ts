import { setTimeout as delay } from "node:timers/promises";
import { messageOf, Refusal } from "../platform/errors.ts";
import { clearGitLocks, STALE_LOCK_MS } from "../platform/git-locks.ts";
import { MAIN_REF } from "../platform/ref-names.ts";
import { clip, listSome, oneLine, printable, short } from "../platform/text.ts";
import { mergeTrees } from "../platform/trees.ts";
import type { Revision } from "../receipts/statement.ts";
import { backoff } from "../run/fold/shared.ts";
import { scoreOf } from "../run/lookups.ts";
import { isGated } from "../run/settings.ts";
import type { Measurement, Move, PullRequest } from "../run/state.ts";
import { type Evaluations, Unmeasured } from "./evaluation/evaluations.ts";
import { DISPLACES } from "./main-line.ts";
import { type Candidate, chooseLanding, nextInLine } from "./merge-rules.ts";
import type { Pulls } from "./pulls.ts";
import type { Runtime } from "./runtime.ts";

const TRIES = 6;

/** Moves main, one merge at a time. It pushes through the same hook as anyone. */
export class Integrator {
  constructor(
    private readonly run: Runtime,
    private readonly evaluations: Evaluations,
    private readonly pulls: Pulls,
  ) {}

  /** Decides the ready pull request that is next in line. */
  async decideNext(signal: AbortSignal): Promise<void> {
    const pr = nextInLine(this.run.state, this.evaluations.policy.goal);
    for (let failures = 0; pr?.state === "ready" && !signal.aborted; ) {
      try {
        await this.decide(pr, signal);
      } catch (error) {
        if (signal.aborted) return;
        this.run.log.warn({ pr: pr.id, error: messageOf(error) }, "a merge failed");
        if (error instanceof Unmeasured || ++failures === TRIES) {
          const reason = `pfc could not decide it, through no fault of the change. Submit it again with pfc pr open. ${messageOf(error)}`;
          return this.pulls.refuse(pr, { reason, score: scoreOf(this.run.state, pr) });
        }
        await delay(backoff(failures, 250, 10_000));
        await clearGitLocks(this.run.folder.repo, STALE_LOCK_MS);
      }
    }
  }

  /** Makes outside work main, measured but not compared. `treeOn` gives what should land on a given main. */
  async adopt(
    commit: string,
    title: string,
    signal: AbortSignal,
    treeOn: (main: string) => Promise<string> = () => this.run.git.treeOf(commit),
  ): Promise<Move> {
    const { state, git } = this.run;
    if (!isGated(state.settings))
      throw new Refusal(
        `Main stays at the baseline in the ${state.settings.flow} flow, so there is nothing to adopt into.`,
      );
    for (;;) {
      await this.run.until(() => state.baseline.measurement !== undefined, signal);
      const main = { commit: state.main.commit, tree: state.main.tree };
      const tree = await treeOn(main.commit);
      if (tree === main.tree && (await git.isAncestor(commit, main.commit)))
        throw new Refusal(`${short(commit)} is in main already, so there is nothing to adopt.`);
      const asItIs = tree === (await git.treeOf(commit));
      const subject = asItIs ? commit : await git.commitTree(tree, [main.commit, commit], title);
      const measurement = await this.evaluations.request(
        { purpose: "adoption", commit: subject, tree, against: main },
        signal,
      );
      if (measurement.failure) throw new Refusal(`${short(commit)} was not adopted: ${measurement.failure.detail}`);
      const move = await this.land(main, commit, measurement, title, asItIs);
      if (move) return move;
    }
  }

  /** Returns with the pull request still ready if main moved meanwhile. */
  private async decide(pr: PullRequest, signal: AbortSignal): Promise<void> {
    const { state, git } = this.run;
    const main = { commit: state.main.commit, tree: state.main.tree };
    const { tree, conflicts } = await mergeTrees(git, main.commit, pr.commit);
    const own = await this.weigh(pr, pr.lane, signal);
    let merged: Candidate | undefined;
    if (conflicts.length > 0)
      merged = { problem: `conflicts in ${listSome(conflicts)}. Merge origin/main and submit again.` };
    else if (tree !== pr.tree) {
      const commit = await git.commitTree(tree, [main.commit, pr.commit], `Try #${pr.id} with main`);
      merged = await this.weigh({ commit, tree }, pr.lane, signal);
    }
    signal.throwIfAborted();
    if (state.main.commit !== main.commit || pr.state !== "ready") return;
    const landing = chooseLanding(own, merged);
    if ("reason" in landing) {
      const { score = null, receipt } = own.measurement ?? {};
      return this.pulls.refuse(pr, { reason: clip(landing.reason, 5000), score, receipt });
    }
    // Indented, so that an agent's words cannot pass for a trailer.
    const hypothesis = printable(pr.hypothesis).replace(/^(?=.)/gm, "  ");
    const message = [
      `Merge #${pr.id} from ${pr.lane}: ${oneLine(pr.title)}`,
      hypothesis,
      landing.measurement.verdict?.reason,
    ]
      .filter(Boolean)
      .join("\n\n");
    await this.land(main, pr.commit, landing.measurement, message, landing.land === "own" && merged !== undefined);
  }

  private async weigh({ commit, tree }: Revision, lane: string, signal: AbortSignal): Promise<Candidate> {
    if (tree === this.run.state.main.tree) return { problem: "has the same files as main, which is no improvement" };
    const problem = await this.evaluations.violation(tree);
    return problem ? { problem } : { measurement: await this.evaluations.judge({ commit, tree }, lane, signal) };
  }

  /** Pushes the merge commit. Undefined if another push took main first. */
  private async land(
    main: Revision,
    head: string,
    { tree, receipt }: Measurement,
    message: string,
    displaces: boolean,
  ): Promise<Move | undefined> {
    const { git, state } = this.run;
    const lost = displaces
      ? await git.list([
          "rev-list",
          "--first-parent",
          "--reverse",
          main.commit,
          `^${head}`,
          `^${state.baseline.commit}`,
        ])
      : [];
    const trailers = [`Pfc-Receipt: ${receipt}`, ...lost.map((commit) => `${DISPLACES}: ${commit}`)];
    const commit = await git.commitTree(tree, [main.commit, head], `${message}\n\n${trailers.join("\n")}\n`);
    const { stderr } = await git.attempt(["push", "--quiet", ".", `${commit}:${MAIN_REF}`]);
    if (state.main.commit === main.commit) await this.pulls.sync();
    if (state.main.commit === main.commit) throw new Error(`the push to main failed: ${stderr}`);
    return state.moves.findLast((move) => move.commit === commit);
  }
}
