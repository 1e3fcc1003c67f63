import type { Presence } from "../../api/worker-routes.ts";
import { PRESENCE_MS } from "../../api/worker-routes.ts";
import { awakeMs } from "../../platform/clock.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { slotCount } from "../../settings/settings.ts";
import type { Loop } from "./loop.ts";

/** Which workers are there: for people to see why a job is not running, and for the merge train's length. */
export class WorkerList {
  private readonly workers = new Map<string, { jobs: string[]; until: number }>();

  constructor(
    private readonly run: Runtime,
    private readonly loop: Loop,
  ) {}

  note({ worker, jobs, leaving }: Presence, forMs: number = 3 * PRESENCE_MS): void {
    if (leaving) this.workers.delete(worker);
    else this.workers.set(worker, { jobs, until: awakeMs() + forMs });
    this.countSlots();
  }

  private countSlots(): void {
    for (const [name, { until }] of this.workers) if (until < awakeMs()) this.workers.delete(name);
    const { state } = this.run;
    const slots =
      [...this.workers.values()].filter(({ jobs }) => jobs.includes("evaluate")).length * slotCount(state.settings);
    if (slots !== state.slots && !state.ended) this.run.record({ type: "slots_changed", slots });
  }

  view(): Pick<LiveStatus, "workers" | "unserved"> {
    const leases = [...this.loop.leases.values()];
    const workers = [...this.workers]
      .filter(([, { until }]) => until >= awakeMs())
      .map(([name, { jobs }]) => ({
        name,
        jobs,
        running: leases.filter(({ worker }) => worker === name).map(({ job }) => job.id),
      }));
    const unserved = ["turn", "evaluate"].flatMap((kind) => {
      const waiting = this.loop.waiting().filter(({ queue }) => queue === kind).length;
      return waiting > 0 && !workers.some(({ jobs }) => jobs.includes(kind)) ? [{ kind, waiting }] : [];
    });
    return { workers, unserved };
  }
}
