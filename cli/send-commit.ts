import { json } from "node:stream/consumers";
import type * as z from "zod";
import type { Client } from "../api/client.ts";
import type { me } from "../api/lane-routes.ts";
import type { Git } from "../platform/git/git.ts";
import { sendCommit } from "../platform/git/origin.ts";
import { Refusal } from "../text/errors.ts";
import { listSome } from "../text/words.ts";
import { cloneGit } from "./clone-client.ts";

export async function sendToServer(client: Client, git: Git, commit: string): Promise<void> {
  // This answer is not parsed with zod, which takes as long to load as Node takes to start and would delay every
  // evaluation.
  const { known, lfs } = (await json(await client.send("get", "/me"))) as z.infer<typeof me.output>;
  await sendCommit(git, client.origin(), commit, known, lfs);
}

/** Sends HEAD to the server. What is not committed would not be measured, so it is refused. */
export async function sendHead(client: Client | Promise<Client>): Promise<{ commit: string; branch?: string }> {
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
  const dirty = changes
    ?.split("\0")
    .filter(Boolean)
    .map((row) => row.slice(3));
  if (!commit || !dirty) throw new Refusal("There is no commit here. Run this in your clone, after git commit.");
  if (dirty.length > 0)
    throw new Refusal(
      `The tree is dirty, and only a commit can be measured. Commit, remove or ignore: ${listSome(dirty)}`,
    );
  return { commit, branch: ref?.replace("refs/heads/", "") };
}
