import { existsSync } from "node:fs";
import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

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
