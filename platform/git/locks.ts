import { existsSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../text/errors.ts";

/** No Git holds a ref's lock for this long. */
export const STALE_LOCK_MS = 5000;
const TRIES = 3;

/** Removes the lock files that a killed `git` left. With `olderThanMs`, live ones are spared. */
export async function clearGitLocks(gitDir: string, olderThanMs?: number): Promise<void> {
  const refs = join(gitDir, "refs");
  const real = existsSync(refs) && (await lstat(refs)).isDirectory();
  const inRefs = real ? await readdir(refs, { recursive: true, withFileTypes: true }).catch(() => []) : [];
  for (const entry of [...(await readdir(gitDir, { withFileTypes: true })), ...inRefs]) {
    if (!entry.isFile() || !/\.lock$|^packed-refs\.new$/.test(entry.name)) continue;
    const path = join(entry.parentPath, entry.name);
    const made = (await lstat(path).catch(() => undefined))?.mtimeMs ?? Date.now();
    if (olderThanMs === undefined || Math.abs(Date.now() - made) > olderThanMs) await rm(path, { force: true });
  }
}

/**
 * Does a write that is safe to repeat. It is tried again if Git is killed during it, or if a killed Git has left its
 * lock behind.
 */
export async function retryGitWrite<T>(gitDir: string, write: () => Promise<T>): Promise<T> {
  const started = performance.now();
  for (let tries = 1; ; tries++) {
    try {
      return await write();
    } catch (error) {
      const locked = messageOf(error).includes(".lock'") && performance.now() - started < 2 * STALE_LOCK_MS;
      if (!locked && tries >= TRIES) throw error;
      await delay(250);
      await clearGitLocks(gitDir, STALE_LOCK_MS);
    }
  }
}
