import PQueue from "p-queue";
import type { Logger } from "pino";
import { awakeMs } from "../../platform/clock.ts";
import { Git } from "../../platform/git/git.ts";
import type { Settings } from "../../settings/settings.ts";
import { NewEvent, type RunEvent } from "../events.ts";
import { applyEvent } from "../fold.ts";
import type { State } from "../state.ts";
import type { RunFolder } from "./folder.ts";
import { Journal } from "./journal.ts";

/** A run that this process holds: its journal, the state folded from it, and its repository. */
export class Runtime {
  readonly journal: Journal;
  readonly state: State;
  readonly git: Git;
  /** Settings that may hold keys. The journal has them without those, and only workers get them whole. */
  secretSettings: Partial<Settings> = {};
  private readonly listeners = new Set<(event: RunEvent) => void>();
  private readonly refWriters = new PQueue({ concurrency: 1 });
  private readonly clockOffset: number;

  /**
   * `crash` is called when the journal cannot record what has happened. It must not return, since only a resume can
   * mend that.
   */
  constructor(
    readonly folder: RunFolder,
    fold: (events: Iterable<RunEvent>) => State,
    readonly log: Logger,
    readonly crash: (error: unknown) => never,
  ) {
    this.journal = new Journal(folder.journal);
    this.state = fold(this.journal.read());
    this.git = new Git(folder.repo);
    this.clockOffset = this.state.elapsed - awakeMs();
  }

  /** The run's own clock. */
  now(): number {
    return Math.round(this.clockOffset + awakeMs());
  }

  record(...newEvents: NewEvent[]): void {
    this.recordAll(newEvents);
  }

  /** Journals events, all or none, and only then tells anyone. */
  recordAll(newEvents: NewEvent[]): void {
    if (newEvents.length === 0) return;
    const stamp = { at: new Date().toISOString(), elapsed_ms: this.now() };
    const events = newEvents.map((event, index) => ({
      seq: this.state.seq + index + 1,
      ...stamp,
      ...NewEvent.parse(event),
    }));
    try {
      this.journal.append(events);
    } catch (error) {
      this.crash(error);
    }
    this.take(events.map((event) => this.journal.asRead(event)));
  }

  /** For a process that only reads: takes in what the run's server has journalled meanwhile. */
  follow(): void {
    this.take([...this.journal.read(this.state.seq)]);
  }

  private take(events: RunEvent[]): void {
    for (const event of events) applyEvent(this.state, event);
    for (const event of events) for (const listener of [...this.listeners]) listener(event);
  }

  /** Listeners must not record anything at once, or others would hear events out of order. */
  subscribe(listener: (event: RunEvent) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Waits for the first later event for which `pick` returns a value. */
  next<T>(pick: (event: RunEvent) => T | undefined, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => {
        unsubscribe();
        signal?.removeEventListener("abort", abort);
      };
      const abort = (): void => {
        leave();
        reject(signal?.reason);
      };
      const unsubscribe = this.subscribe((event) => {
        const picked = pick(event);
        if (picked === undefined) return;
        leave();
        resolve(picked);
      });
      signal?.addEventListener("abort", abort);
    });
  }

  async until(holds: () => boolean, signal?: AbortSignal): Promise<void> {
    if (!holds()) await this.next(() => holds() || undefined, signal);
  }

  /** For work that reads refs and then journals or writes them: one at a time. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.refWriters.add(work);
  }
}
