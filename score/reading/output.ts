import type { Output } from "../suites/reader.ts";
import { jsonDocuments, lastJson, wholeJson } from "./json-result.ts";
import { linesOf, type ScoreRules } from "./read.ts";

export interface ParsedOutput extends Output {
  /** The JSON that ends the output, if any does. */
  json: unknown;
  /** The output's lines, even if it is nothing but JSON. */
  allLines(): string[];
}

/** Yarn 1 ends with "Done in 2.52s.", which is no part of what the script printed. */
function withoutYarn(lines: string[]): string[] {
  const ran = lines.some((line) => line.startsWith("yarn run v1."));
  return ran ? lines.filter((line) => !/^\W*Done in [\d.]+s\.$/.test(line)) : lines;
}

/**
 * Parses an output. If it is nothing but JSON, `lines` is empty, since a result file can be hundreds of megabytes, and few
 * readings need it split.
 */
export function parsedOutput(text: string, { strict = false, metric }: ScoreRules, stderr = ""): ParsedOutput {
  const whole = wholeJson(text);
  if (whole !== undefined)
    return { lines: [], json: whole, documents: [whole], allLines: () => linesOf(text), stderr, strict };
  const lines = strict && !metric ? withoutYarn(linesOf(text)) : linesOf(text);
  const json = lastJson(lines);
  const all = strict ? jsonDocuments(lines) : [];
  return { lines, json, documents: all.length > 0 ? all : [json], allLines: () => lines, stderr, strict };
}
