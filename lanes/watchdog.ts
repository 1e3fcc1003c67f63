import type { SessionOrder } from "../api/orders.ts";
import type { Channel } from "../machine/environment.ts";
import type { LaneControl } from "../machine/lane-control.ts";
import { afterAwake, awakeMs } from "../platform/clock.ts";
import { milliseconds, showDuration } from "../text/units.ts";

/** When a turn has waited past its limit for pfc's answer, it gets this long to act on that answer. */
const AFTER_ANSWER_MS = 300_000;

/** Ends a session that runs too long, or that falls silent while it is not waiting on the server. */
export class Watchdog {
  cause: string | undefined;
  private lastOutput = awakeMs();
  private idleTimer: NodeJS.Timeout | undefined;
  private cancelLimit: () => void;
  private readonly idleMs: number;
  private stopped = false;

  constructor(
    order: SessionOrder,
    private readonly channel: Channel,
    private readonly lanes: LaneControl | undefined,
    private readonly kill: () => void,
  ) {
    this.idleMs = milliseconds(order.settings.idle_timeout);
    const setting = {
      prepare: "turn_timeout",
      audit: "audit_timeout",
      review: "the limit for a review",
      plan: "turn_timeout",
      turn: "turn_timeout",
    }[order.brief.purpose];
    const [latest, pause] = [awakeMs() + 2 * order.timeout_ms, Math.min(AFTER_ANSWER_MS, order.timeout_ms / 4)];
    // A long queue at the evaluator is not the agent's doing, so a turn that waits there may hear its answer.
    const atLimit = async (waited: boolean): Promise<void> => {
      const waits = order.brief.purpose === "turn" && (await channel.quietMs()) === 0;
      if (this.stopped) return;
      if ((waits || waited) && awakeMs() < latest) this.cancelLimit = afterAwake(pause, () => atLimit(waits));
      else this.cutOff(`it was cut off by ${setting} after ${showDuration(order.timeout_ms)}`);
    };
    this.cancelLimit = afterAwake(order.timeout_ms, () => atLimit(false));
    this.lookIn(this.idleMs);
  }

  heard(): void {
    this.lastOutput = awakeMs();
  }

  stop(): void {
    this.stopped = true;
    this.cancelLimit();
    clearTimeout(this.idleTimer);
  }

  private lookIn(ms: number): void {
    this.idleTimer = setTimeout(async () => {
      const quiet = await this.channel.quietMs();
      const idle = Math.min(quiet, awakeMs() - Math.max(this.lastOutput, this.lanes?.pausedAt ?? 0));
      if (this.stopped) return;
      if (idle < this.idleMs) this.lookIn(this.idleMs - idle);
      else this.cutOff(`it was cut off by idle_timeout after ${showDuration(this.idleMs)} without output`);
    }, ms);
  }

  private cutOff(cause: string): void {
    this.cause ??= cause;
    this.kill();
  }
}
