import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import * as routes from "../../../api/owner-routes.ts";
import { isLocked } from "../../../platform/lock.ts";
import { UsageError } from "../../../text/errors.ts";
import { printData } from "../../output.ts";
import { asOwner, type RunOption, reach } from "../../reach.ts";
import { ruleTable } from "../../show/status-text.ts";
import { statusFor } from "../look/look.ts";

function confirm(options: RunOption, answer: { message: string }): void {
  printData(options, answer, ({ message }) => message);
}

export async function stop(options: RunOption & { now?: boolean; wait?: boolean }): Promise<void> {
  const { client, folder } = reach(options);
  if (!client) return confirm(options, { message: `Run ${folder.id} is not running.` });
  // This stream never sends an event. It is opened only to learn when the server ends.
  const presence = await client.send("get", `/events?after=${Number.MAX_SAFE_INTEGER}`);
  const gone = finished(presence.resume()).catch(() => {});
  const { message, waiting } = await client.call(routes.stop, { now: options.now });
  if (waiting && !options.wait) return confirm(options, { message });
  await gone;
  while (folder && isLocked(folder.lock) && folder.readAddress()?.url === client.url) await delay(20);
  confirm(options, { message: "The run has ended. For its result: pfc report" });
}

interface SteerOptions extends RunOption {
  lane?: string;
  once?: boolean;
  list?: boolean;
  drop?: string;
}

export async function steer(words: string[], options: SteerOptions): Promise<void> {
  const { lane, once, list, drop } = options;
  if ([words.length > 0, list, drop !== undefined].filter(Boolean).length !== 1)
    throw new UsageError('Give a rule, as in pfc steer "no caching", or else --list or --drop ID.');
  if (list)
    return printData(
      options,
      (await statusFor(options)).rules,
      (rules) => ruleTable(rules) || "There are no standing rules.",
    );
  const answer = await asOwner(options, (client) =>
    drop === undefined
      ? client.call(routes.steer, { lane, once, text: words.join(" ") })
      : client.call(routes.dropRule, {}, drop),
  );
  confirm(options, answer);
}

export async function review(lanes: string[], options: RunOption): Promise<void> {
  confirm(options, await asOwner(options, (client) => client.call(routes.review, { lanes })));
}

export async function release(lane: string, options: RunOption): Promise<void> {
  confirm(options, await asOwner(options, (client) => client.call(routes.release, {}, lane)));
}
