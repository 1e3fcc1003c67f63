import { forecast } from "../../queue/evaluation/forecast.ts";
import { measurementOf } from "../../run/lookups.ts";
import type { PullRequest, State } from "../../run/state.ts";
import { messageOf } from "../../text/errors.ts";
import type { Engine } from "../server/engine.ts";
import { eachOf } from "./retried-task.ts";
import { type Comment, MERGE_LABEL, type Pull, type Upstream } from "./upstream.ts";

const LANE = /^upstream-(\d+)$/;
/** Allows for a forge whose clock is behind. */
const OVERLAP_MS = 600_000;

/** The latest local pull request for each of the forge's, by its number there. */
export function bridgedPulls({ prs }: State): Map<number, PullRequest> {
  return new Map(
    prs.flatMap((pr): [number, PullRequest][] => (LANE.test(pr.lane) ? [[Number(LANE.exec(pr.lane)?.[1]), pr]] : [])),
  );
}

/** Brings the forge's pull requests and commands into the run. */
export class Inbound {
  private readonly measuring = new Set<number>();
  private since: number;

  constructor(
    private readonly engine: Engine,
    private readonly upstream: Upstream,
    private readonly closed: AbortSignal,
  ) {
    this.since = Date.parse(engine.run.state.startedAt);
  }

  async catchUp(): Promise<void> {
    const { run, pulls } = this.engine;
    const started = Date.now();
    const comments = await this.upstream.commentsSince(
      new Date(this.since - OVERLAP_MS).toISOString().replace(/\.\d+/, ""),
    );
    await eachOf(comments, (comment) => this.obey(comment));
    this.since = started;
    if (!run.state.flow.gated || !run.state.baseline.measurement) return;
    const open = await this.upstream.openPulls();
    for (const [number, pr] of bridgedPulls(run.state)) {
      const gone = !open.some((pull) => pull.number === number) && (pr.state === "draft" || pr.state === "ready");
      if (gone) await pulls.close({ name: "the forge", role: "owner" }, `${pr.id}`);
    }
    await eachOf(open, (pull) => this.take(pull));
  }

  private async obey({ id, body, user, created_at }: Comment): Promise<void> {
    const { run } = this.engine;
    const [, command, rest = ""] = /^\/pfc +(review|measure)\b(.*)/i.exec(body.trim()) ?? [];
    const old = Date.parse(created_at) < Date.parse(run.state.startedAt) - 1000;
    if (!command || old || run.state.bridge.commands.has(id) || !(await this.upstream.canWrite(user?.login))) return;
    if (command.toLowerCase() === "measure")
      return run.record({ type: "bridge_commanded", comment: id, measure: /\b[0-9a-f]{40}\b/.exec(rest)?.[0] });
    try {
      this.engine.requestReview(
        rest.split(/[\s,]+/).filter((word) => /^lane-\d+$/i.test(word)),
        `${user?.login} asked for a review, on the forge.`,
        { type: "bridge_commanded", comment: id },
      );
    } catch (error) {
      run.record({ type: "bridge_commanded", comment: id, refused: messageOf(error) });
    }
  }

  /** Whether someone with write access has allowed this very commit to be measured, or to be merged. */
  private async allowance({ number, user, labels, head, base }: Pull): Promise<"nothing" | "measure" | "merge"> {
    const { upstream } = this;
    const { approvals, measurable } = this.engine.run.state.bridge;
    const labelled = labels?.some(({ name }) => name === MERGE_LABEL) ?? false;
    // Only writers can push to the repository's own branches. Anyone may push to a fork, at any time.
    const trusted =
      head.repo?.id !== undefined && head.repo.id === base.repo?.id && (await upstream.canWrite(user?.login));
    const approved = labelled && (trusted || (await upstream.canWrite(approvals.get(`${number}:${head.sha}`))));
    if (approved && (await upstream.canWrite(await upstream.labeller(number, !trusted)))) return "merge";
    return trusted || measurable.has(head.sha) ? "measure" : "nothing";
  }

  private async take(pull: Pull): Promise<void> {
    const { run, pulls } = this.engine;
    const { number, head, base, title, body } = pull;
    const { main_branch } = this.upstream.settings;
    const lane = `upstream-${number}`;
    const known = run.state.prs.findLast((pr) => pr.lane === lane && pr.commit === head.sha && pr.state !== "closed");
    const ours = head.ref === main_branch || head.ref.startsWith(`pfc/${run.state.id}/`);
    if (ours || ![main_branch, await this.upstream.branch()].includes(base.ref) || (known && known.state !== "draft"))
      return;
    const allowed = await this.allowance(pull);
    if (allowed === "nothing") return;
    if (!known && (await this.upstream.fetch(`refs/pull/${number}/head`, `pull-${number}`)) !== head.sha)
      throw new Error(`#${number} moved while it was fetched`);
    const pr = await pulls.open(lane, {
      commit: head.sha,
      branch: `${lane}/head`,
      title: title || lane,
      hypothesis: body ?? "",
      draft: allowed !== "merge",
    });
    if (pr.state === "draft") this.measure(pr);
  }

  private measure(pr: PullRequest): void {
    const { run } = this.engine;
    const { id, commit, tree, lane, title } = pr;
    if (measurementOf(run.state, pr) || this.measuring.has(id)) return;
    this.measuring.add(id);
    forecast(this.engine, { commit, tree, title }, lane, this.closed)
      .catch((error: unknown) => run.log.warn({ pr: id, error: messageOf(error) }, "not measured"))
      .finally(() => this.measuring.delete(id));
  }
}
