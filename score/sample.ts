import { listSome, oneLine } from "../text/words.ts";
import { guardedMetrics, guardedNames } from "./guards.ts";
import { errorIn, lastJson, wholeJson } from "./json-result.ts";
import { assignmentsOf, isTakenByPfc, printedMetrics, showNames } from "./metrics.ts";
import { aggregate, aggregateOf, MOST_WORKLOADS, matcherOf } from "./patterns.ts";
import { entriesAt } from "./positions.ts";
import type { Reading, ScoreRules } from "./read.ts";
import { byPlace, linesOf } from "./read.ts";
import type { Columns, Metrics, ScoreFormat, SuiteTool } from "./schemas.ts";
import type { Output } from "./suites/reader.ts";
import { READERS, readSuite, SUITE_SCORE, TIME, toolOf } from "./suites/suite.ts";

// One run's output, read into a score and named metrics.

export interface SampleRules extends ScoreRules {
  guards?: string[];
  suite?: SuiteTool;
}

/** What later runs are held to. */
export interface Expected {
  format?: ScoreFormat;
  names?: Columns["names"];
}

/** `names` are the metrics that the score and the guards go by. */
export type Sample = Reading & { metrics: Map<string, number>; names: string[] };

/**
 * Parses an output. It is split into lines only on demand, since a result file can be hundreds of megabytes of JSON.
 */
function parsedOutput(text: string): Output & { onlyJson: boolean } {
  const whole = wholeJson(text);
  let lines = whole === undefined ? linesOf(text) : undefined;
  return {
    get lines(): string[] {
      lines ??= linesOf(text);
      return lines;
    },
    json: whole ?? lastJson(lines ?? []),
    onlyJson: whole !== undefined,
  };
}

function patternsOf({ primary, guards, suite }: SampleRules): string[] {
  return [aggregateOf(primary)?.pattern ?? [], guardedMetrics(guards), suite ? `*${TIME}` : []].flat();
}

/**
 * The benchmark tool that printed the baseline's output. Undefined if the user's settings or script already choose a
 * score in another way.
 */
export function suiteIn(text: string, rules: SampleRules): SuiteTool | undefined {
  const output = parsedOutput(text);
  const tool = toolOf(output);
  if (!tool || rules.metric) return undefined;
  if (rules.primary) {
    const { metrics, failures } = readSuite(tool, output);
    const wanted = [rules.primary, ...patternsOf(rules)].map(matcherOf);
    return (failures.length > 0 && aggregateOf(rules.primary)) ||
      [...metrics.keys()].some((name) => wanted.some((matches) => matches(name)))
      ? tool
      : undefined;
  }
  const last = output.lines.findLast((line) => line.trim() !== "") ?? "";
  // A script that ends with a score of its own keeps that score.
  const ownScore =
    output.json === undefined &&
    !READERS[tool].lastLine?.test(last) &&
    "score" in byPlace(output.lines, rules, undefined, new Map());
  return ownScore ? undefined : tool;
}

export function withSuite<T extends SampleRules>(rules: T, suite: SuiteTool | undefined): T {
  return suite ? { ...rules, suite, primary: rules.primary ?? SUITE_SCORE } : rules;
}

/** The workloads that an evaluator's output reports as failed. */
export function failuresIn(text: string, { suite }: SampleRules): string | undefined {
  const output = parsedOutput(text);
  const tool = suite ?? toolOf(output);
  return tool && showFailures(readSuite(tool, output).failures);
}

function showFailures(failures: string[]): string | undefined {
  return failures.length > 0
    ? `${failures.length > 1 ? `${failures.length} workloads` : "a workload"} failed: ${listSome(failures)}.`
    : undefined;
}

function namesProblem(
  rules: SampleRules,
  names: string[],
  metrics: Map<string, number>,
  fixed: boolean,
): string | undefined {
  const missing = fixed ? names.filter((name) => !metrics.has(name) && !guardedNames(rules.guards).includes(name)) : [];
  if (missing.length > 0) return `its output lacks ${listSome(missing)}, which the baseline has.`;
  for (const pattern of fixed ? [] : patternsOf(rules)) {
    const amount = names.filter(matcherOf(pattern)).length;
    if (amount > MOST_WORKLOADS)
      return `${pattern} matches ${amount} metrics, and the limit is ${MOST_WORKLOADS}. Have the tool run fewer workloads.`;
  }
  return undefined;
}

function scoreIn(
  output: Output,
  rules: SampleRules,
  { format }: Expected,
  sample: Pick<Sample, "metrics" | "names">,
  rows: number | undefined,
): Reading {
  const { primary } = rules;
  const { metrics, names } = sample;
  if (!primary)
    return byPlace(output.lines, rules, format, new Map([...metrics].filter(([name]) => !isTakenByPfc(name))));
  const combined = aggregateOf(primary);
  const complaint = isTakenByPfc(primary) ? undefined : errorIn([output.json]);
  if (complaint) return { error: `the evaluator's JSON result has an error: ${oneLine(complaint, 500)}.` };
  const score = combined ? aggregate(combined, names, metrics) : metrics.get(primary);
  if (typeof score === "string") return { error: score };
  if (score === undefined)
    return {
      error: `the output has no metric ${oneLine(primary)}, which primary names. It has: ${showNames(metrics.keys())}.`,
    };
  const printed = isTakenByPfc(primary) ? 0 : (rows ?? timesNamed(output.lines, combined?.pattern ?? primary));
  return { score, format: { label: "", unit: "", line: `${primary} ${score}` }, printed };
}

/** How often the output gives a named score. The points of a curve do not count, since a change may well take more steps. */
function timesNamed(lines: string[], name: string): number {
  const [matches, key] = [matcherOf(name), `${JSON.stringify(name.split(".")[0])}:`];
  const single = lines.map(assignmentsOf).filter((pairs) => !pairs.some(([one]) => one === "step"));
  return single.flat().filter(([one]) => matches(one)).length + lines.filter((line) => line.includes(key)).length;
}

/** Reads the score from an evaluator's output, or says why that would be a guess. `timings` are pfc's own. */
export function readSample(text: string, rules: SampleRules, expected: Expected = {}, timings: Metrics = {}): Sample {
  const output = parsedOutput(text);
  const judged = [rules.primary ?? "", ...guardedNames(rules.guards)];
  const suite = rules.suite && readSuite(rules.suite, output, expected.names);
  // A suite's JSON is also read by position only if the policy names something in that way.
  const byPosition = !suite || judged.some((name) => /^\w+\.\d+\./.test(name));
  const printed = printedMetrics(output.onlyJson ? [] : output.lines, byPosition ? output.json : undefined);
  const metrics = new Map([...printed, ...(suite?.metrics ?? []), ...Object.entries(timings)]);
  const matchers = patternsOf(rules).map(matcherOf);
  const names = expected.names ?? [...metrics.keys()].filter((name) => matchers.some((matches) => matches(name)));
  const entries = entriesAt(output.json, judged, expected.format?.entries);
  const error =
    showFailures(suite?.failures ?? []) ??
    (typeof entries === "string" ? entries : namesProblem(rules, names, metrics, expected.names !== undefined));
  const reading = error ? { error } : scoreIn(output, rules, expected, { metrics, names }, suite?.rows);
  const placed = "format" in reading && typeof entries === "object" ? { format: { ...reading.format, entries } } : {};
  return { ...reading, ...placed, metrics, names };
}
