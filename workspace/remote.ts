import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Git, PLAIN_FETCH } from "../platform/git/git.ts";
import type { Workspace } from "../run/events.ts";
import { Refusal } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";
import { exportCommit } from "./export.ts";
import { copyLfsObjects } from "./import.ts";
import { lfsStore, userGit } from "./inspect.ts";

// A remote of the user's repository, reached with the user's own Git settings. Their branches and files stay as they are.

export interface Remote {
  name: string;
  url: string;
  /** The branch that a pull request goes into, and its commit. */
  base: string;
  tip: string;
}

/** Fetches the branch that the user's own one follows there, or else the default one, or else one of the same name. */
export async function openRemote({ root, git: isGit }: Workspace, name: string): Promise<Remote> {
  const git = userGit(root);
  const url = isGit && (await git.ask(["remote", "get-url", "--", name]));
  if (!url)
    throw new Refusal(
      `Your repository has no remote ${oneLine(name)}. Add it with git remote add, or name another with --remote.`,
    );
  const own = await git.ask(["symbolic-ref", "--short", "HEAD"]);
  const followed =
    (await git.ask(["config", `branch.${own}.remote`])) === name && (await git.ask(["config", `branch.${own}.merge`]));
  const wanted = [followed, "HEAD", own && `refs/heads/${own}`].flatMap((one) => one || []);
  const listed = await git.run(["ls-remote", "--symref", name, ...wanted]);
  const tips = new Map(listed.split("\n").map((row) => row.split("\t").reverse() as [string, string]));
  const usual = /^ref: (\S+)\tHEAD$/m.exec(listed)?.[1];
  const found = wanted.find((one) => tips.has(one) && (one !== "HEAD" || usual));
  const [ref, tip] = [found === "HEAD" ? usual : found, tips.get(found ?? "")];
  if (!ref || !tip) throw new Refusal(`${name} has no branch to build on. Push your own first.`);
  await git.run([...PLAIN_FETCH, "--no-prune", "--refmap=", name, ref]);
  return { name, url, base: ref.replace("refs/heads/", ""), tip };
}

/** Makes `scratch` a repository that has the objects of both the run's `repo` and the user's. */
export async function joinObjects(scratch: string, repo: string, workspace: Workspace): Promise<void> {
  const own = resolve(workspace.root, await userGit(workspace.root).run(["rev-parse", "--git-common-dir"]));
  const shallow = [repo, own].map((dir) => join(dir, "shallow")).filter(existsSync);
  await new Git(scratch).run(["init", "--quiet", "--bare"]);
  await writeFile(
    join(scratch, "objects", "info", "alternates"),
    [repo, own].map((dir) => `${join(dir, "objects")}\n`).join(""),
  );
  if (shallow.length > 0)
    await writeFile(join(scratch, "shallow"), await Promise.all(shallow.map((file) => readFile(file))));
  for (const store of workspace.lfs ? [join(repo, "lfs", "objects"), await lfsStore(workspace)] : [])
    await copyLfsObjects(store, join(scratch, "lfs", "objects"));
}

function publishedKey({ name }: Remote): string {
  return `published.${name}.commit`;
}

/** The commit that the run last published there. */
export function lastPublished(repo: string, remote: Remote): Promise<string | undefined> {
  return new Git(repo).ask(["config", publishedKey(remote)]);
}

/** The commit that `branch` is on there, or "" if there is no such branch. */
export async function tipThere({ root }: Workspace, { name }: Remote, branch: string): Promise<string> {
  return (await userGit(root).run(["ls-remote", name, `refs/heads/${branch}`])).split("\t")[0] ?? "";
}

/** Sets `branch` there to a commit of `scratch`. It replaces only what the same run put there before. */
export async function pushBranch(
  scratch: string,
  repo: string,
  workspace: Workspace,
  remote: Remote,
  branch: string,
  commit: string,
): Promise<void> {
  const [git, { name }, ref] = [userGit(workspace.root), remote, `refs/heads/${branch}`];
  const there = await tipThere(workspace, remote, branch);
  // A fork may have copied what the run published to another remote.
  const published = await new Git(repo).ask(["config", "--get-regexp", "^published\\..*\\.commit$"]);
  if (there && !published?.includes(there))
    throw new Refusal(
      `Nothing was pushed: ${branch} on ${name} has commits that pfc did not put there. Rename or delete that branch, and try again.`,
    );
  await exportCommit(scratch, workspace, commit);
  if (workspace.lfs) await git.run(["lfs", "push", name, commit]);
  await git.run([
    "push",
    "--quiet",
    "--no-follow-tags",
    `--force-with-lease=${ref}:${there}`,
    name,
    `${commit}:${ref}`,
  ]);
  await new Git(repo).run(["config", publishedKey(remote), commit]);
}
