import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import * as routes from "../../api/owner-routes.ts";
import { Refusal } from "../../platform/errors.ts";
import { oneLine, short } from "../../platform/text.ts";
import { showScore } from "../../receipts/gain.ts";
import { isLocked } from "../../run/lock.ts";
import { cloneGit } from "../clone-client.ts";
import { printData } from "../output.ts";
import { asOwner, type RunOption, reach } from "../reach.ts";
import { sendToServer } from "../send-commit.ts";

function confirm(options: RunOption, answer: { message: string }): void {
  printData(options, answer, ({ message }) => message);
}

export async function stop(options: RunOption & { now?: boolean; wait?: boolean }): Promise<void> {
  const { client, folder } = reach(options);
  if (!client) return confirm(options, { message: `Run ${folder.id} is not running.` });
  // This stream has nothing to send, and ends when the server does.
  const presence = await client.send("get", `/events?after=${Number.MAX_SAFE_INTEGER}`);
  const gone = finished(presence.resume()).catch(() => {});
  const { message, waiting } = await client.call(routes.stop, { now: options.now });
  if (waiting && !options.wait) return confirm(options, { message });
  await gone;
  while (folder && isLocked(folder.lock) && folder.readAddress()?.url === client.url) await delay(20);
  confirm(options, { message: "The run has ended. For its result: pfc report" });
}

export async function steer(words: string[], options: RunOption & { lane?: string }): Promise<void> {
  confirm(
    options,
    await asOwner(options, (client) => client.call(routes.steer, { lane: options.lane, text: words.join(" ") })),
  );
}

export async function review(lanes: string[], options: RunOption): Promise<void> {
  confirm(options, await asOwner(options, (client) => client.call(routes.review, { lanes })));
}

export async function release(lane: string, options: RunOption): Promise<void> {
  confirm(options, await asOwner(options, (client) => client.call(routes.release, {}, lane)));
}

export async function adopt(ref: string, options: RunOption): Promise<void> {
  const git = cloneGit();
  const commit = await git.resolve(`${ref}^{commit}`);
  if (!commit)
    throw new Refusal(
      `${oneLine(ref)} is no commit of the repository in this directory. Give a branch, a tag or a commit id.`,
    );
  const adopted = await asOwner(options, async (client) => {
    await sendToServer(client, git, commit);
    return client.call(routes.adopt, { commit });
  });
  printData(
    options,
    adopted,
    ({ score }) => `Main now has the files of ${short(commit)}, marked as adopted. It scores ${showScore(score)}.`,
  );
}
