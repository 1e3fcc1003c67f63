import { speaksToForge } from "../../platform/git/agent-words.ts";
import { HEADS } from "../../platform/git/ref-names.ts";
import { mergeTrees } from "../../platform/git/trees.ts";
import { Unmeasured } from "../../queue/evaluation/evaluations.ts";
import type { OwnerStep } from "../../queue/owner/adoptions.ts";
import type { Revision } from "../../receipts/statement.ts";
import { Refusal } from "../../text/errors.ts";
import { count, listSome, oneLine, short } from "../../text/words.ts";
import { UNCOMMITTED } from "../../workspace/uncommitted.ts";
import type { Engine } from "../server/engine.ts";
import { eachOf } from "./retried-task.ts";
import type { Upstream } from "./upstream.ts";

const BRANCHES_AT_ONCE = 200;
const WORKFLOWS = [".github/workflows", ".gitea/workflows", ".forgejo/workflows"];

/** Takes in what others put on the forge's branch, and pushes the run's own refs there, never by force. */
export class Mirror {
  /** The commit last pushed to each branch. */
  private readonly pushed = new Map<string, string>();
  /** The lanes' branches that the forge has refused, with the reason. They are not pushed again. */
  private readonly refused = new Map<string, string>();
  private unusable: { commit: string; why: string } | undefined;
  private offered: string | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly upstream: Upstream,
    private readonly closed: AbortSignal,
  ) {}

  warnings(): string[] {
    const [ref, why] = [...this.refused].at(-1) ?? [];
    return ref
      ? [
          `The forge refused ${count(this.refused.size, "push")} of lanes' work. The last, ${oneLine(ref)}: ${oneLine(why ?? "", 300)}`,
        ]
      : [];
  }

  async catchUp(): Promise<void> {
    const { run } = this.engine;
    const { state } = run;
    if (!state.flow.gated || !state.baseline.measurement) return;
    const branch = await this.upstream.branch();
    const theirs = await this.upstream.fetch(`refs/heads/${branch}`, "branch");
    const unshared = await this.unsharedFiles(theirs);
    const reason = unshared ?? (await this.follow(branch, theirs)) ?? (await this.pushMain(branch, theirs));

    if (reason !== state.bridge.paused) run.record({ type: "bridge_paused", reason });
    if (!reason && !this.upstream.settings.direct) await this.offer(branch, theirs);
    if (!unshared) await this.pushSubmitted(theirs);
  }

  /** Why nothing may be pushed, if the run began without the bridge, and took uncommitted files into its history. */
  private async unsharedFiles(theirs: string): Promise<string | undefined> {
    const { git, state } = this.engine.run;
    const search = ["log", "-1", "--format=%H", `--grep=^${UNCOMMITTED}$`, state.baseline.commit, `^${theirs}`];
    const commit = await git.run(search);
    if (!commit) return undefined;
    return `this run's history has files that you had not committed, in ${short(commit)}, and pfc does not push those. Take its result with pfc publish, or start a new run with the bridge.`;
  }

  /** Merges, measures and adopts the forge's branch. Says why not, if that cannot be done. */
  private async follow(branch: string, theirs: string): Promise<string | undefined> {
    const { run, adoptions } = this.engine;
    if (await run.git.isAncestor(theirs, run.state.main.commit)) return undefined;
    if (this.unusable?.commit === theirs) return this.unusable.why;
    // A run that is ending measures nothing new. The branch is followed after a resume.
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

  /** A commit's workflow files, as a string that is equal when the files are. */
  private workflowsOf(commit: string): Promise<string> {
    return this.engine.run.git.run(["ls-tree", commit, "--", ...WORKFLOWS]);
  }

  private async pushMain(branch: string, theirs: string): Promise<string | undefined> {
    const { ledger, main } = this.engine.run.state;
    const { settings } = this.upstream;
    if (!settings.workflows && (await this.workflowsOf(main.commit)) !== (await this.workflowsOf(theirs)))
      return `main changes the forge's workflows, which would run there with its secrets. Revert that merge, make the same change on ${branch}, or resume with -p bridge.workflows=true.`;
    // The merge train refuses such a commit, but a direct push to main can bring one.
    const speaks = await speaksToForge(
      this.engine.run.git,
      main.commit,
      this.pushed.get(settings.main_branch) ?? theirs,
    );
    if (speaks)
      return `an agent's message in ${short(speaks)} would close an issue or mention a person on the forge. Take the result with pfc publish, which rewords it.`;
    const wanted: [string, string][] = [
      [settings.receipts_branch, ledger],
      [settings.direct ? branch : settings.main_branch, main.commit],
    ];
    const due = wanted.filter(([name, commit]) => this.pushed.get(name) !== commit);
    if (due.length === 0) return undefined;
    // One atomic push, so that a clone of the forge always has the receipts for its main.
    const refused = [
      ...(await this.upstream.push(
        due.map(([name, commit]) => [HEADS + name, commit]),
        true,
      )),
    ];
    const behind = refused.find(([, why]) => /fetch first|non-fast-forward/.test(why))?.[0].slice(HEADS.length);
    if (behind && behind !== branch)
      return `${behind} on the forge has commits that this run lacks, and pfc never pushes by force. Delete it there, or set bridge.main_branch and bridge.receipts_branch.`;
    if (refused.length > 0)
      throw new Error(`git push failed: ${oneLine(refused.map((row) => row.join(" ")).join("; "), 500)}`);
    for (const [name, commit] of due) this.pushed.set(name, commit);
    return undefined;
  }

  /** A branch would start the repository's workflows on unmerged code. A ref outside refs/heads/ starts none. */
  private async pushSubmitted(theirs: string): Promise<void> {
    const { id, prs } = this.engine.run.state;
    const submitted = prs.filter(
      ({ state, lane }) => state !== "draft" && state !== "closed" && !lane.startsWith("upstream-"),
    );
    await eachOf(submitted.slice(-BRANCHES_AT_ONCE), async ({ branch, id: number, commit }) => {
      const name = `pfc/${id}/${branch}-${number}`;
      if (this.pushed.has(name)) return;
      if (await speaksToForge(this.engine.run.git, commit, theirs)) return void this.pushed.set(name, commit);
      const asBranch =
        this.upstream.settings.workflows || (await this.workflowsOf(commit)) + (await this.workflowsOf(theirs)) === "";
      for (const [ref, why] of await this.upstream.push([[(asBranch ? HEADS : "refs/") + name, commit]], false))
        this.refused.set(ref, why);
      this.pushed.set(name, commit);
    });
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
