import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import PQueue from "p-queue";
import { ApiError, type Client } from "../../api/client.ts";
import { StoredArtifact } from "../../api/lane-routes.ts";
import type { Result } from "../../api/orders.ts";
import * as routes from "../../api/worker-routes.ts";
import type { Channel } from "../../machine/environment.ts";
import { BoundedLog } from "../../platform/bounded-log.ts";
import { afterAwake } from "../../platform/clock.ts";
import type { Live } from "../../run/live.ts";

const LOG_EVERY_MS = 300;
const RETRY_MS = 500;

/** A running job's connection to the server: it keeps the lease, sends logs and spending, and hears interjections. */
export class JobConnection implements Channel {
  private readonly cancellation = new AbortController();
  /** Aborts when the job has been reported, or the lease is gone. */
  private readonly over = new AbortController();
  private readonly bounded = new BoundedLog((chunk) => this.unsent.push(chunk));
  private readonly sender = new PQueue({ concurrency: 1 });
  private readonly messages: string[] = [];
  private readonly listeners: ((text: string) => void)[] = [];
  private unsent: Buffer[] = [];
  private offset = 0;
  private usd = 0;
  private live: (() => Live) | undefined;
  private timer: NodeJS.Timeout | undefined;

  /** `secret` is blanked out of the log, which viewers can read. */
  constructor(
    private readonly client: Client,
    private readonly lease: string,
    private readonly times: ReturnType<typeof routes.leaseTimes>,
    private readonly secret?: string,
  ) {
    void this.listen();
  }

  get signal(): AbortSignal {
    return this.cancellation.signal;
  }

  cancel(): void {
    this.cancellation.abort();
  }

  log(output: string | Buffer): void {
    this.bounded.write(
      this.secret && output.includes(this.secret) ? output.toString().replaceAll(this.secret, "[token]") : output,
    );
    if (this.unsent.length > 0) this.timer ??= setTimeout(() => void this.flush(), LOG_EVERY_MS);
  }

  spend(usd: number): void {
    if (usd <= this.usd) return;
    this.usd = usd;
    void this.flush();
  }

  async quietMs(): Promise<number> {
    return (await this.flush()) ?? Number.POSITIVE_INFINITY;
  }

  onMessage(listener: (text: string) => void): void {
    this.listeners.push(listener);
    for (const message of this.messages) listener(message);
  }

  tell(text: string): void {
    for (const listener of this.listeners) listener(text);
  }

  show(live: () => Live): void {
    this.live = live;
    this.timer ??= setTimeout(() => void this.flush(), LOG_EVERY_MS);
  }

  async keep(file: Readable): Promise<{ id: string; bytes: number }> {
    return StoredArtifact.parse(
      await json(await this.client.send("post", `/leases/${this.lease}/outputs`, { body: file, signal: this.signal })),
    );
  }

  async report(result: Result): Promise<void> {
    this.bounded.end();
    await this.flush();
    await this.persist((signal) => this.client.call(routes.finish, result, this.lease, signal));
    this.over.abort();
  }

  private flush(): Promise<number | undefined> {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.sender.add(async () => {
      const bytes = Buffer.concat(this.unsent);
      const progress = { offset: this.offset, log: bytes.toString("base64"), usd: this.usd, live: this.live?.() };
      this.live = undefined;
      this.unsent = [];
      this.offset += bytes.length;
      return (await this.persist((signal) => this.client.call(routes.progress, progress, this.lease, signal)))
        ?.quiet_ms;
    });
  }

  private async listen(): Promise<void> {
    let cancelled = false;
    while (!this.over.signal.aborted) {
      const heard = this.messages.length;
      const news = await this.persist((signal) =>
        this.client.call(routes.signals, { heard, cancelled }, this.lease, signal),
      );
      cancelled = news?.cancel ?? cancelled;
      for (const message of news?.messages ?? []) {
        this.messages.push(message);
        for (const listener of this.listeners) listener(message);
      }
      if (cancelled) this.cancel();
    }
  }

  /**
   * Retries a call for as long as the lease could still be valid. After that the job stops, so that it cannot spend
   * money unseen.
   */
  private async persist<T>(call: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const deadline = new AbortController();
    const abort = (): void => deadline.abort();
    const cancelDeadline = afterAwake(this.times.holdMs + this.times.leaseMs, abort);
    this.over.signal.addEventListener("abort", abort);
    try {
      while (!deadline.signal.aborted && !this.over.signal.aborted) {
        try {
          return await call(deadline.signal);
        } catch (error) {
          // A 408 is retried too. The server sends it when this process was paused in the middle of a request.
          if (error instanceof ApiError && error.status < 500 && error.status !== 408) break;
          await delay(RETRY_MS, undefined, { signal: deadline.signal }).catch(() => {});
        }
      }
      this.over.abort();
      this.cancel();
      return undefined;
    } finally {
      cancelDeadline();
      this.over.signal.removeEventListener("abort", abort);
    }
  }
}
