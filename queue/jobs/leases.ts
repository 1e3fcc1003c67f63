import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Evaluated } from "../../api/evaluated.ts";
import type { leaseTimes, Signals } from "../../api/worker-routes.ts";
import type { Job } from "../../flows/flow.ts";
import { afterAwake, awakeMs } from "../../platform/clock.ts";
import type { Live } from "../../run/live.ts";

/** One worker's right to run one job, and the messages that the server has for it. */
export class Lease {
  readonly id: string = randomUUID();
  /** The agent's token, for a session. */
  token: string | undefined;
  /** Set once its result is being recorded, or it is lost. */
  closing = false;
  /** What its evaluation is doing, and since when it has been on that command. */
  live: (Live & { since: number }) | undefined;
  /** The outputs that it has stored, which no receipt names yet. */
  readonly outputs = new Set<string>();
  private readonly cancellation = new AbortController();
  private readonly messages: string[] = [];
  private readonly news = new EventEmitter();
  private cancelExpiry: (() => void) | undefined;
  private listening = 0;
  private waits = 0;
  private lastCall = awakeMs();

  constructor(
    readonly job: Job,
    readonly worker: string,
    private readonly times: ReturnType<typeof leaseTimes>,
    private readonly onExpiry?: (lease: Lease) => void,
  ) {
    this.renew();
  }

  /** The last event of which its agent has been told the news. */
  heard = 0;
  private readonly answers = new Map<string, Promise<Evaluated>>();
  private readonly over = new AbortController();

  get signal(): AbortSignal {
    return this.cancellation.signal;
  }

  cancel(): void {
    this.cancellation.abort();
    this.news.emit("news");
  }

  tell(message: string): void {
    this.messages.push(message);
    this.news.emit("news");
  }

  close(): void {
    this.closing = true;
    this.over.abort();
    this.cancelExpiry?.();
    this.news.emit("news");
  }

  /** Holds a worker's request open until there is news. The lease cannot lapse while one is open. */
  async listen(heard: number, cancelled: boolean, left: AbortSignal): Promise<Signals> {
    this.cancelExpiry?.();
    this.listening++;
    if (this.messages.length <= heard && cancelled === this.signal.aborted && !this.closing) {
      const timer = setTimeout(() => this.news.emit("news"), this.times.holdMs);
      await once(this.news, "news", { signal: left }).catch(() => {});
      clearTimeout(timer);
    }
    if (--this.listening === 0) this.renew();
    return { cancel: this.signal.aborted, messages: this.messages.slice(heard) };
  }

  /**
   * Marks the start of a call by the agent, and returns how to mark its end. An agent that waits for pfc is not idle.
   */
  beginCall(): () => void {
    this.waits++;
    return () => {
      this.waits--;
      this.lastCall = awakeMs();
    };
  }

  /**
   * Does `work` for an agent whose command may exit and be run again. The work goes on until the agent gets the answer,
   * or the turn ends.
   */
  async remember(
    question: string,
    left: AbortSignal,
    work: (over: AbortSignal) => Promise<Evaluated>,
  ): Promise<Evaluated> {
    const answer = this.answers.get(question) ?? work(this.over.signal);
    this.answers.set(question, answer);
    try {
      return await answer;
    } finally {
      if (!left.aborted) this.answers.delete(question);
    }
  }

  quietMs(): number {
    return this.waits > 0 ? 0 : awakeMs() - this.lastCall;
  }

  private renew(): void {
    const { onExpiry } = this;
    if (onExpiry && !this.closing) this.cancelExpiry = afterAwake(this.times.leaseMs, () => onExpiry(this));
  }
}
