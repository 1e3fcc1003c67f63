import { lstatSync } from "node:fs";
import { readlink, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inScratch } from "../platform/files.ts";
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

/**
 * Brings `commit`'s changes into the workspace: all of them, or none if one would overwrite the user's own.
 * `applied` is what an earlier apply brought in, or else the baseline.
 */
export function applyResult(repo: string, workspace: Workspace, applied: string, commit: string): Promise<Applied> {
  const { root } = workspace;
  return inScratch(async (scratch) => {
    const git = new Git(root, {
      env: { GIT_DIR: repo, GIT_WORK_TREE: root, GIT_INDEX_FILE: join(scratch, "index") },
      config: workspace.lfs ? LFS_CONFIG : {},
    });
    const changes = (await changesBetween(git, applied, commit)).filter(
      ({ mode, oldMode }) => mode !== GITLINK && oldMode !== GITLINK,
    );
    const removed = new Set(changes.filter(({ mode }) => mode === ABSENT).map(({ path }) => path));
    const pending: Change[] = [];
    const clashes: string[] = [];
    for (const change of changes) {
      const ids = await idsOf(git, workspace, change.path);
      if (ids.includes(change.id) && change.id !== change.oldId) continue;
      const untouched = ids.includes(change.oldId) && !(await isObstructed(git, root, change, removed));
      if (untouched) pending.push(change);
      else clashes.push(change.path);
    }
    if (clashes.length > 0) {
      throw new Refusal(
        `Nothing was applied, because you have changed what the result changes too: ${listSome(clashes)}.`,
      );
    }
    if (pending.length === 0) return { how: "nothing", files: [] };
    const files = pending.map(({ path }) => path);
    if (workspace.git && (await fastForward(repo, workspace, commit))) return { how: "fast-forward", files };
    await write(git, root, commit, pending);
    return { how: "files", files };
  });
}
