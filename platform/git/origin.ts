import type { Readable } from "node:stream";
import { type Git, type GitConfig, PLAIN_FETCH } from "./git.ts";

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

/** Fetches `commit` into `ref`, which tells the next fetch what is here. If it is here already, no server is asked. */
export async function fetchCommit(git: Git, url: string, commit: string, ref = "refs/pfc/fetched"): Promise<void> {
  await git.run([...PLAIN_FETCH, "--update-shallow", url, `+${commit}:${ref}`]);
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

/** For Git over HTTP to GitHub or Gitea. The token stays out of URLs, and so out of logs and messages. */
export function forgeConfig(url: string, token: string): GitConfig {
  return {
    [`http.${url}.extraHeader`]: `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`,
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    ...directConfig(url),
  };
}
