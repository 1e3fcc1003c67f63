import type { Proposal } from "../../api/lane-routes.ts";
import type { Pushed } from "../../api/owner-routes.ts";
import { retryGitWrite } from "../../platform/git/locks.ts";
import { HEADS, MAIN_REF } from "../../platform/git/ref-names.ts";
import { mergeTrees } from "../../platform/git/trees.ts";
import type { NewEvent } from "../../run/events.ts";
import { findPull, measurementOf } from "../../run/lookups.ts";
import type { PullRequest } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Caller } from "../../run/store/tokens.ts";
import { showScore } from "../../score/gain.ts";
import { Refusal } from "../../text/errors.ts";
import { clip, oneLine, short } from "../../text/words.ts";
import { replacement } from "../train/replacing.ts";
import { Refs } from "./refs.ts";
import type { Signer } from "./signer.ts";

const MOST_MESSAGES = 5;

type Description = { title?: string; hypothesis?: string };

function described(
  pr: Pick<PullRequest, "title" | "hypothesis">,
  { title, hypothesis }: Description,
): Required<Description> {
  return { title: oneLine(title ?? "") || pr.title, hypothesis: clip(hypothesis ?? pr.hypothesis, 4000) };
}

/**
 * The run's pull requests. Each operation first journals what has happened to the refs, so that it acts on the latest
 * state.
 */
export class Pulls {
  private readonly refs: Refs;

  constructor(
    private readonly run: Runtime,
    signer: Signer,
  ) {
    this.refs = new Refs(run, signer);
  }

  sync(): Promise<void> {
    return this.change(() => {});
  }

  /** Applies a push's options, and says what became of it. */
  pushed({ refs, options }: Pushed): Promise<string[]> {
    return this.change(async () => {
      const { state } = this.run;
      const answer = async (ref: string): Promise<string[]> => {
        if (ref === MAIN_REF)
          return [`main is now ${short(state.main.commit)}, with the score ${showScore(state.main.score)}.`];
        const pr = state.branches.get(ref.slice(HEADS.length));
        if (!pr) return [];
        if (pr.state === "draft") this.describe(pr, options);
        if (!state.flow.gated) return [`${pr.branch} is stored. Nothing is merged in the ${state.settings.flow} flow.`];
        const cancelled = pr.state === "draft" && options.ready ? await this.makeReady(pr) : [];
        const next =
          pr.state === "draft"
            ? `To submit it: pfc pr ready ${pr.id}`
            : `For the decision: pfc pr show ${pr.id} --wait`;
        return [`pull request #${pr.id} is ${pr.state === "draft" ? "a draft" : pr.state}. ${next}`, ...cancelled];
      };
      const messages: string[] = [];
      for (const ref of refs) messages.push(...(await answer(ref)));
      return messages.slice(-MOST_MESSAGES);
    });
  }

  open(lane: string, proposal: Proposal): Promise<PullRequest> {
    return this.change(async () => {
      const { state, git } = this.run;
      this.requireGate();
      const isOpen = (pr: PullRequest): boolean => pr.state === "draft" || pr.state === "ready";
      let pr = state.prs.findLast((one) => one.lane === lane && one.commit === proposal.commit && isOpen(one));
      if (!pr) {
        const branch = this.branchFor(lane, proposal);
        const { code, stderr } = await git.attempt(["update-ref", HEADS + branch, proposal.commit]);
        if (code !== 0)
          throw new Refusal(`Cannot make the branch ${oneLine(branch)}: ${oneLine(stderr)}. Choose another title.`);
        await this.refs.read();
        pr = findPull(state, String(state.branches.get(branch)?.id));
      }
      if (pr.state === "draft") this.describe(pr, proposal);
      if (pr.state === "draft" && !proposal.draft) await this.makeReady(pr);
      return pr;
    });
  }

  ready(caller: Caller, id: string, receipt: string | undefined): Promise<PullRequest> {
    return this.change(async () => {
      this.requireGate();
      const pr = this.openOne(caller, id);
      const named = receipt && this.run.state.measurements.findLast((one) => one.receipt.startsWith(receipt));
      const trees = [pr.tree, measurementOf(this.run.state, pr)?.tree];
      if (receipt && (!named || !trees.includes(named.tree) || named.kind === "custom")) {
        throw new Refusal(
          `${oneLine(receipt, 70)} is no receipt from the run's evaluator for tree ${short(pr.tree)} of #${pr.id}. Leave --receipt out, and it is measured for you.`,
        );
      }
      if (pr.state !== "ready") await this.makeReady(pr);
      return pr;
    });
  }

  close(caller: Caller, id: string): Promise<PullRequest> {
    return this.change(() => {
      const pr = this.openOne(caller, id);
      this.run.record({ type: "pr_closed", pr: pr.id, reason: `closed by ${caller.name}` });
      return pr;
    });
  }

  /** Refuses a pull request, unless it was decided, replaced or closed meanwhile. */
  refuse(pr: PullRequest, refusal: NewEvent): Promise<void> {
    return this.change(() => {
      if (pr.state === "ready") this.run.record(refusal);
    });
  }

  /** Makes an undecided pull request ready again, unless its lane has moved on meanwhile. */
  reopen(pr: PullRequest): Promise<void> {
    return this.change(async () => {
      const { undecided, ready, branches } = this.run.state;
      if (undecided.has(pr.id) && !ready.has(pr.lane) && branches.get(pr.branch) === pr) await this.makeReady(pr);
    });
  }

  private change<T>(work: () => T | Promise<T>): Promise<T> {
    return this.run.exclusively(async () => {
      const { dir } = this.run.git;
      await retryGitWrite(dir, () => this.refs.read());
      await retryGitWrite(dir, () => this.refs.dropDecided());
      const result = await work();
      await retryGitWrite(dir, () => this.refs.writeReadyRefs());
      return result;
    });
  }

  private requireGate(): void {
    const { settings, flow } = this.run.state;
    if (!flow.gated)
      throw new Refusal(
        `The ${settings.flow} flow merges no pull requests. Leave your work in your files, and report it.`,
      );
  }

  private openOne(caller: Caller, id: string): PullRequest {
    const pr = findPull(this.run.state, id);
    if (caller.role !== "owner" && caller.name !== pr.lane)
      throw new Refusal(`Pull request #${pr.id} belongs to ${pr.lane}. See yours with: pfc pr list`);
    const { undecided, branches } = this.run.state;
    const mayGoOn = (undecided.has(pr.id) || pr.state === "replaced") && branches.get(pr.branch) === pr;
    if (pr.state !== "draft" && pr.state !== "ready" && !mayGoOn)
      throw new Refusal(`Pull request #${pr.id} is ${pr.state} already. For a new one: pfc pr open --title TITLE`);
    return pr;
  }

  private branchFor(lane: string, { branch, title, commit }: Proposal): string {
    const { branches, prs } = this.run.state;
    const slug =
      title
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .slice(0, 40)
        .replace(/^-|-$/g, "") || "change";
    const own = branch?.startsWith(`${lane}/`) ? branch : undefined;
    const earlier = branches.get(own ?? `${lane}/${slug}`);
    const usable = !earlier || (own !== undefined && earlier.state !== "ready" && earlier.commit !== commit);
    return usable ? (own ?? `${lane}/${slug}`) : `${lane}/${slug}-${prs.length + 1}`;
  }

  private describe(pr: PullRequest, description: Description): void {
    const { title, hypothesis } = described(pr, description);
    if (title !== pr.title || hypothesis !== pr.hypothesis)
      this.run.record({ type: "pr_updated", pr: pr.id, commit: pr.commit, tree: pr.tree, title, hypothesis });
  }

  /** Returns what the lane must know of a pull request that this one has replaced. */
  private async makeReady(pr: PullRequest): Promise<string[]> {
    const { state, git } = this.run;
    const earlier = state.ready.get(pr.lane)?.pr;
    const merge = earlier && (await mergeTrees(git, pr.commit, earlier.commit));
    // The earlier one may have been decided meanwhile, and another may have returned to the line.
    if (state.ready.get(pr.lane)?.pr !== earlier) return pr.state === "ready" ? [] : this.makeReady(pr);
    const replaced = earlier && merge ? [replacement(state, earlier, pr, merge)] : [];
    this.run.record(...replaced, { type: "pr_ready", pr: pr.id });
    return replaced.map((event) => `#${event.pr} was ${event.reason}`);
  }
}
