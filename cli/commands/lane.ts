import { createReadStream, createWriteStream, statSync } from "node:fs";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Client } from "../../api/client.ts";
import * as routes from "../../api/lane-routes.ts";
import { Refusal, TooLarge, UsageError } from "../../platform/errors.ts";
import type { Git } from "../../platform/git.ts";
import { sendCommit } from "../../platform/origin.ts";
import { listSome, oneLine, shellQuote, short } from "../../platform/text.ts";
import { showScore } from "../../receipts/gain.ts";
import { LIMITS } from "../../run/limits.ts";
import type { PullStatus } from "../../run/status.ts";
import { cloneClient, cloneGit } from "../clone-client.ts";
import { type JsonOption, jsonText, print, printData, say } from "../output.ts";
import { pullTable } from "../show/status-text.ts";

// The commands that are run in a clone.

export async function sendToServer(client: Client, git: Git, commit: string): Promise<void> {
  const { known, lfs } = await client.call(routes.me, {});
  await sendCommit(git, client.origin(), commit, known, lfs);
}

/** Sends HEAD to the server. What is not committed would not be measured, so it is refused. */
async function sendHead(client: Client): Promise<{ commit: string; branch?: string }> {
  const git = cloneGit();
  // In a large tree this is the slow part, so the commit is sent meanwhile.
  const changes = git.ask(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"]);
  const [commit, ref] = (await git.ask(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]))?.split("\n") ?? [];
  if (commit) await sendToServer(client, git, commit);
  const dirty = (await changes)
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

export async function evaluate(words: string[]): Promise<void> {
  const client = await cloneClient();
  const { commit } = await sendHead(client);
  const command = words.length > 1 ? words.map(shellQuote).join(" ") : words[0];
  const { receipt, tree, score, main_score, verdict, failure, advice } = await client.call(routes.evaluate, {
    commit,
    command,
  });
  if (failure !== null) throw new Refusal(`Tree ${short(tree)} has no score: ${failure}`);
  print(jsonText({ receipt, tree, score, main_score, improves: verdict?.improves ?? null }));
  say(advice);
}

function pullText({ id, state, title, branch, score, hypothesis, reason, receipt }: PullStatus): string {
  const lines = [`#${id} ${state}: ${oneLine(title)}`, `Branch: ${branch}`, `Score: ${showScore(score)}`];
  return [
    ...lines,
    hypothesis && `Hypothesis: ${hypothesis}`,
    reason && `Reason: ${reason}`,
    receipt && `Receipt: ${receipt}`,
  ]
    .filter(Boolean)
    .join("\n");
}

interface PullOptions extends JsonOption {
  wait?: boolean;
}

async function showPull(options: PullOptions, act: (client: Client) => Promise<PullStatus>): Promise<void> {
  const client = await cloneClient();
  const pr = await act(client);
  printData(options, options.wait ? await client.call(routes.awaitPull, {}, pr.id) : pr, pullText);
}

export function prOpen(options: PullOptions & { title: string; hypothesis?: string; draft?: boolean }): Promise<void> {
  const { title, hypothesis, draft = false } = options;
  return showPull(options, async (client) =>
    client.call(routes.openPull, { ...(await sendHead(client)), title, hypothesis, draft }),
  );
}

export function prReady(id: string, options: PullOptions & { receipt?: string }): Promise<void> {
  return showPull(options, (client) => client.call(routes.readyPull, { receipt: options.receipt }, id));
}

export function prShow(id: string, options: PullOptions): Promise<void> {
  return showPull(options, (client) => client.call(routes.showPull, {}, id));
}

export function prClose(id: string, options: JsonOption): Promise<void> {
  return showPull(options, (client) => client.call(routes.closePull, {}, id));
}

export async function prList(options: JsonOption): Promise<void> {
  printData(
    options,
    await (await cloneClient()).call(routes.listPulls, {}),
    (prs) => pullTable(prs) || "There are no pull requests yet.",
  );
}

export async function artifactPut(file: string, options: JsonOption): Promise<void> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new UsageError(`${file} is not a file. To share a folder, pack it with tar first.`);
  if (stats.size > LIMITS.artifact)
    throw new TooLarge(`${file} is over the limit of 64 MiB for an artifact. Share the script that makes it instead.`);
  const response = await (await cloneClient()).send("post", `/artifacts?name=${encodeURIComponent(basename(file))}`, {
    body: createReadStream(file),
  });
  printData(options, routes.StoredArtifact.parse(await json(response)), ({ id }) => id);
}

async function download(path: string, output?: string): Promise<void> {
  const response = await (await cloneClient()).send("get", path);
  if (output) await pipeline(response, createWriteStream(output));
  else await pipeline(response, process.stdout, { end: false });
}

export function artifactGet(id: string, { output }: { output?: string }): Promise<void> {
  return download(`/artifacts/${encodeURIComponent(id)}`, output);
}

export function deliverable(id: string): Promise<void> {
  return download(`/deliverables/${encodeURIComponent(id)}/patch`);
}

export async function checkpoint(): Promise<void> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > LIMITS.reply)
      throw new TooLarge("The checkpoint is over the limit of 1 MiB. Put long output in an artifact.");
    chunks.push(chunk);
  }
  await (await cloneClient()).call(routes.checkpoint, { text: Buffer.concat(chunks).toString() });
  say("The checkpoint is saved.");
}
