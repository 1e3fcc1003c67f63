import { constants } from "node:fs";
import { access, lstat } from "node:fs/promises";
import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import { type Git, GitError } from "../platform/git/git.ts";
import { NO_OBJECT } from "../platform/git/ref-names.ts";
import { GITLINK, stage } from "../platform/git/trees.ts";
import type { LeftOut } from "../run/events.ts";
import { hasCode } from "../text/errors.ts";
import { isRepository } from "../workspace/inspect.ts";
import { holdsCredentials } from "../workspace/uncommitted.ts";

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const MOST_LEFT = 50;
const MOST_UNTRACKED = 20_000;

interface Listing {
  modified: string[];
  untracked: string[];
  /** Repositories inside the work tree, other than the project's submodules. */
  nested: string[];
  unreadable: string[];
}

async function look(git: Git, submodules: string[]): Promise<Listing> {
  const args = ["ls-files", "-z", "-t", "--stage", "--modified", "--others", "--exclude-standard"];
  const result = await git.attempt(args);
  if (result.code !== 0) throw new GitError(args, result);
  const unreadable = [...result.stderr.matchAll(/'(.*)': Permission denied/g)].map(([, path = ""]) => path);
  const listing: Listing = { modified: [], untracked: [], nested: [], unreadable };
  for (const row of result.stdout.toString().split("\0")) {
    const path = row.slice(row.startsWith("?") ? 2 : row.indexOf("\t") + 1);
    // A plain `git add` turns a nested repository into a submodule that no other clone could fetch.
    const added = row.startsWith(GITLINK, 2) && !submodules.includes(path) && isRepository(join(git.dir, path));
    if (added || row.endsWith("/")) listing.nested.push(path.replace(/\/$/, ""));
    else if (row.startsWith("?")) listing.untracked.push(path);
    else if (row.startsWith("C") || row.startsWith("M")) listing.modified.push(path);
  }
  return listing;
}

/** Git lists the files of a nested repository only once the index has some path inside it. */
async function openNested(git: Git, folders: string[]): Promise<void> {
  const entries = folders.map(
    (folder) => `0 ${NO_OBJECT}\t${folder}\0${100644} ${EMPTY_BLOB}\t${folder}/.pfc-absent\0`,
  );
  await git.run(["update-index", "-z", "--index-info"], entries.join(""));
}

/** The smallest files that fit in `bytes`, since those are the likeliest to be source. */
async function withinLimit(root: string, paths: string[], bytes: number): Promise<{ kept: string[]; over: string[] }> {
  const files = await Promise.all(
    paths.map(async (path) => ({ path, size: (await lstat(join(root, path)).catch(() => undefined))?.size ?? 0 })),
  );
  let total = 0;
  const fitting = files
    .sort((one, other) => one.size - other.size)
    .findIndex(({ size }, index) => {
      total += size;
      return total > bytes || index >= MOST_UNTRACKED;
    });
  const sorted = files.map(({ path }) => path);
  return fitting < 0
    ? { kept: sorted, over: [] }
    : { kept: sorted.slice(0, fitting), over: sorted.slice(fitting).reverse() };
}

function isUnreadable(path: string): Promise<boolean> {
  return access(path, constants.R_OK).then(
    () => false,
    (error: unknown) => hasCode(error, "EACCES"),
  );
}

/**
 * The tree of the work tree's tracked and unignored files, and what had to be left out. `git` must have an index of its own.
 * `git add` will not do: it runs Git inside nested repositories, with their config.
 */
export async function snapshotTree(
  git: Git,
  { settings, workspace, place }: SessionOrder,
): Promise<{ tree: string; left: LeftOut[] }> {
  const nested = new Set<string>();
  let listing = await look(git, workspace.submodules);
  while (listing.nested.some((folder) => !nested.has(folder))) {
    for (const folder of listing.nested) nested.add(folder);
    await openNested(git, listing.nested);
    listing = await look(git, workspace.submodules);
  }
  // In the owner's workspace, such a file is the owner's. Other lanes can fetch a save.
  const untracked = listing.untracked.filter((path) => place.kind !== "workspace" || !holdsCredentials(git.dir, path));
  const { kept, over } = await withinLimit(git.dir, untracked, settings.save_limit_mb * 2 ** 20);
  const paths = [...new Set([...listing.modified, ...kept])];
  const locked = await Promise.all(paths.map((path) => isUnreadable(join(git.dir, path))));
  await stage(
    git,
    paths.filter((_, index) => !locked[index]),
  );
  const named = (some: string[], why: LeftOut["why"]): LeftOut[] =>
    some.slice(0, MOST_LEFT).map((path) => ({ path, why }));
  return {
    tree: await git.run(["write-tree"]),
    left: [
      ...named([...listing.unreadable, ...paths.filter((_, index) => locked[index])], "unreadable"),
      ...named(over, "size"),
      ...named(
        [...nested].map((folder) => `${folder}/.git`),
        "history",
      ),
    ],
  };
}
