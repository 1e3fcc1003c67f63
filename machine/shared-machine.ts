import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { isLocked, tryLock, type Unlock } from "../platform/lock.ts";
import { pfcHome } from "../run/store/folder.ts";

// How the runs of one user share cores, GPUs and ssh hosts. They meet in one folder, through locks that die with their
// process.

const LOOK_EVERY_MS = 250;

/** What one evaluation slot asks of the lanes. */
export const Hold = z.union([z.object({ pause: z.literal(true) }), z.object({ off: z.array(z.int()) })]);
export type Hold = z.infer<typeof Hold>;

/** One worker's share of the machine. Its own slots may use a thing together, and other workers wait. */
export class SharedMachine {
  private readonly claims = new Map<string, { users: number; unlock: Unlock }>();
  private readonly id = randomUUID();
  private published: Unlock | undefined;

  constructor(private readonly dir = join(pfcHome(), "machine")) {}

  /** Waits until no other worker uses any of `things`, such as "GPU 0". Returns the function that gives them back. */
  async claim(things: string[], waiting: (thing: string) => void, signal: AbortSignal): Promise<Unlock> {
    const taken: string[] = [];
    const release = (): void => {
      for (const thing of taken.splice(0)) {
        const claim = this.claims.get(thing);
        if (claim && --claim.users === 0 && this.claims.delete(thing)) claim.unlock();
      }
    };
    try {
      // All workers take them in one order, so that no two wait for each other.
      for (const thing of things.toSorted()) {
        await this.claimOne(thing, waiting, signal);
        taken.push(thing);
      }
      return release;
    } catch (error) {
      release();
      throw error;
    }
  }

  private async claimOne(thing: string, waiting: (thing: string) => void, signal: AbortSignal): Promise<void> {
    const path = join(this.dir, "claims", encodeURIComponent(thing));
    const attempt = (file: string): Unlock | undefined => (isLocked(file) ? undefined : tryLock(file));
    // Whoever waits holds a second lock, so that a busy worker cannot take the thing again and again.
    let isNext: Unlock | undefined;
    try {
      for (;;) {
        isNext ??= attempt(`${path}.next`);
        const unlock = isNext && (this.claims.get(thing)?.unlock ?? attempt(path));
        if (unlock) return void this.claims.set(thing, { users: (this.claims.get(thing)?.users ?? 0) + 1, unlock });
        waiting(thing);
        await delay(LOOK_EVERY_MS, undefined, { signal });
      }
    } finally {
      isNext?.();
    }
  }

  private get holdsDir(): string {
    const dir = join(this.dir, "holds");
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    return dir;
  }

  private lockOf(id: string): string {
    return join(this.dir, "holders", id);
  }

  /** Tells the other workers what this one asks of all lanes. */
  publish(holds: Hold[]): void {
    this.published ??= tryLock(this.lockOf(this.id));
    const [file, draft] = [join(this.holdsDir, this.id), join(this.dir, `${this.id}.draft`)];
    writeFileSync(draft, JSON.stringify(holds));
    renameSync(draft, file);
  }

  /** What the other workers ask of all lanes. What a dead one has left is removed. */
  othersHolds(): Hold[] {
    const dir = this.holdsDir;
    return readdirSync(dir).flatMap((id) => {
      if (id === this.id) return [];
      try {
        if (isLocked(this.lockOf(id))) return z.array(Hold).parse(JSON.parse(readFileSync(join(dir, id), "utf8")));
        for (const file of [join(dir, id), this.lockOf(id)]) rmSync(file, { force: true });
      } catch {
        // Another worker has just removed it.
      }
      return [];
    });
  }

  onHolds(changed: () => void): void {
    try {
      watch(this.holdsDir, { persistent: false }, changed).on("error", () => {});
    } catch {
      // An editor has used up the user's watches.
      setInterval(changed, LOOK_EVERY_MS).unref();
    }
  }
}
