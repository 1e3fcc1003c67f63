import { mergeTrees } from "../../platform/git/trees.ts";
import { Unmeasured } from "../../queue/evaluation/evaluations.ts";
import type { OwnerStep } from "../../queue/merge/adoptions.ts";
import type { Revision } from "../../receipts/statement.ts";
import { Refusal } from "../../text/errors.ts";
import { listSome, oneLine, short } from "../../text/words.ts";
import type { Engine } from "../server/engine.ts";
import type { Upstream } from "./upstream.ts";

const BRANCHES_AT_ONCE = 200;

/** Takes in what others put on the forge's branch, and pushes the run's own refs there, never by force. */
export class Mirror {
  /** The commit last pushed to each branch. */
  private readonly pushed = new Map<string, string>();
  private unusable: { commit: string; why: string } | undefined;
  private offered: string | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly upstream: Upstream,
    private readonly closed: AbortSignal,
  ) {}

  async catchUp(): Promise<void> {
    const { run } = this.engine;
    const { state } = run;
    if (!state.flow.gated || !state.baseline.measurement) return;
    const branch = await this.upstream.branch();
    const theirs = await this.upstream.fetch(`refs/heads/${branch}`, "branch");
    const reason = (await this.follow(branch, theirs)) ?? (await this.push(branch));
    if (reason !== state.bridge.paused) run.record({ type: "bridge_paused", reason });
    if (!reason && !this.upstream.settings.direct) await this.offer(branch, theirs);
  }

  /** Merges, measures and adopts the forge's branch. Says why not, if that cannot be done. */
  private async follow(branch: string, theirs: string): Promise<string | undefined> {
    const { run, adoptions } = this.engine;
    if (await run.git.isAncestor(theirs, run.state.main.commit)) return undefined;
    if (this.unusable?.commit === theirs) return this.unusable.why;
    // An ending run measures nothing new. The resume will.
    if (run.state.stopping) return run.state.bridge.paused;
    let conflicted = false;
    const merged = async (main: Revision): Promise<OwnerStep> => {
      const { tree, conflicts } = await mergeTrees(run.git, main.commit, theirs);
      conflicted = conflicts.length > 0;
      if (conflicted) throw new Refusal(`it conflicts with main in ${listSome(conflicts)}`);
      return { tree, head: theirs, message: `Adopt ${short(theirs)} of the forge's ${branch}` };
    };
    try {
      await adoptions.land(merged, this.closed);
      return undefined;
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof Unmeasured) throw error;
      const why = `${branch} on the forge moved to ${short(theirs)}, and ${oneLine(error.message)}. Merge it with main in a clone, mend it, and run pfc adopt HEAD there.`;
      // A conflict can go away as main moves, and costs nothing to look at again.
      if (!conflicted) this.unusable = { commit: theirs, why };
      return why;
    }
  }

  private async push(branch: string): Promise<string | undefined> {
    const { id, ledger, main, prs } = this.engine.run.state;
    const { settings, git, gitUrl } = this.upstream;
    const submitted = prs.filter(
      ({ state, lane }) => state !== "draft" && state !== "closed" && !lane.startsWith("upstream-"),
    );
    const groups: [string, string][][] = [
      // Together or not at all, so that a clone of the forge always has main's receipts.
      [
        [settings.receipts_branch, ledger],
        [settings.direct ? branch : settings.main_branch, main.commit],
      ],
      submitted.slice(-BRANCHES_AT_ONCE).map((pr) => [`pfc/${id}/${pr.branch}-${pr.id}`, pr.commit]),
    ];
    for (const group of groups) {
      const due = group.filter(([name, commit]) => this.pushed.get(name) !== commit);
      if (due.length === 0) continue;
      const { code, stdout, stderr } = await git.attempt([
        "push",
        "--porcelain",
        "--atomic",
        gitUrl,
        ...due.map(([name, commit]) => `${commit}:refs/heads/${name}`),
      ]);
      const behind = /^!\t\w+:refs\/heads\/(\S+)\t.*\((fetch first|non-fast-forward)\)/m.exec(stdout.toString())?.[1];
      if (behind && behind !== branch)
        return `${behind} on the forge has commits that this run lacks, and pfc never pushes by force. Delete it there, or set bridge.main_branch and bridge.receipts_branch.`;
      if (code !== 0) throw new Error(`git push failed: ${oneLine(`${stderr} ${stdout}`, 500)}`);
      for (const [name, commit] of due) this.pushed.set(name, commit);
    }
    return undefined;
  }

  /** Keeps one pull request open from the mirrored main, while it has something that the forge's branch lacks. */
  private async offer(base: string, theirs: string): Promise<void> {
    const { git, state } = this.engine.run;
    const head = this.upstream.settings.main_branch;
    const mirrored = this.pushed.get(head);
    if (!mirrored || this.offered === mirrored || (await git.treeOf(mirrored)) === (await git.treeOf(theirs))) return;
    const open = await this.upstream.openPulls();
    if (!open.some((pull) => pull.head.ref === head && pull.head.repo?.id === pull.base.repo?.id)) {
      const body = `This branch follows main of pfc run ${state.id}. Each step was measured and signed. To check them, run \`pfc verify\` in a clone.`;
      await this.upstream.openPull({ head, base, title: "Measured improvements from pfc", body });
    }
    this.offered = mirrored;
  }
}
