import { json, text } from "node:stream/consumers";
import type { Client } from "../../../api/client.ts";
import type { RunFolder } from "../../../run/store/folder.ts";
import { UsageError } from "../../../text/errors.ts";
import { jsonText, print, printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { clientFromEnv } from "../../server-address.ts";

interface HistoryOptions extends RunOption {
  lane?: string;
  outcome?: string;
  file?: string;
  limit?: string;
  show?: string;
  best?: string | true;
}

/**
 * The server to ask or, for a run that is not live, its folder. The code for folders is loaded only then, to keep a
 * lane's search quick.
 */
async function sourceOf(options: RunOption): Promise<{ client: Client } | { client?: undefined; folder: RunFolder }> {
  const named = options.run === undefined ? clientFromEnv() : undefined;
  if (named) return { client: named };
  const { reach, remoteClient } = await import("../../reach.ts");
  const client = await remoteClient(options);
  return client ? { client } : reach(options);
}

export async function history(words: string[], options: HistoryOptions): Promise<void> {
  const { show, best, lane, outcome, file, limit } = options;
  if ([show, best, words[0] ?? lane ?? outcome ?? file ?? limit].filter((one) => one !== undefined).length > 1)
    throw new UsageError("--show and --best each stand alone. Give words and filters without them.");
  const given = { words: words.join(" "), lane, outcome, file, limit, show, best: best === true ? "" : best };
  const question = Object.entries(given).filter((pair): pair is [string, string] => pair[1] !== undefined);
  const source = await sourceOf(options);
  if (source.client) {
    const response = await source.client.send(
      "get",
      `/history?${new URLSearchParams([...question, ["format", options.json ? "json" : "text"]])}`,
    );
    return print(options.json ? jsonText(await json(response), 2) : await text(response));
  }
  const found = await (await import("./stored-history.ts")).askStored(source.folder, Object.fromEntries(question));
  printData(options, found.data, () => found.text);
}
