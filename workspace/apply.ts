import { lstatSync } from "node:fs";
import { readFile, readlink, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inScratch } from "../platform/files.ts";
import { repeatsLines } from "../platform/git/changes.ts";
import { Git } from "../platform/git/git.ts";
import { LFS_CONFIG } from "../platform/git/origin.ts";
import { NO_OBJECT } from "../platform/git/ref-names.ts";
import { ABSENT, type Change, changesBetween, GITLINK } from "../platform/git/trees.ts";
import type { Workspace } from "../run/events.ts";
import { Refusal } from "../text/errors.ts";
import { listSome } from "../text/words.ts";
import { exportCommit } from "./export.ts";
import { userGit } from "./inspect.ts";

export interface Applied {
  how: "fast-forward" | "files" | "nothing";
  files: string[];
}

/** The result changes files that the user has changed too. */
export class Clash extends Refusal {
  constructor(readonly paths: string[]) {
    super(`Nothing was applied, because you have changed what the result changes too: ${listSome(paths)}.`);
  }
}

function statOf(path: string): ReturnType<typeof lstatSync> {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The ids that a workspace file could have in Git: as its bytes are, and as the user's line-end settings make it. */
async function idsOf(git: Git, workspace: Workspace, path: string): Promise<string[]> {
  const stats = statOf(join(workspace.root, path));
  if (!stats || stats.isDirectory()) return [NO_OBJECT];
  if (stats.isSymbolicLink())
    return [await git.run(["hash-object", "--stdin"], await readlink(join(workspace.root, path)))];
  const hashers = workspace.git ? [git, userGit(workspace.root)] : [git];
  return Promise.all(hashers.map((hasher) => hasher.run(["hash-object", "--", path])));
}

/** Whether writing `path` would destroy something of the user's that is not at that very path. */
async function isObstructed(git: Git, root: string, { path, mode }: Change, removed: Set<string>): Promise<boolean> {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    const stats = statOf(join(root, parent));
    if (stats && !stats.isDirectory() && !removed.has(parent) && mode !== ABSENT) return true;
  }
  if (mode === ABSENT || !statOf(join(root, path))?.isDirectory()) return false;
  return (await git.list(["ls-files", "-z", "--others", "--", `:(literal)${path}`])).some(
    (inside) => !removed.has(inside),
  );
}

export async function fastForward(repo: string, workspace: Workspace, commit: string): Promise<boolean> {
  const git = userGit(workspace.root);
  await exportCommit(repo, workspace, commit);
  const head = await git.resolve("HEAD");
  if (!head || !(await git.isAncestor(head, commit))) return false;
  return (
    (await git.ask([
      "merge",
      "--quiet",
      "--ff-only",
      "--no-autostash",
      "--no-verify-signatures",
      "--no-overwrite-ignore",
      commit,
    ])) !== undefined
  );
}

async function write(git: Git, root: string, commit: string, changes: Change[]): Promise<void> {
  for (const { path } of changes.filter(({ mode }) => mode === ABSENT)) {
    await rm(join(root, path), { force: true });
    for (let parent = dirname(path); parent !== "."; parent = dirname(parent))
      await rmdir(join(root, parent)).catch(() => {});
  }
  await git.run(["read-tree", commit]);
  await git.run(
    ["checkout-index", "--force", "-z", "--stdin"],
    changes
      .filter(({ mode }) => mode !== ABSENT)
      .map(({ path }) => `${path}\0`)
      .join(""),
  );
}

/** Where else the user's files may come from, beside the workspace as the run found it. */
export interface OtherStarts {
  /** Commits that the user has applied or merged, though they may have undone that since. */
  taken: string[];
  /** Commits that the user may have taken. */
  offered: string[];
}

/** Whether the user's own version of a file has all of a change, none of it, or has rewritten its lines. */
async function shareOf(git: Git, root: string, { path, oldId, id }: Change): Promise<"all" | "none" | "rewritten"> {
  const [was = "", became = ""] = (await git.objects([oldId, id])).map((blob) => blob?.toString("latin1"));
  const now = await readFile(join(root, path), "latin1").catch(() => "");
  if (repeatsLines({ before: was, after: became, now, main: was })) return "all";
  return repeatsLines({ before: became, after: was, now, main: became }) ? "none" : "rewritten";
}

/** Whether all that changes is the file's right to be run, and the user's file does not have that change yet. */
function needsMode(root: string, versions: Change[]): boolean {
  const isExecutable = (path: string): boolean => (Number(statOf(join(root, path))?.mode) & 0o100) !== 0;
  return versions.some(({ id, oldId, mode, path }) => id === oldId && isExecutable(path) !== (mode === "100755"));
}

/** For each path, its change from each of the `starts` that has another version of it than `commit`. */
async function changesByPath(git: Git, starts: string[], commit: string): Promise<Map<string, Change>[]> {
  const byPath = new Map<string, Map<string, Change>>();
  for (const start of new Set(starts))
    for (const change of await changesBetween(git, start, commit))
      if (change.mode !== GITLINK && change.oldMode !== GITLINK)
        byPath.set(change.path, (byPath.get(change.path) ?? new Map()).set(start, change));
  return [...byPath.values()];
}

/**
 * Brings the changes between `found` and `commit` into the workspace: all of them, or none if one would overwrite the
 * user's own.
 */
export function applyResult(
  repo: string,
  workspace: Workspace,
  found: string,
  commit: string,
  { taken, offered }: OtherStarts = { taken: [], offered: [] },
): Promise<Applied> {
  const { root } = workspace;
  return inScratch(async (scratch) => {
    const git = new Git(root, {
      env: { GIT_DIR: repo, GIT_WORK_TREE: root, GIT_INDEX_FILE: join(scratch, "index") },
      config: workspace.lfs ? LFS_CONFIG : {},
    });
    const paths = await changesByPath(git, [found, ...offered, ...taken], commit);
    const removed = new Set(
      paths.flatMap((byStart) => [...byStart.values()]).flatMap(({ mode, path }) => (mode === ABSENT ? [path] : [])),
    );
    const pending: Change[] = [];
    const clashes: string[] = [];
    for (const byStart of paths) {
      const versions = [...byStart.values()];
      const change = versions[0] as Change;
      const ids = await idsOf(git, workspace, change.path);
      if (ids.includes(change.id) && !needsMode(root, versions)) continue;
      if (versions.some(({ oldId }) => ids.includes(oldId))) {
        if (await isObstructed(git, root, change, removed)) clashes.push(change.path);
        else pending.push(change);
        continue;
      }
      // The user has edited the file. That is no clash if what they edited was the result's version already.
      const hasResult = (start: string): boolean => !byStart.has(start);
      const share = await shareOf(git, root, change);
      const editedSince =
        share === "all"
          ? [found, ...offered, ...taken].some(hasResult)
          : share === "rewritten" && taken.some(hasResult);
      if (!editedSince) clashes.push(change.path);
    }
    if (clashes.length > 0) throw new Clash(clashes);
    if (pending.length === 0) return { how: "nothing", files: [] };
    const files = pending.map(({ path }) => path).sort();
    if (workspace.git && (await fastForward(repo, workspace, commit))) return { how: "fast-forward", files };
    await write(git, root, commit, pending);
    return { how: "files", files };
  });
}

/** The user's ignored files that writing `paths` would destroy. `git merge` would do that without a word. */
export async function ignoredInTheWay({ root, git }: Workspace, paths: string[]): Promise<string[]> {
  if (!git) return [];
  const occupied = paths.flatMap((path) => {
    let at = path;
    while (at !== "." && !statOf(join(root, at))) at = dirname(at);
    return at === path || !statOf(join(root, at))?.isDirectory() ? [`:(literal)${at}`] : [];
  });
  return occupied.length > 0
    ? userGit(root).list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...occupied])
    : [];
}
