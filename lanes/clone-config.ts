import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { GitConfig } from "../platform/git/git.ts";
import { clearGitLocks } from "../platform/git/locks.ts";
import { directConfig, LFS_FILTER } from "../platform/git/origin.ts";

const CREDENTIALS = '!f() { test "$1" = get && echo username=pfc && echo "password=$PFC_TOKEN"; }; f';

const SESSION_CONFIG = "pfc-session";

function configText(url: string, lfs: boolean): string {
  const settings: GitConfig = {
    "core.repositoryformatversion": "0",
    "core.logallrefupdates": "true",
    ...(process.platform === "darwin" && { "core.ignorecase": "true", "core.precomposeunicode": "true" }),
    // These overrule the user's global settings, which the agent's own Git reads.
    "core.autocrlf": "false",
    "core.hooksPath": ".git/hooks",
    "core.fsmonitor": "false",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "push.gpgsign": "false",
    "push.followTags": "false",
    "push.recurseSubmodules": "no",
    "submodule.recurse": "false",
    "gc.autoDetach": "false",
    "pull.rebase": "false",
    "credential.helper": "",
    [`credential.${new URL(url).origin}.helper`]: CREDENTIALS,
    "include.path": SESSION_CONFIG,
    "remote.origin.url": url,
    "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
    "branch.main.remote": "origin",
    "branch.main.merge": "refs/heads/main",
    ...directConfig(url),
    ...(lfs && LFS_FILTER),
  };
  const entry = ([key, value]: [string, string]): string => {
    const [, section, subsection, name] = /^(\w+)(?:\.(.+))?\.(\w+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${JSON.stringify(subsection)}` : ""}]\n\t${name} = ${JSON.stringify(value)}\n`;
  };
  return Object.entries(settings).map(entry).join("");
}

async function replace(path: string, content: string, mode = 0o644): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await writeFile(path, content, { mode });
}

/**
 * Resets a clone's Git settings after its lane has had it, so that pfc's own Git runs nothing that the lane configured.
 * Branches, stashes and an unfinished merge stay.
 */
export async function reclaim(gitDir: string, url: string, lfs: boolean, excludes: string): Promise<void> {
  for (const entry of await readdir(gitDir, { withFileTypes: true })) {
    const special = !entry.isFile() && !entry.isDirectory();
    if (special || entry.name === "commondir" || entry.name === SESSION_CONFIG)
      await rm(join(gitDir, entry.name), { recursive: true, force: true });
  }
  await clearGitLocks(gitDir);
  await replace(join(gitDir, "config"), configText(url, lfs));
  for (const folder of ["info", "hooks"]) await mkdir(join(gitDir, folder), { recursive: true });
  await replace(join(gitDir, "info", "exclude"), excludes);
  if (lfs) await replace(join(gitDir, "hooks", "pre-push"), '#!/bin/sh\nexec git lfs pre-push "$@"\n', 0o755);
}

/**
 * Gives the agent's Git the session's token, until the turn ends. A credential helper is not enough, since Gemini CLI
 * turns those off.
 */
export function admit(gitDir: string, url: string, token: string): Promise<void> {
  return replace(
    join(gitDir, SESSION_CONFIG),
    `[http ${JSON.stringify(url)}]\n\textraHeader = "Authorization: Bearer ${token}"\n`,
    0o600,
  );
}
