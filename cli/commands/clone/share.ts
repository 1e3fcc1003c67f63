import { createReadStream, createWriteStream, statSync } from "node:fs";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import * as routes from "../../../api/lane-routes.ts";
import { foundText } from "../../../run/history/text.ts";
import { LIMITS } from "../../../settings/limits.ts";
import { TooLarge, UsageError } from "../../../text/errors.ts";
import { listSome, table } from "../../../text/words.ts";
import { cloneClient } from "../../clone-client.ts";
import { type JsonOption, printData, say } from "../../output.ts";
import { sendWork, showWork } from "../../send-commit.ts";

// What a lane passes to others, and takes from them, outside Git.

export async function artifactPut(file: string, options: JsonOption & { about?: string }): Promise<void> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new UsageError(`${file} is not a file. To share a folder, pack it with tar first.`);
  if (stats.size > LIMITS.artifact)
    throw new TooLarge(`${file} is over the limit of 64 MiB for an artifact. Share the script that makes it instead.`);
  const words = new URLSearchParams({
    name: basename(file),
    ...(options.about && { about: options.about.slice(0, 1000) }),
  });
  const response = await (await cloneClient()).send("post", `/artifacts?${words}`, {
    body: createReadStream(file),
  });
  printData(options, routes.StoredArtifact.parse(await json(response)), ({ id }) => id);
}

export async function artifactList(options: JsonOption): Promise<void> {
  printData(
    options,
    await (await cloneClient()).call(routes.listArtifacts, {}),
    (all) => table(all.map(({ id, lane, name, about }) => [id, lane, name, about ?? ""])) || "Nothing has been shared.",
  );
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
  const client = await cloneClient();
  const { others, nearest } = await client.call(routes.checkpoint, { text: Buffer.concat(chunks).toString() });
  say("The checkpoint is saved.");
  const rows = others.map(({ lane, idea, files }) => [
    lane,
    idea,
    files.length > 0 ? `[changed: ${listSome(files)}]` : "",
  ]);
  if (rows.length > 0) say(`What the other lanes last said, and their unmerged changes:\n${table(rows, "  ")}`);
  // The checkpoint stands even where Git does not work, as in a workspace that is a plain folder.
  await sendWork(client)
    .then((work) => showWork(client, work))
    .catch(() => {});
  if (nearest.length > 0) say(`The nearest entries of the history:\n${foundText({ entries: nearest, more: false })}`);
}
