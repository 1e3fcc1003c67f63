import { jsonDocuments, lastJson, wholeJson } from "./json-result.ts";
import { linesOf, type ScoreRules } from "./read.ts";
import type { Output } from "./suites/reader.ts";

export interface ParsedOutput extends Output {
  /** The JSON that ends the output, if any does. */
  json: unknown;
  onlyJson: boolean;
}

/** Yarn 1 ends with "Done in 2.52s.", which is no part of what the script printed. */
function withoutYarn(lines: string[]): string[] {
  const ran = lines.some((line) => line.startsWith("yarn run v1."));
  return ran ? lines.filter((line) => !/^\W*Done in [\d.]+s\.$/.test(line)) : lines;
}

/** Parses an output. It is split into lines only on demand, since a result file can be hundreds of megabytes of JSON. */
export function parsedOutput(text: string, { strict = false, metric }: ScoreRules, stderr = ""): ParsedOutput {
  const whole = wholeJson(text);
  const onlyJson = whole !== undefined;
  let lines = onlyJson ? undefined : strict && !metric ? withoutYarn(linesOf(text)) : linesOf(text);
  const json = whole ?? lastJson(lines ?? []);
  let documents = strict && !onlyJson ? undefined : [json];
  return {
    get lines(): string[] {
      lines ??= linesOf(text);
      return lines;
    },
    get documents(): unknown[] {
      if (documents) return documents;
      const all = jsonDocuments(lines ?? []);
      documents = all.length > 0 ? all : [json];
      return documents;
    },
    json,
    onlyJson,
    stderr,
    strict,
  };
}
