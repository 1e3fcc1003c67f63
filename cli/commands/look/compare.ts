import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { comparedRun, differencesOf } from "../../../run/views/report/compare.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { listSome, oneLine } from "../../../text/words.ts";
import { jsonText } from "../../output.ts";
import { readState } from "../../reach.ts";
import { compareHtml, compareText } from "../../show/compare.ts";
import type { DocumentOptions } from "./report.ts";
import { builtAsset, formatAsked, readRun, writeDocument } from "./report.ts";

/** A run by its id, or one of this directory's by its label. */
async function runNamed(name: string): Promise<RunFolder> {
  if (allRuns().some(({ id }) => id === name)) return findRun(name);
  const labelled: RunFolder[] = [];
  for (const folder of runsAround(process.cwd()).map(folderOf))
    if ((await readState(folder)).settings.label?.toLowerCase() === name.toLowerCase()) labelled.push(folder);
  if (labelled.length > 1)
    throw new Refusal(
      `Several runs have the label ${oneLine(name)}. Give one of their ids: ${listSome(labelled.map(({ id }) => id))}`,
    );
  return labelled[0] ?? findRun(name);
}

export async function compare(names: string[], options: DocumentOptions): Promise<void> {
  if (names.length < 2) throw new UsageError("Give two runs or more, by id or label. See: pfc runs");
  const write = new Map([
    ["text", compareText],
    ["txt", compareText],
    ["json", (data) => jsonText(data, 2)],
    ["html", (data) => compareHtml(data, builtAsset)],
  ]).get(formatAsked(options));
  if (!write) throw new UsageError("--format must be text, json or html.");
  const read = await Promise.all(names.map((name) => runNamed(name).then(readRun)));
  const text = write({
    runs: read.map(({ state, data, points }) => comparedRun(state, data, points())),
    differences: differencesOf(read.map(({ state }) => state)),
  });
  writeDocument(options, text);
}
