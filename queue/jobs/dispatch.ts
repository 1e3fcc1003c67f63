import { constants } from "node:fs";
import { open, rm } from "node:fs/promises";
import type { Order, Result } from "../../api/orders.ts";
import type { Claim, Progress } from "../../api/worker-routes.ts";
import { lostEvent } from "../../flows/sessions.ts";
import { awakeMs } from "../../platform/clock.ts";
import { activeIntegration, workspaceLane } from "../../run/lookups.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Tokens } from "../../run/store/tokens.ts";
import { ORCHESTRATOR } from "../../settings/agents.ts";
import { messageOf, NotFound } from "../../text/errors.ts";
import type { EvaluationHandler } from "../evaluation/handler.ts";
import { retryEvent } from "../evaluation/results.ts";
import type { Lease } from "./leases.ts";
import type { Loop } from "./loop.ts";
import type { SessionHandler } from "./session-handler.ts";

/** Hands jobs to workers under leases, and takes in what they send back. */
export class Dispatch {
  constructor(
    private readonly run: Runtime,
    private readonly loop: Loop,
    private readonly tokens: Tokens,
    private readonly sessions: SessionHandler,
    private readonly evaluations: EvaluationHandler,
  ) {}

  async claim(job: string, worker: string): Promise<Claim> {
    await this.screenIntegration(job);
    const lease = this.loop.grant(
      job,
      worker,
      (lost) => void this.settle(lost, () => this.lose(lost, `the worker ${worker} stopped answering`)),
    );
    if (!lease) return null;
    try {
      const order = await this.orderFor(lease);
      if (order) return { lease: lease.id, order };
      await this.settle(lease, () => {});
    } catch (error) {
      await this.finish(lease.id, { kind: "broken", error: messageOf(error) });
    }
    return null;
  }

  /** Throws once the lease is over, which is how a late result is dropped. */
  lease(id: string): Lease {
    const lease = [...this.loop.leases.values()].find((one) => one.id === id && !one.closing);
    if (!lease) throw new NotFound("That lease is over, and its job may be running elsewhere.");
    return lease;
  }

  async progress(id: string, { offset, log, usd, live }: Progress): Promise<{ quiet_ms: number }> {
    const lease = this.lease(id);
    if (live) lease.live = { ...live, since: lease.live && lease.live.run === live.run ? lease.live.since : awakeMs() };
    const session = this.run.state.sessions.get(lease.job.id);
    if (session) this.sessions.spend(session, usd);
    if (log) {
      const bytes = Buffer.from(log, "base64");
      const file = await open(this.run.folder.log(lease.job.id), constants.O_WRONLY | constants.O_CREAT);
      await file.write(bytes, 0, bytes.length, offset).finally(() => file.close());
    }
    return { quiet_ms: lease.quietMs() };
  }

  finish(id: string, result: Result): Promise<void> {
    const lease = this.lease(id);
    return this.settle(lease, () =>
      this.accept(lease, result).catch((error: unknown) =>
        this.accept(lease, { kind: "broken", error: messageOf(error) }),
      ),
    );
  }

  private async orderFor(lease: Lease): Promise<Order | undefined> {
    const { job, worker } = lease;
    if (job.kind === "session") {
      lease.token = this.tokens.lend({
        name: job.lane ?? ORCHESTRATOR,
        role: job.lane ? "lane" : "viewer",
        session: job.id,
      });
      return this.sessions.order(job, worker, lease.token);
    }
    const evaluation = job.kind === "evaluation" ? this.run.state.evaluations.get(job.evaluation) : undefined;
    await rm(this.run.folder.log(job.id), { force: true });
    return evaluation && this.evaluations.order(evaluation, worker);
  }

  /** A deliverable can wait hours in lane 1's queue, so it is hashed once more before each turn on it. */
  private async screenIntegration(job: string): Promise<void> {
    const lane = workspaceLane(this.run.state);
    const item = lane && job.startsWith(`${lane.name}.`) ? activeIntegration(this.run.state) : undefined;
    const reason = item && (await this.sessions.damageOf(item.deliverable));
    if (!reason || item.state !== "active" || lane?.session) return;
    const { id, lane: author } = item.deliverable;
    this.run.record({ type: "integration_ended", deliverable: id, lane: author, result: "rejected", reason });
  }

  private async accept(lease: Lease, result: Result): Promise<void> {
    const { job, worker, signal } = lease;
    const { state } = this.run;
    const session = state.sessions.get(job.id);
    const evaluation = job.kind === "evaluation" ? state.evaluations.get(job.evaluation) : undefined;
    if (session && result.kind === "session") return this.sessions.finish(session, result);
    if (evaluation && result.kind === "measured") return this.evaluations.finish(evaluation, result, worker);
    const error = result.kind === "broken" ? result.error : "the worker sent the wrong kind of result";
    if (session && !signal.aborted) return this.sessions.finish(session, { kind: "session", outcome: "failed", error });
    this.lose(lease, signal.aborted ? "pfc closed the session" : error);
  }

  private lose({ job, signal }: Lease, error: string): void {
    const { state } = this.run;
    const session = state.sessions.get(job.id);
    const evaluation = job.kind === "evaluation" ? state.evaluations.get(job.evaluation) : undefined;
    if (session) this.run.record(lostEvent(session, error));
    if (evaluation && !signal.aborted) this.run.record(retryEvent(evaluation, error));
  }

  private async settle(lease: Lease, record: () => void | Promise<void>): Promise<void> {
    lease.close();
    if (lease.token) this.tokens.withdraw(lease.token);
    try {
      await record();
    } catch (error) {
      this.run.crash(error);
    }
    this.loop.release(lease);
  }
}
