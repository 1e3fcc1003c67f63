import { existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { readMarker } from "../../lanes/clone-marker.ts";
import { makeAccessible, walk } from "../../platform/files.ts";
import { Git } from "../../platform/git/git.ts";
import { GITLINK, listTree } from "../../platform/git/trees.ts";

// The files of a lane's clone that exist nowhere else: whatever no save holds, and no tool can make again.

export interface OnlyCopy {
  /** A folder of which nothing was saved is one entry, with a slash at its end. */
  path: string;
  bytes: number;
}

const CACHES = ["__pycache__", "node_modules", ".gradle"];
/** Cargo, pytest, mypy and ruff mark their caches with the first. The second is in a Python environment. */
const CACHE_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg"];

async function pathsIn(git: Git, commit: string, prefix = ""): Promise<string[]> {
  if (!(await git.resolve(`${commit}^{commit}`))) return [];
  const paths: string[][] = [];
  for (const { mode, id, path } of await listTree(git, commit))
    paths.push(mode === GITLINK ? await pathsIn(git, id, `${prefix}${path}/`) : [prefix + path]);
  return paths.flat();
}

/** Names are bytes here, since one that is not UTF-8 would not be found again as text. */
function inside(dir: Buffer): Buffer[] {
  return readdirSync(dir, "buffer").map((name) => Buffer.concat([dir, Buffer.from("/"), name]));
}

/** The size of each file at or under `path` that was written after `since`, and that is not in a cache. */
function newFiles(path: Buffer, since: number): number[] {
  const stats = lstatSync(path);
  if (!stats.isDirectory()) return stats.isFile() && stats.ctimeMs > since ? [stats.size] : [];
  const isCache =
    CACHES.includes(basename(path.toString())) || CACHE_MARKS.some((mark) => existsSync(join(path.toString(), mark)));
  return isCache ? [] : inside(path).flatMap((entry) => newFiles(entry, since));
}

/** Git LFS keeps the contents of large files beside the commits, so fetching a clone's branches does not save them. */
function unsentLfsFiles(clone: string, repo: string): number[] {
  const store = join(clone, ".git", "lfs", "objects");
  return (existsSync(store) ? [...walk(store)] : [])
    .filter(({ path, stats }) => stats.isFile() && !existsSync(join(repo, "lfs", "objects", path)))
    .map(({ stats }) => stats.size);
}

/** What only the clone in `home` has, largest first. `main` and the clone's saves are commits of the run's `repo`. */
export async function onlyCopiesIn(home: string, repo: string, main: string): Promise<OnlyCopy[]> {
  const clone = join(home, "repo");
  const { holds = [], made_at = 0 } = readMarker(home) ?? {};
  const saved = new Set(await pathsIn(new Git(repo), holds.at(-1) || main));
  const folders = new Set<string>();
  for (const path of saved) for (let dir = dirname(path); dir !== "."; dir = dirname(dir)) folders.add(dir);
  const entry = (path: string, sizes: number[]): OnlyCopy[] =>
    sizes.length > 0 ? [{ path, bytes: sizes.reduce((sum, size) => sum + size, 0) }] : [];
  const unsaved = (dir: Buffer): OnlyCopy[] =>
    inside(dir).flatMap((file) => {
      const [path, isFolder] = [relative(clone, file.toString()), lstatSync(file).isDirectory()];
      if (path === ".git" || (!isFolder && saved.has(path))) return [];
      // What `setup` made, it can make again.
      return isFolder && folders.has(path)
        ? unsaved(file)
        : entry(isFolder ? `${path}/` : path, newFiles(file, made_at));
    });
  const find = async (): Promise<OnlyCopy[]> => [
    ...unsaved(Buffer.from(clone)),
    ...entry(".git/lfs/", unsentLfsFiles(clone, repo)),
  ];
  const found = await find().catch(() => makeAccessible(clone).then(find));
  return found.sort((one, other) => other.bytes - one.bytes);
}
