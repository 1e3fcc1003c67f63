import { existsSync } from "node:fs";
import { mkdir, readdir, realpath, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { innerPaths, isWithin } from "../files.ts";
import type { Git } from "./git.ts";
import { fetchCommit } from "./origin.ts";
import { SUBMODULE_REFS } from "./ref-names.ts";
import { GITLINK, listTree } from "./trees.ts";

// What a clone or a checkout holds beside the files that Git itself writes.

/** Writes each submodule's files into its empty folder. Git then sees it as not checked out, and clean. */
export async function fillSubmodules(
  git: Git,
  url: string,
  commit: string,
  root: string,
  index: string,
): Promise<void> {
  for (const { mode, id, path } of await listTree(git, commit)) {
    const folder = join(root, path);
    if (mode !== GITLINK || !existsSync(folder) || (await readdir(folder)).length > 0) continue;
    // A submodule that the workspace had not checked out stays empty.
    if ((await git.run(["ls-remote", url, SUBMODULE_REFS + id])) === "") continue;
    await fetchCommit(git, url, id);
    const inner = git.with({ env: { GIT_INDEX_FILE: index, GIT_WORK_TREE: folder } });
    await rm(index, { force: true });
    await inner.run(["read-tree", "--reset", "-u", id]);
    await fillSubmodules(git, url, id, folder, index);
  }
}

/** Shows the workspace's linked paths in a checkout. One from outside the workspace is used where it is. */
export async function placeLinks(links: string[], from: string, to: string): Promise<void> {
  for (const link of innerPaths(links)) {
    const place = join(to, link);
    let parent = dirname(place);
    while (!existsSync(parent)) parent = dirname(parent);
    // A lane can turn a parent folder into a symlink, which must not lead this write elsewhere.
    if (existsSync(place) || !isWithin(await realpath(to), await realpath(parent))) continue;
    await mkdir(dirname(place), { recursive: true });
    await rm(place, { force: true });
    await symlink(join(from, link), place);
  }
}

/** A line for an ignore file that matches exactly this path. */
export function excludeLine(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`;
}
