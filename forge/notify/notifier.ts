import pRetry from "p-retry";
import { awakeMs } from "../../platform/clock.ts";
import { sha256 } from "../../platform/sha256.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { type Need, needsOf } from "../../run/views/attention.ts";
import { reportOf } from "../../run/views/report.ts";
import type { LiveStatus } from "../../run/views/status-schema.ts";
import { isWebhook } from "../../settings/settings.ts";
import { messageOf } from "../../text/errors.ts";
import { milliseconds } from "../../text/units.ts";
import { oneLine } from "../../text/words.ts";
import { RetriedTask } from "../bridge/retried-task.ts";
import { notificationOf, secretsIn } from "./message.ts";
import { send } from "./send.ts";

/** Entries that come within this time go in one notification. */
const LOOK_EVERY_MS = 1000;
const LAST_TRIES_MS = 10_000;

function digestOf(target: string): string {
  return sha256(target).slice(0, 16);
}

/** Tells the targets of `notify` what needs the owner, and when the run has ended. The run never waits for it. */
export class Notifier {
  private readonly closed = new AbortController();
  private readonly tasks: RetriedTask[];
  private readonly timer: NodeJS.Timeout | undefined;
  private readonly firstSeen = new Map<string, number>();

  constructor(
    private readonly run: Runtime,
    private readonly targets: string[],
    private readonly liveStatus: () => LiveStatus,
  ) {
    this.tasks = targets.map((target) => new RetriedTask(() => this.tellNews(target), this.closed.signal));
    const look = (): void => {
      for (const task of this.tasks) task.runSoon();
    };
    this.timer = targets.length > 0 ? setInterval(look, LOOK_EVERY_MS).unref() : undefined;
  }

  warnings(): string[] {
    return this.tasks.flatMap(({ problem }, at) =>
      problem ? [`Entry ${at + 1} of notify could not be told: ${oneLine(problem, 300)}`] : [],
    );
  }

  /** Call before the journal is closed. */
  pause(): void {
    clearInterval(this.timer);
    this.closed.abort();
  }

  /** Says that the run has ended, with all that still needs the owner. */
  async finish(): Promise<void> {
    const entries = needsOf(this.run.state, this.liveStatus());
    const tellEnd = (target: string): Promise<string | undefined> =>
      pRetry(() => this.tell(target, entries), { maxRetryTime: LAST_TRIES_MS }).then(() => undefined, messageOf);
    const problems = await Promise.all(this.targets.map(tellEnd));
    for (const [at, task] of this.tasks.entries()) task.problem = problems[at];
  }

  private async tellNews(target: string): Promise<void> {
    const { state } = this.run;
    const fresh = this.lasting().filter(({ key }) => !state.notified.has(`${digestOf(target)} ${key}`));
    if (fresh.length === 0) return;
    await this.tell(target, fresh);
    if (!state.ended)
      this.run.record({ type: "notified", target: digestOf(target), keys: fresh.map(({ key }) => key) });
  }

  /** The entries, but for a worker that may only be starting. */
  private lasting(): Need[] {
    const all = needsOf(this.run.state, this.liveStatus());
    for (const key of this.firstSeen.keys()) if (!all.some((one) => one.key === key)) this.firstSeen.delete(key);
    for (const { key } of all) if (!this.firstSeen.has(key)) this.firstSeen.set(key, awakeMs());
    const leastMs = 4 * milliseconds(this.run.state.settings.lease_timeout);
    return all.filter(({ code, key }) => code !== "no_worker" || awakeMs() - (this.firstSeen.get(key) ?? 0) >= leastMs);
  }

  private tell(target: string, entries: Need[]): Promise<void> {
    const { state, folder } = this.run;
    const secrets = [...secretsIn(process.env), ...this.targets.filter(isWebhook)];
    return send(
      target,
      notificationOf(state, reportOf(state, this.liveStatus(), folder), entries, secrets),
      state.workspace.dir,
    );
  }
}
