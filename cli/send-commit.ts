import { join } from "node:path";
import { json } from "node:stream/consumers";
import type * as z from "zod";
import type { Client } from "../api/client.ts";
import type * as routes from "../api/lane-routes.ts";
import { inScratch } from "../platform/files.ts";
import { type Git, identity } from "../platform/git/git.ts";
import { sendCommit } from "../platform/git/origin.ts";
import { Refusal } from "../text/errors.ts";
import { listSome, short } from "../text/words.ts";
import { cloneGit } from "./clone-client.ts";
import { say } from "./output.ts";

export async function sendToServer(client: Client, git: Git, commit: string): Promise<void> {
  // This answer is not parsed with zod, which takes as long to load as Node takes to start and would delay every
  // evaluation.
  const { known, lfs } = (await json(await client.send("get", "/me"))) as z.infer<typeof routes.me.output>;
  await sendCommit(git, client.origin(), commit, known, lfs);
}

interface Work {
  commit: string;
  branch?: string;
  uncommitted: string[];
}

/** Sends HEAD to the server, and lists the files that differ from it. */
export async function sendWork(client: Client | Promise<Client>): Promise<Work> {
  const git = cloneGit();
  const send = async (): Promise<string[]> => {
    const [server, named] = await Promise.all([client, git.ask(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])]);
    const head = named?.split("\n") ?? [];
    if (head[0]) await sendToServer(server, git, head[0]);
    return head;
  };
  // In a large tree the status is the slow part, so the commit is sent meanwhile.
  const [changes, [commit, ref]] = await Promise.all([
    git.ask(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"]),
    send(),
  ]);
  const uncommitted = changes
    ?.split("\0")
    .filter(Boolean)
    .map((row) => row.slice(3));
  if (!commit || !uncommitted) throw new Refusal("There is no commit here. Run this in your clone, after git commit.");
  return { commit, branch: ref?.replace("refs/heads/", ""), uncommitted };
}

/** Sends HEAD to the server. What is not committed would not be measured, so it is refused. */
export async function sendHead(client: Client | Promise<Client>): Promise<{ commit: string; branch?: string }> {
  const { uncommitted, ...head } = await sendWork(client);
  if (uncommitted.length > 0)
    throw new Refusal(
      `The tree is dirty, and only a commit can be measured. Commit, remove or ignore: ${listSome(uncommitted)}`,
    );
  return head;
}

/** Sends a commit of all unignored files as they are now. The clone's HEAD and index do not change. */
export async function sendFiles(client: Client | Promise<Client>): Promise<{ commit: string }> {
  const head = await sendWork(client);
  if (head.uncommitted.length === 0) return head;
  const commit = await inScratch(async (dir) => {
    // With a fixed date the same files give the same commit, so a command that is run again keeps its place.
    const date = await cloneGit().run(["show", "--no-patch", "--no-show-signature", "--format=%cI", head.commit]);
    const env = {
      ...identity("pfc"),
      GIT_INDEX_FILE: join(dir, "index"),
      GIT_AUTHOR_DATE: date,
      GIT_COMMITTER_DATE: date,
    };
    const git = cloneGit().with({ env });
    await git.run(["read-tree", head.commit]);
    await git.run(["add", "--all"]);
    return git.commitTree(await git.run(["write-tree"]), [head.commit], "Uncommitted changes");
  });
  await sendToServer(await client, cloneGit(), commit);
  return { commit };
}

/** Lets the other lanes see which files this one has changed, and says at once if its commit conflicts with main. */
export async function showWork(client: Client, { commit, uncommitted }: Work): Promise<void> {
  const body = JSON.stringify({ commit, uncommitted: uncommitted.slice(0, 100) });
  const answer = await client.send("post", "/work", { body, type: "application/json" });
  const { conflict } = (await json(answer)) as z.infer<typeof routes.showWork.output>;
  if (conflict) say(`pfc: About commit ${short(commit)}: ${conflict}`);
}
