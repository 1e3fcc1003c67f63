import { existsSync } from "node:fs";
import { mkdir, readdir, realpath, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { isWithin } from "./files.ts";
import type { Git, GitConfig } from "./git.ts";
import { SUBMODULE_REFS } from "./ref-names.ts";
import { GITLINK, listTree } from "./trees.ts";

/** The central repository, as a worker or a clone reaches it. */
export interface Origin {
  url: string;
  token: string;
  /** Adds a pack's objects to it, without moving any ref. */
  upload(pack: Readable): Promise<void>;
}

export const LFS_FILTER: GitConfig = {
  "filter.lfs.process": "git-lfs filter-process",
  "filter.lfs.required": "true",
  "lfs.locksverify": "false",
};

// Whenever its filter runs, Git LFS installs its hooks at core.hooksPath.
export const LFS_CONFIG: GitConfig = { ...LFS_FILTER, "core.hooksPath": "/dev/null" };

/** A proxy from the user's environment cannot reach this machine's loopback. */
export function directConfig(url: string): GitConfig {
  return /^https?:\/\/(127\.|localhost[:/]|\[::1\])/.test(url) ? { [`http.${url}.proxy`]: "" } : {};
}

export function originConfig({ url, token }: Pick<Origin, "url" | "token">, lfs: boolean): GitConfig {
  return {
    [`http.${url}.extraHeader`]: `Authorization: Bearer ${token}`,
    ...directConfig(url),
    ...(lfs && { ...LFS_CONFIG, "lfs.url": url.startsWith("/") ? `file://${url}` : `${url}/info/lfs` }),
  };
}

/** Fetches `commit` into `ref`, unless it is there. The ref tells the next fetch what is. */
export async function fetchCommit(git: Git, url: string, commit: string, ref = "refs/pfc/fetched"): Promise<void> {
  const flags = [
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--no-write-fetch-head",
    "--update-shallow",
  ];
  if ((await git.resolve(ref)) !== commit) await git.run(["fetch", ...flags, url, `+${commit}:${ref}`]);
}

/** Sends what `commit` needs beyond the commits that the server is known to have. */
export async function sendCommit(
  git: Git,
  origin: Origin,
  commit: string,
  known: string[],
  lfs: boolean,
): Promise<void> {
  if (known.includes(commit)) return;
  const present = await git.list(["rev-list", "--no-walk", "--ignore-missing", ...known, "--"]);
  if (lfs) await git.with({ config: originConfig(origin, lfs) }).run(["lfs", "push", origin.url, commit]);
  const wanted = [commit, ...present.map((id) => `^${id}`)];
  const pack = git.stream(["pack-objects", "--revs", "--stdout", "--thin", "--quiet"], `${wanted.join("\n")}\n`);
  try {
    await origin.upload(pack);
  } finally {
    pack.destroy();
  }
}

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
    // One that the workspace had not checked out stays empty.
    if ((await git.run(["ls-remote", url, SUBMODULE_REFS + id])) === "") continue;
    await fetchCommit(git, url, id);
    const inner = git.with({ env: { GIT_INDEX_FILE: index, GIT_WORK_TREE: folder } });
    await rm(index, { force: true });
    await inner.run(["read-tree", "--reset", "-u", id]);
    await fillSubmodules(git, url, id, folder, index);
  }
}

/** Shows the workspace's linked paths in a checkout. */
export async function placeLinks(links: string[], from: string, to: string): Promise<void> {
  for (const link of links) {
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

/** For Git over HTTP to GitHub or Gitea. The token stays out of URLs, and so out of logs and messages. */
export function forgeConfig(url: string, token: string): GitConfig {
  return {
    [`http.${url}.extraHeader`]: `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`,
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    ...directConfig(url),
  };
}
