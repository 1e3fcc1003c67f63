import { existsSync, realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { GitConfig } from "../platform/git/git.ts";
import { Git } from "../platform/git/git.ts";
import type { Workspace } from "../run/events.ts";
import { Refusal } from "../text/errors.ts";

/** Git in the user's own repository: with their settings, but never their hooks. */
export function userGit(dir: string): Git {
  return new Git(dir, { asUser: true, config: { "core.hooksPath": "/dev/null", "core.fsmonitor": "false" } });
}

async function repositoryRoot(dir: string): Promise<string | undefined> {
  const git = userGit(dir);
  const { code, stdout, stderr } = await git.attempt(["rev-parse", "--show-toplevel"]).catch(() => {
    throw new Refusal("Git was not found. Install Git 2.38 or later.");
  });
  if (code !== 0 && !stderr.includes("not a git repository"))
    throw new Refusal(`Git cannot use this directory as a workspace: ${stderr}`);
  if (code !== 0) return undefined;
  const root = realpathSync(stdout.toString().replace(/\n$/, ""));
  // A folder that the repository above it ignores is no part of that repository.
  return root !== dir && (await git.ask(["check-ignore", "--quiet", dir])) !== undefined ? undefined : root;
}

async function personalExcludes(root: string, isRepository: boolean): Promise<string> {
  const git = userGit(root);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
  const files = [(await git.ask(["config", "--path", "core.excludesFile"])) ?? usual];
  if (isRepository) files.push(await git.run(["rev-parse", "--git-path", "info/exclude"]));
  const texts = await Promise.all(files.map((file) => readFile(resolve(root, file), "utf8").catch(() => "")));
  return texts.join("\n");
}

async function usesLfs(root: string): Promise<boolean> {
  const files = await userGit(root).list([
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    ":(attr:filter=lfs)",
  ]);
  if (files.length > 0 && (await userGit(root).ask(["lfs", "version"])) === undefined) {
    throw new Refusal("This repository uses Git LFS, which is not installed. Install git-lfs, then run: git lfs pull");
  }
  return files.length > 0;
}

export async function requireGit(): Promise<string> {
  const version = (await new Git("/").ask(["version"]).catch(() => undefined))?.replace("git version ", "");
  if (!version) throw new Refusal("Git was not found. Install Git 2.38 or later.");
  if (version.localeCompare("2.38", "en", { numeric: true }) < 0)
    throw new Refusal(`Git ${version} is too old. Install Git 2.38 or later.`);
  return version;
}

/** Looks at the starting directory, and changes nothing. Its submodules are known once it is imported. */
export async function inspectWorkspace(start: string): Promise<Workspace> {
  const dir = realpathSync(start);
  const top = await repositoryRoot(dir);
  const root = top ?? dir;
  if (top && (await userGit(root).run(["rev-parse", "--show-object-format"])) !== "sha1") {
    throw new Refusal(
      "This repository uses SHA-256 object ids, which pfc does not support. Run it in a copy of the files.",
    );
  }
  const git = top !== undefined;
  const git_dir = git
    ? await userGit(root).run(["rev-parse", "--path-format=absolute", "--git-common-dir"])
    : undefined;
  return {
    dir,
    root,
    subdir: relative(root, dir),
    git,
    git_dir,
    excludes: await personalExcludes(root, git),
    lfs: git && (await usesLfs(root)),
    submodules: [],
  };
}

export async function lfsStore({ root, git_dir = root }: Workspace): Promise<string> {
  return resolve(git_dir, (await userGit(root).ask(["config", "--path", "lfs.storage"])) ?? "lfs", "objects");
}

export function isRepository(dir: string): boolean {
  return existsSync(join(dir, ".git"));
}

/** The user's own Git settings for certificates and proxies, which pfc's Git needs to reach their forge. */
export async function networkConfig(): Promise<GitConfig> {
  const rows = await userGit("/").ask(["config", "-z", "--get-regexp", "^http\\.(.*\\.)?(ssl|proxy)[a-z]*$"]);
  return Object.fromEntries(
    (rows ?? "")
      .split("\0")
      .filter(Boolean)
      .map((row) => {
        const [key = "", value = "true"] = row.split("\n");
        return [key, value];
      }),
  );
}
