import pRetry from "p-retry";
import { awakeMs } from "../../platform/clock.ts";
import { sha256 } from "../../platform/sha256.ts";
import type { RunEvent } from "../../run/events.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { type Need, needsOf } from "../../run/views/status/attention.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { isWebhook } from "../../settings/settings.ts";
import { messageOf } from "../../text/errors.ts";
import { milliseconds } from "../../text/units.ts";
import { oneLine } from "../../text/words.ts";
import { RetriedTask } from "../bridge/retried-task.ts";
import { notificationOf, secretsIn } from "./message.ts";
import { send, Unconfirmed } from "./send.ts";

/** Entries that come within this time go in one notification. */
const GATHER_MS = 1000;
/** After these, something may need the owner. What comes with time alone, or in other ways, is found by the timer. */
const TELLING_EVENTS: RunEvent["type"][] = ["lane_held", "main_moved", "audit_abandoned"];
const LOOK_EVERY_MS = 15_000;
const LAST_TRIES_MS = 10_000;

function digestOf(target: string): string {
  return sha256(target).slice(0, 16);
}

/** Tells the targets of `notify` what needs the owner, and when the run has ended. The run never waits for it. */
export class Notifier {
  private readonly closed = new AbortController();
  private readonly tasks: RetriedTask[];
  private readonly timer: NodeJS.Timeout | undefined;
  private soon: NodeJS.Timeout | undefined;
  /** What needed the owner at the last look. All targets share it. */
  private needs: Need[] = [];
  private readonly firstSeen = new Map<string, number>();
  /** For each target, why it is not known whether its last message arrived. */
  private readonly doubts = new Map<string, string>();

  constructor(
    private readonly run: Runtime,
    private readonly targets: string[],
    private readonly liveStatus: () => LiveStatus,
  ) {
    this.tasks = targets.map((target) => new RetriedTask(() => this.tellNews(target), this.closed.signal));
    if (targets.length === 0) return;
    const everyMs = Math.min(LOOK_EVERY_MS, milliseconds(run.state.settings.lease_timeout));
    this.timer = setInterval(() => this.look(), everyMs).unref();
    run.subscribe(({ type }) => {
      if (TELLING_EVENTS.includes(type)) this.soon ??= setTimeout(() => this.look(), GATHER_MS).unref();
    });
  }

  warnings(): string[] {
    return this.targets.flatMap((target, at) => {
      const [problem, doubt] = [this.tasks[at]?.problem, this.doubts.get(target)];
      if (problem) return [`Entry ${at + 1} of notify could not be told: ${oneLine(problem, 300)}`];
      return doubt ? [`Entry ${at + 1} of notify may have missed a message, which is not sent again: ${doubt}`] : [];
    });
  }

  /** Call before the journal is closed. It waits for messages that are on their way, so that a resume repeats none. */
  async pause(): Promise<void> {
    clearInterval(this.timer);
    this.closed.abort();
    await Promise.all(this.tasks.map((task) => task.flush()));
  }

  /** Says that the run has ended, with all that still needs the owner. */
  async finish(): Promise<void> {
    if (this.targets.length === 0) return;
    const entries = needsOf(this.run.state, this.liveStatus());
    const tellEnd = (target: string): Promise<string | undefined> =>
      pRetry(() => this.tell(target, entries), { maxRetryTime: LAST_TRIES_MS }).then(() => undefined, messageOf);
    const problems = await Promise.all(this.targets.map(tellEnd));
    for (const [at, task] of this.tasks.entries()) task.problem = problems[at];
  }

  private look(): void {
    clearTimeout(this.soon);
    this.soon = undefined;
    if (this.closed.signal.aborted) return;
    this.needs = this.lasting();
    for (const task of this.tasks) task.runSoon();
  }

  private async tellNews(target: string): Promise<void> {
    const { state } = this.run;
    const fresh = this.needs.filter(({ key }) => !state.notified.has(`${digestOf(target)} ${key}`));
    if (fresh.length === 0) return;
    await this.tell(target, fresh);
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

  /** Throws only if the message has surely not arrived. */
  private async tell(target: string, entries: Need[]): Promise<void> {
    const { state, folder } = this.run;
    const secrets = [...secretsIn(process.env), ...this.targets.filter(isWebhook)];
    const notification = notificationOf(state, reportOf(state, this.liveStatus(), folder), entries, secrets);
    try {
      await send(target, notification, state.workspace.dir);
      this.doubts.delete(target);
    } catch (error) {
      if (!(error instanceof Unconfirmed)) throw error;
      this.doubts.set(target, error.message);
    }
  }
}
