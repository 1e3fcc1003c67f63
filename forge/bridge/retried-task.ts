import { backoff } from "../../run/fold/shared.ts";
import { messageOf } from "../../text/errors.ts";

/** Work that brings something up to date. It runs one at a time, again when asked, and again later when it fails. */
export class RetriedTask {
  /** Why the last try failed. */
  problem: string | undefined;
  private running: Promise<void> | undefined;
  private wanted = false;
  private failures = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly closed: AbortSignal,
  ) {}

  readonly runSoon = (): void => {
    this.wanted = true;
    if (!this.timer && !this.closed.aborted) this.running ??= this.drain();
  };

  /** Tries once more now, and waits for that. */
  async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.runSoon();
    await this.running;
  }

  private async drain(): Promise<void> {
    try {
      while (this.wanted) {
        this.wanted = false;
        await this.work();
      }
      this.problem = undefined;
      this.failures = 0;
    } catch (error) {
      this.problem = messageOf(error);
      this.timer = setTimeout(() => void this.flush(), backoff(++this.failures, 1000, 300_000));
    }
    this.running = undefined;
  }
}

/** Does every item, although some fail, and then throws the first failure. */
export async function eachOf<T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
