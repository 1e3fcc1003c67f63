import { execFile } from "node:child_process";
import { closeSync, lstatSync, openSync, readdirSync, readSync, renameSync, type Stats, writeFileSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import { promisify } from "node:util";

/** Readers see the old content or the new, whenever the writer dies. */
export function writeAtomically(path: string, content: string | Buffer, mode = 0o644): void {
  const draft = `${path}.${process.pid}.draft`;
  writeFileSync(draft, content, { mode, flush: true });
  renameSync(draft, path);
}

/** Gives the user back the right to read and write everything in a folder. Links are not followed. */
export async function makeAccessible(path: string): Promise<void> {
  await promisify(execFile)("chmod", ["-R", "u+rwX", path]);
}

/** Also removes the read-only folders that Go's module cache and some evaluators leave. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await makeAccessible(path);
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Does `work` in a new folder, and then removes that. */
export async function inScratch<T>(work: (dir: string) => Promise<T>, parent: string = tmpdir()): Promise<T> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const dir = await mkdtemp(join(parent, "pfc-"));
  return work(dir).finally(() => removeTree(dir));
}

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith("../") && !isAbsolute(way);
}

/** Where a path from the settings leads, for a workspace at `home`. */
export function pathFrom(home: string, path: string): string {
  return resolve(home, path.replace(/^~(?=\/|$)/, homedir()));
}

export function leadsOutside(path: string): boolean {
  return /^(\/|~(\/|$)|\.\.(\/|$))/.test(path);
}

/** Those of `paths` that lie in the workspace, and so have a place in every checkout. */
export function innerPaths(paths: string[] = []): string[] {
  return paths.filter((path) => !leadsOutside(path));
}

/** Everything at and under `tops`, with each folder before what is in it. No link is followed. */
export function* walk(
  root: string,
  tops: string[] = readdirSync(root),
  skip: string[] = [],
): Generator<{ path: string; stats: Stats }> {
  for (const path of tops.toSorted()) {
    const stats = skip.includes(path) ? undefined : lstatSync(join(root, path), { throwIfNoEntry: false });
    if (stats) yield { path, stats };
    if (stats?.isDirectory())
      yield* walk(
        root,
        readdirSync(join(root, path)).map((name) => join(path, name)),
        skip,
      );
  }
}

/** Up to `length` bytes of a file, from `offset`. */
export function readRange(path: string, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(Math.max(0, length));
  const file = openSync(path, "r");
  try {
    return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
  } finally {
    closeSync(file);
  }
}
