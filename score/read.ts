import { count, oneLine, printable } from "../text/words.ts";
import { reportedError } from "./json-result.ts";
import { showNames } from "./metrics.ts";
import type { ScoreFormat } from "./schemas.ts";

export interface ScoreRules {
  metric?: string;
  primary?: string;
  comma?: "thousands" | "decimal";
}

/** `printed` is how often the output gave a score. A change in that may be a second, false one. */
export type Reading = { score: number; format: ScoreFormat; printed: number } | { error: string };

interface Found {
  text: string;
  before: string;
  after: string;
  /** The index of its line, when that need not be the last. */
  line?: number;
}

const LONGEST_LINE = 4096;
const LINES_COMPARED = 1000;
// Digits that continue a word, as in p99, top-1 or v1.2, are part of a name.
const NUMBER = /(?<![\p{L}\d_]|[\p{L}\d][.,]|\p{L}-)[-+−]?(?:\d(?:[\d.,]*\d)?|\.\d+)(?:e[-+−]?\d+)?/giu;
const NOT_FINITE = /(?<![\p{L}\d_])(nan|inf|infinity)(?![\p{L}\d_])|∞/iu;
const KNOWN_UNIT = /^([nuµμm]?s|secs?|seconds?|m|mins?|minutes?|h|hours?|[kmgt]i?b?|b|bytes?|%)(\/\p{L}+)?$/iu;
const USE_METRIC = "Set --metric to a regular expression whose first group is the score.";

function quote(line: string): string {
  return `"${oneLine(line)}"`;
}

function onLastLine(lines: string[]): Found | string {
  const line = lines.findLast((candidate) => candidate.trim() !== "")?.trim() ?? "";
  if (line.length > LONGEST_LINE) return `the last line is over ${LONGEST_LINE} characters long. ${USE_METRIC}`;
  const [first, ...others] = [...line.matchAll(NUMBER)];
  if (!first || NOT_FINITE.test(line)) {
    return `there is no finite number on the last line, ${quote(line)}. Print the score last, or set --metric.`;
  }
  if (others.length > 0)
    return `there are ${others.length + 1} numbers on the last line, ${quote(line)}. ${USE_METRIC}`;
  const after = line.slice(first.index + first[0].length);
  if (/^[\p{L}_']*[.,]?\d/u.test(after))
    return `${quote(line)} is not one plain number. Print it as one, in a single unit.`;
  return { text: first[0], before: line.slice(0, first.index), after };
}

function byMetric(lines: string[], metric: string): Found | string {
  const output = lines.join("\n");
  let last: RegExpExecArray | undefined;
  for (const match of output.matchAll(new RegExp(metric, "dgm"))) last = match;
  const span = last?.indices?.[1];
  if (!span) return `the metric /${metric}/ matches nothing on stdout.`;
  const text = output.slice(...span);
  const before =
    output
      .slice(Math.max(0, span[0] - 200), span[0])
      .split("\n")
      .at(-1) ?? "";
  const after = output.slice(span[1], span[1] + 200).split("\n")[0] ?? "";
  const cutLeft = /^[\d.]/.test(text) && /(\d[.,]?|(^|[\s:=(])[-−.])$/.test(before);
  const cutRight = /\d$/.test(text) && /^([.,_]?\d|e[-+]?\d)/i.test(after);
  if (cutLeft || cutRight) {
    return `the metric takes only ${quote(text)} of the number in ${quote(before + text + after)}. Widen its group, as in ([-\\d.,e]+).`;
  }
  return {
    text: text.trim().replace(/[.,]$/, ""),
    before,
    after,
    line: output.slice(0, span[0]).split("\n").length - 1,
  };
}

function toNumber(written: string, comma: ScoreRules["comma"]): number | string {
  let text = written.replaceAll("−", "-");
  if (text.includes(",") && !comma) {
    return `the comma in ${quote(written)} is ambiguous. Set comma to thousands or decimal (-p comma=thousands).`;
  }
  if (comma === "thousands" && /^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/.test(text))
    text = text.replaceAll(",", "");
  if (comma === "decimal") {
    if (/^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(text))
      return `the point in ${quote(written)} is ambiguous when comma is decimal.`;
    if (/^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(text)) text = text.replaceAll(".", "");
    text = text.replace(",", ".");
  }
  const value = /^[-+]?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (Number.isFinite(value)) return value + 0;
  return `${quote(written)} is no finite number${comma ? ` when comma is ${comma}` : ""}.`;
}

/** Spacing, and the plural in "1 error" against "2 errors", change no meaning. */
function normal(text: string): string {
  return text.replace(/(?<=\p{L}{3})s\b/gu, "").replace(/\s+/g, "");
}

function formatOf({ text, before, after }: Found, rules: ScoreRules): ScoreFormat {
  const line = oneLine(before + text + after);
  if (!rules.metric) return { label: normal(before).toLowerCase(), unit: normal(after), line };
  // With `metric`, the expression itself fixes the label, and the text after the number counts only if it is a unit.
  const word = /^\s*([\p{L}%/]+)/u.exec(after)?.[1] ?? "";
  return { label: "", unit: KNOWN_UNIT.test(word) ? normal(word) : "", line };
}

export function linesOf(stdout: string): string[] {
  return printable(stdout.replace(/\r\n?/g, "\n")).replaceAll("\ufeff", "").split("\n");
}

function timesPrinted(lines: string[], rules: ScoreRules, { label, unit }: ScoreFormat): number {
  if (rules.metric) return [...lines.join("\n").matchAll(new RegExp(rules.metric, "gm"))].length;
  return lines.slice(-LINES_COMPARED).filter((line) => {
    const found = onLastLine([line]);
    const format = typeof found === "string" ? undefined : formatOf(found, rules);
    return format?.label === label && format.unit === unit;
  }).length;
}

/** The score on the last line, or the one that `metric` finds. `named` are the output's named metrics, for a hint. */
export function byPlace(
  lines: string[],
  rules: ScoreRules,
  baseline: ScoreFormat | undefined,
  named: Map<string, number>,
): Reading {
  if (lines.every((line) => line.trim() === "")) return { error: "the evaluator printed nothing on stdout." };
  const found = rules.metric ? byMetric(lines, rules.metric) : onLastLine(lines);
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const complaint = reportedError(lines, typeof found === "string" ? [last] : [found.line ?? last, last]);
  if (complaint) return { error: `the evaluator's JSON result has an error: ${oneLine(complaint, 500)}.` };
  if (typeof found === "string" && !rules.metric && named.size > 0)
    return {
      error: `the output has ${count(named.size, "named number")}. Choose the score with --primary: ${showNames(named.keys())}.`,
    };
  if (typeof found === "string") return { error: found };
  const score = toNumber(found.text, rules.comma);
  if (typeof score === "string") return { error: score };
  const format = formatOf(found, rules);
  const differs = (["label", "unit"] as const).find((part) => baseline && baseline[part] !== format[part]);
  if (baseline && differs) {
    return {
      error: `the ${differs} differs from the baseline's: ${quote(format.line)} against ${quote(baseline.line)}.`,
    };
  }
  return { score, format, printed: timesPrinted(lines, rules, format) };
}
