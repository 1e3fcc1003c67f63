import { count, listSome, oneLine, printable } from "../../text/words.ts";
import { guardedMetrics } from "../guards/guards.ts";
import { assignmentsOf, metricLines, showNames } from "../metrics.ts";
import { matcherOf } from "../patterns.ts";
import type { ScoreFormat } from "./format.ts";
import { reportedError, wholeJson } from "./json-result.ts";
import { labelledIn } from "./labelled.ts";
import { type Comma, KNOWN_UNIT, NUMBER, normal, quote, toNumber } from "./numbers.ts";
import { isComplaint } from "./reports.ts";

export interface ScoreRules {
  metric?: string;
  primary?: string;
  comma?: Comma;
  guards?: string[];
  tiebreak?: string;
  /** Absent in a run that an earlier pfc started, which goes on reading its outputs as it did. */
  strict?: boolean;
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
const NOT_FINITE = /(?<![\p{L}\d_])(nan|inf|infinity)(?![\p{L}\d_])|∞/iu;
const USE_METRIC = "Set --metric to a regular expression whose first group is the score.";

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

function labelKey(label: string): string {
  return normal(label).toLowerCase();
}

function formatOf({ text, before, after }: Found, rules: ScoreRules): ScoreFormat {
  const line = oneLine(before + text + after);
  const label = rules.strict ? oneLine(before.replace(/[\s:=]+$/, "")) : rules.metric ? "" : labelKey(before);
  if (!rules.metric) return { label, unit: normal(after), line };
  // With `metric`, the text after the number counts only if it is a unit.
  const word = /^\s*([\p{L}%/]+)/u.exec(after)?.[1] ?? "";
  return { label, unit: KNOWN_UNIT.test(word) ? normal(word) : "", line };
}

export function linesOf(stdout: string): string[] {
  return printable(stdout.replace(/\r\n?/g, "\n")).replaceAll("\ufeff", "").split("\n");
}

/** The formats of the lines near the end that have one number. */
function formatsIn(lines: string[], rules: ScoreRules): ScoreFormat[] {
  return lines.slice(-LINES_COMPARED).flatMap((line) => {
    const found = onLastLine([line]);
    return typeof found === "string" ? [] : [formatOf(found, rules)];
  });
}

function timesPrinted(lines: string[], rules: ScoreRules, { label, unit }: ScoreFormat): number {
  if (rules.metric) return [...lines.join("\n").matchAll(new RegExp(rules.metric, "gm"))].length;
  return formatsIn(lines, rules).filter((one) => labelKey(one.label) === labelKey(label) && one.unit === unit).length;
}

function choose(results: string, names: Iterable<string>): string {
  return `the output has ${results}. Choose the score with --primary: ${showNames(names)}.`;
}

/** Why the one number on the last line may well not be the score. */
function doubtAbout(
  { before, after }: Found,
  format: ScoreFormat,
  lines: string[],
  rules: ScoreRules,
): string | undefined {
  const { line, label, unit } = format;
  if (!label && !unit) return undefined;
  // As in "[100.00%] suite.time_b", or the " 1#" that ends lz4's benchmark.
  if (/^\s*\[\s*$/.test(before) ? /^%?\]./.test(after) : !label && /^([#|]|[):] )/.test(after))
    return `the number on the last line, ${quote(line)}, counts progress and is no result. ${USE_METRIC}`;
  if (isComplaint(line)) return `the last line, ${quote(line)}, reports a failure. ${USE_METRIC}`;
  // A script that ends with JSON or a METRIC line has said that the other lines are only its log.
  if (wholeJson(line) !== undefined) return undefined;
  const named = new Set(metricLines(lines).flatMap(([name]) => (name === "step" ? [] : [name])));
  const declared = assignmentsOf(line).length > 0;
  if (!declared) for (const name of labelledIn(lines, rules.comma).keys()) named.add(name);
  const isOwn = (name: string): boolean => labelKey(name) === labelKey(label.replace(/^METRIC\s+/i, ""));
  // A metric that a guard or the tiebreak names has its purpose, and is not meant as the score.
  const held = [...guardedMetrics(rules.guards), rules.tiebreak ?? ""].map(matcherOf);
  if (![...named].every((name) => isOwn(name) || held.some((matches) => matches(name))))
    return [...named].some(isOwn)
      ? choose(count(named.size, "labelled result"), named)
      : `${choose(`labelled results above its last line, ${quote(line)}`, named)} Or set --metric.`;
  // A tool with no reader prints a line for each benchmark, all in one unit.
  const alike = declared || !unit ? [] : formatsIn(lines, rules).filter((one) => one.unit === unit);
  const labels = new Map(alike.map((one) => [labelKey(one.label), one.line]));
  return labels.size > 1
    ? `the output has ${count(labels.size, "result")}: ${listSome([...labels.values()].map(quote))}. ${USE_METRIC}`
    : undefined;
}

function differenceOf(format: ScoreFormat, baseline: ScoreFormat, { metric }: ScoreRules): string | undefined {
  // With `metric`, the expression itself fixes the label.
  const relabelled = !metric && labelKey(format.label) !== labelKey(baseline.label);
  return relabelled || format.unit !== baseline.unit
    ? `the ${relabelled ? "label" : "unit"} differs from the baseline's: ${quote(format.line)} against ${quote(baseline.line)}.`
    : undefined;
}

/** The score on the last line, or the one that `metric` finds. `named` are the output's named metrics, for a hint. */
export function byPlace(
  lines: string[],
  rules: ScoreRules,
  { format: baseline, usual }: { format?: ScoreFormat; usual?: ScoreFormat },
  named: Map<string, number>,
): Reading {
  if (lines.every((line) => line.trim() === "")) return { error: "the evaluator printed nothing on stdout." };
  const found = rules.metric ? byMetric(lines, rules.metric) : onLastLine(lines);
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const complaint = reportedError(lines, typeof found === "string" ? [last] : [found.line ?? last, last]);
  if (complaint) return { error: `the evaluator's JSON result has an error: ${oneLine(complaint, 500)}.` };
  if (typeof found === "string" && !rules.metric && named.size > 0)
    return { error: choose(count(named.size, "named number"), named.keys()) };
  if (typeof found === "string") return { error: found };
  const score = toNumber(found.text, rules.comma);
  if (typeof score === "string") return { error: score };
  const format = formatOf(found, rules);
  // Once the baseline has shown which line is the score, there is nothing left to guess.
  const known = rules.metric || (usual && !differenceOf(format, usual, rules));
  const error = baseline
    ? differenceOf(format, baseline, rules)
    : rules.strict && !known && doubtAbout(found, format, lines, rules);
  return error ? { error } : { score, format, printed: timesPrinted(lines, rules, format) };
}
