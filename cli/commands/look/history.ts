import { json } from "node:stream/consumers";
import type { Client } from "../../../api/client.ts";
import type { Question } from "../../../run/history/schema.ts";
import { Best, Found, Shown } from "../../../run/history/schema.ts";
import { UsageError } from "../../../text/errors.ts";
import { printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { clientFromEnv } from "../../server-address.ts";
import { bestText, foundText, shownText } from "../../show/history-text.ts";

interface HistoryOptions extends RunOption, Omit<Question, "words" | "limit"> {
  limit?: string;
  show?: string;
  best?: string | true;
}

/** The three questions, as a server or a run's folder answers them. */
export interface HistoryReader {
  search(question: Question): Found | Promise<Found>;
  show(id: string): Promise<Shown>;
  best(metric?: string): Best | Promise<Best>;
}

function fromServer(client: Client): HistoryReader {
  const get = async (path: string, query: object): Promise<unknown> => {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    return json(await client.send("get", `/history${path}?${new URLSearchParams(given)}`));
  };
  return {
    search: async (question) => Found.parse(await get("", question)),
    show: async (id) => Shown.parse(await get("/entry", { id })),
    best: async (metric) => Best.parse(await get("/best", { metric })),
  };
}

async function readerFor(options: RunOption): Promise<HistoryReader> {
  const named = options.run === undefined ? clientFromEnv() : undefined;
  if (named) return fromServer(named);
  const { liveClient, remoteClient } = await import("../../reach.ts");
  const remote = await remoteClient(options);
  if (remote) return fromServer(remote);
  const folder = (await import("../../../run/store/folder.ts")).findRun(options.run);
  const live = liveClient(folder);
  return live ? fromServer(live) : (await import("./stored-history.ts")).storedHistory(folder);
}

export async function history(words: string[], options: HistoryOptions): Promise<void> {
  const { show: id, best: metric, lane, outcome, file, limit } = options;
  if ([id, metric, words[0] ?? lane ?? outcome ?? file ?? limit].filter((one) => one !== undefined).length > 1)
    throw new UsageError("--show and --best each stand alone. Give words and filters without them.");
  const reader = await readerFor(options);
  if (id !== undefined) return printData(options, await reader.show(id), shownText);
  if (metric) return printData(options, await reader.best(metric === true ? undefined : metric), bestText);
  const question = {
    words: words.join(" "),
    lane,
    outcome,
    file,
    limit: limit === undefined ? undefined : Number(limit),
  };
  printData(options, await reader.search(question), foundText);
}
