import { randomBytes } from "node:crypto";
import { leaseTimes } from "../../api/worker-routes.ts";
import type { Job } from "../../flows/flow.ts";
import type { Decision } from "../../flows/schedule.ts";
import { awakeMs } from "../../platform/clock.ts";
import type { Lives } from "../../run/live.ts";
import type { State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { type News, newsSince } from "../../run/team/news.ts";
import { Lease } from "./leases.ts";
import { type Transport, ticketFor } from "./transport.ts";

const OFFER_AGAIN_MS = 2000;
const LONGEST_TIMER_MS = 3_600_000;

export type Scheduler = (state: State, now: number) => Decision;

/** Makes the jobs that run match the jobs that the flow wants. Events and deadlines wake it. */
export class Loop {
  /** By job id. */
  readonly leases = new Map<string, Lease>();
  /** Settles when the run should end and every job has finished. */
  readonly over: Promise<void>;
  private readonly offered = new Map<string, { job: Job; ticket: string }>();
  private end: () => void = () => {};
  private timer: NodeJS.Timeout | undefined;
  private offeredAt = 0;
  private due = false;
  private running = false;

  constructor(
    private readonly run: Runtime,
    private readonly transport: Transport,
    private readonly scheduler: Scheduler,
  ) {
    this.over = new Promise((resolve) => {
      this.end = resolve;
    });
    run.subscribe((event) => {
      if (event.type === "interjected") this.leases.get(event.session)?.tell(event.text);
      if (event.type === "steered" || event.type === "rule_dropped") {
        const words = event.type === "steered" ? "From the owner" : "The owner has dropped this rule";
        for (const lease of this.leases.values()) {
          const { job } = lease;
          if (job.kind === "session" && job.lane && (!event.lane || event.lane === job.lane))
            lease.tell(`${words}: ${event.text}`);
        }
      }
      this.wake();
    });
  }

  start(): void {
    this.running = true;
    this.tick();
  }

  stop(): void {
    this.running = false;
    this.offered.clear();
    clearTimeout(this.timer);
    for (const lease of this.leases.values()) lease.cancel();
  }

  /** Gives a job to a worker, if it is still wanted and nobody has it. */
  grant(id: string, worker: string, onExpiry?: (lease: Lease) => void): Lease | undefined {
    this.tick();
    const job = this.offered.get(id)?.job;
    if (!job) return undefined;
    const lease = new Lease(job, worker, leaseTimes(this.run.state.settings, worker), onExpiry);
    this.offered.delete(id);
    this.leases.set(id, lease);
    return lease;
  }

  release(lease: Lease): void {
    lease.close();
    if (this.leases.get(lease.job.id) === lease) this.leases.delete(lease.job.id);
    this.wake();
  }

  lives(): Lives {
    return new Map(
      [...this.leases.values()].flatMap(({ job, live }) =>
        job.kind === "evaluation" && live ? [[job.evaluation, { ...live, ms: awakeMs() - live.since }] as const] : [],
      ),
    );
  }

  /** The news for a turn under way. It is given only once. */
  takeNews(id = ""): News | null {
    const { state } = this.run;
    const [lease, session] = [this.leases.get(id), state.sessions.get(id)];
    if (!lease || !session?.lane) return null;
    const news = newsSince(state, session.lane, Math.max(lease.heard, session.seq));
    lease.heard = state.seq;
    return news;
  }

  /** Jobs that no worker has claimed. */
  waiting(): Job[] {
    return [...this.offered.values()].map(({ job }) => job);
  }

  private wake(): void {
    if (this.due) return;
    this.due = true;
    setImmediate(() => {
      this.due = false;
      this.tick();
    });
  }

  private tick(): void {
    if (!this.running) return;
    const { run, scheduler } = this;
    let decision = scheduler(run.state, run.now());
    while (decision.events.length > 0) {
      run.recordAll(decision.events);
      decision = scheduler(run.state, run.now());
    }
    const wanted = new Map(decision.jobs.map((job) => [job.id, job]));
    for (const [id, lease] of this.leases) if (!wanted.has(id) && !lease.signal.aborted) lease.cancel();
    for (const id of this.offered.keys()) if (!wanted.has(id)) this.offered.delete(id);
    this.offer(decision.jobs.filter(({ id }) => !this.leases.has(id)));

    clearTimeout(this.timer);
    const wait = Math.min(decision.wakeAt - run.now(), this.offered.size > 0 ? OFFER_AGAIN_MS : LONGEST_TIMER_MS);
    this.timer = setTimeout(() => this.tick(), wait);
    if (decision.over && this.leases.size === 0) {
      this.stop();
      this.end();
    }
  }

  private offer(jobs: Job[]): void {
    const now = this.run.now();
    // Redis may have been flushed or restarted, so unclaimed tickets are offered again.
    const again = now - this.offeredAt >= OFFER_AGAIN_MS / 2;
    if (again) this.offeredAt = now;
    for (const job of jobs) {
      const earlier = this.offered.get(job.id);
      const same = earlier?.job.priority === job.priority;
      const offer = same ? earlier : { job, ticket: ticketFor(job.id, randomBytes(4).toString("hex")) };
      this.offered.set(job.id, offer);
      if (again || !same) this.transport.offer(job.queue, offer.ticket, job.priority);
    }
  }
}
