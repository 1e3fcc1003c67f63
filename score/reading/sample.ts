import { listSome, oneLine } from "../../text/words.ts";
import { wordsOf } from "../direction.ts";
import { guardedMetrics, guardedNames } from "../guards/guards.ts";
import { assignmentsOf, isTakenByPfc, printedMetrics, showNames } from "../metrics.ts";
import { aggregate, aggregateOf, MOST_WORKLOADS, matcherOf } from "../patterns.ts";
import type { Columns, Goal, Metrics } from "../schemas.ts";
import { endingOf, READERS, readSuite, suiteScore, toolOf } from "../suites/suite.ts";
import type { SuiteTool } from "../suites/tools.ts";
import type { ScoreFormat } from "./format.ts";
import { errorIn } from "./json-result.ts";
import { type Labelled, labelledIn } from "./labelled.ts";
import { quote } from "./numbers.ts";
import { type ParsedOutput, parsedOutput } from "./output.ts";
import { entriesAt } from "./positions.ts";
import { byPlace, linesOf, type Reading, type ScoreRules } from "./read.ts";
import { newReports, type Report, reportsIn, totalsOf } from "./reports.ts";

// One run's output, read into a score and named metrics.

export interface SampleRules extends ScoreRules {
  goal?: Goal;
  suite?: SuiteTool;
}

/** What later runs are held to. */
export interface Expected {
  format?: ScoreFormat;
  /** For a holdout, which has no format to keep: the evaluator's. A last line with its label is no guess. */
  usual?: ScoreFormat;
  names?: Columns["names"];
}

/** `names` are the metrics that the score and the guards go by. */
export type Sample = Reading & { metrics: Map<string, number>; names: string[] };

/** What the command printed beside the text that has its score. `stdout` is given if that text is a result file. */
export interface Streams {
  stdout?: string;
  stderr?: string;
}

/** What a runner says about the whole command, as in `Elapsed: 3 s` or `exit code: 0`. */
const CLOSING_LABEL =
  /^(done|finished|completed|elapsed|took|duration|real|user|sys|wall|exit|(total |run ?)?time|seconds)(\b|_)/i;

function patternsOf({ primary, guards, suite }: SampleRules): string[] {
  return [aggregateOf(primary)?.pattern ?? [], guardedMetrics(guards), suite ? `*${endingOf(suite)}` : []].flat();
}

/**
 * The benchmark tool that printed the baseline's output. Undefined if the user's settings or script already choose a
 * score in another way.
 */
export function suiteIn(text: string, rules: SampleRules): SuiteTool | undefined {
  const output = parsedOutput(text, rules);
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
  return endsWithOwnScore(output, tool, rules) ? undefined : tool;
}

/** Whether a script has printed a score of its own after the suite. It keeps that score. */
function endsWithOwnScore({ lines, json }: ParsedOutput, tool: SuiteTool, rules: SampleRules): boolean {
  const last = lines.findLast((line) => line.trim() !== "") ?? "";
  if (READERS[tool].lastLine?.test(last)) return false;
  const reading = byPlace([last], rules, {}, new Map());
  if (!("score" in reading) || (json !== undefined && !rules.strict)) return false;
  const [label] = labelledIn([last], rules.comma).keys();
  const bare = reading.format.label === "";
  const own = bare || json !== undefined || assignmentsOf(last).length > 0 || (label && !CLOSING_LABEL.test(label));
  return !rules.strict || Boolean(own);
}

export function withSuite<T extends SampleRules>(rules: T, suite: SuiteTool | undefined): T {
  return suite ? { ...rules, suite, primary: rules.primary ?? suiteScore(suite) } : rules;
}

/** The workloads that an evaluator's output reports as failed. */
export function failuresIn(text: string, rules: SampleRules): string | undefined {
  const output = parsedOutput(text, rules);
  const tool = rules.suite ?? toolOf(output);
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

/** All that was read from one output, before its score is chosen. */
interface Read extends Pick<Sample, "metrics" | "names"> {
  output: ParsedOutput;
  labelled: Map<string, Labelled>;
  /** How many results a suite printed. */
  rows: number | undefined;
}

function byName(primary: string, { strict }: SampleRules, { output, metrics, names, labelled, rows }: Read): Reading {
  const combined = aggregateOf(primary);
  const complaint = isTakenByPfc(primary) ? undefined : errorIn([output.json]);
  if (complaint) return { error: `the evaluator's JSON result has an error: ${oneLine(complaint, 500)}.` };
  const score = combined ? aggregate(combined, names, metrics) : metrics.get(primary);
  if (typeof score === "string") return { error: score };
  const own = labelled.get(primary);
  if (score === undefined) {
    const error = own
      ? `primary names the line ${quote(own.line)}, but ${own.value}`
      : `the output has no metric ${oneLine(primary)}, which primary names. It has: ${showNames(metrics.keys())}.`;
    return { error };
  }
  const printed = isTakenByPfc(primary)
    ? 0
    : (rows ?? own?.times ?? timesNamed(output.allLines(), combined?.pattern ?? primary));
  const isDeclared = (line: string): boolean =>
    assignmentsOf(line).some(([name, value]) => name === primary && value === score);
  const line = own?.line ?? (strict ? output.lines.findLast(isDeclared) : undefined);
  const format = {
    label: strict ? primary : "",
    unit: own?.unit ?? "",
    line: line ? oneLine(line) : `${primary} ${score}`,
  };
  return { score, format, printed };
}

/** How often the output gives a named score. The points of a curve do not count, since a change may well take more steps. */
function timesNamed(lines: string[], name: string): number {
  const [matches, key] = [matcherOf(name), `${JSON.stringify(name.split(".")[0])}:`];
  const single = lines.map(assignmentsOf).filter((pairs) => !pairs.some(([one]) => one === "step"));
  return single.flat().filter(([one]) => matches(one)).length + lines.filter((line) => line.includes(key)).length;
}

function scoreIn(read: Read, rules: SampleRules, expected: Expected): Reading {
  const { primary, suite, goal, strict } = rules;
  if (strict && suite && goal === "max" && primary === suiteScore(suite))
    return { error: `the score of ${READERS[suite].title} is ${primary}, where lower is better. Set goal to min.` };
  if (primary) return byName(primary, rules, read);
  const named = new Map([...read.metrics].filter(([name]) => !isTakenByPfc(name)));
  return byPlace(read.output.allLines(), rules, expected, named);
}

/** Whether the policy names a metric, by itself or in a pattern. */
function judgedBy(rules: SampleRules): (name: string) => boolean {
  const matchers = [rules.primary ?? [], rules.tiebreak ?? [], patternsOf(rules)].flat().map(matcherOf);
  return (name) => matchers.some((matches) => matches(name));
}

/**
 * The labelled lines that are metrics. A METRIC line or a key of the JSON wins over a label of the same name. Where a suite
 * or pfc's clock gives the score, such lines are the program's own talk, and count only if the policy names them.
 */
function labelledMetrics(
  output: ParsedOutput,
  rules: SampleRules,
  declared: Map<string, number>,
): Map<string, Labelled> {
  if (!rules.strict) return new Map();
  const counts = rules.suite || isTakenByPfc(rules.primary) ? judgedBy(rules) : (): boolean => true;
  return new Map([...labelledIn(output.lines, rules.comma)].filter(([name]) => counts(name) && !declared.has(name)));
}

/** Holds a sound reading to the baseline's units and reports, and notes its own for later runs. */
function heldTo(
  baseline: ScoreFormat | undefined,
  reading: Reading,
  { output, labelled }: Read,
  rules: SampleRules,
  { stdout = "" }: Streams,
): Reading {
  if ("error" in reading || !rules.strict) return reading;
  const judged = judgedBy(rules);
  const held = [...labelled].filter(([name, { value }]) => judged(name) && typeof value === "number");
  const [name = "", changed] = held.find(([one, { unit }]) => (baseline?.units?.[one] ?? unit) !== unit) ?? [];
  if (changed)
    return {
      error: `the unit differs from the baseline's: ${quote(changed.line)} against ${baseline?.units?.[name] || "none"}.`,
    };

  // The score may itself count errors. A program that pfc times is compared with the baseline's output as a whole.
  const lines = [...output.lines, ...linesOf(stdout)];
  const isScore = ({ counted, kind, amount }: Report): boolean =>
    counted === true && amount === Math.ceil(reading.score) && wordsOf(reading.format.line).includes(kind);
  const all = isTakenByPfc(rules.primary) ? [] : reportsIn(lines, rules.suite ? undefined : output.json, judged);
  const reports = all.filter((report) => !isScore(report));
  const error = baseline && newReports(reports, baseline.reports);
  if (error) return { error };
  const format = {
    ...reading.format,
    ...(held.length > 0 && { units: Object.fromEntries(held.map(([one, { unit }]) => [one, unit])) }),
    ...(reports.length > 0 && { reports: totalsOf(reports) }),
  };
  return { ...reading, format };
}

/** Reads the score from an evaluator's output, or says why that would be a guess. `timings` are pfc's own. */
export function readSample(
  text: string,
  rules: SampleRules,
  expected: Expected = {},
  timings: Metrics = {},
  streams: Streams = {},
): Sample {
  const output = parsedOutput(text, rules, streams.stderr);
  const judged = [rules.primary ?? "", ...guardedNames(rules.guards)];
  const suite = rules.suite && readSuite(rules.suite, output, expected.names);
  // A suite's JSON is also read by position only if the policy names something in that way.
  const byPosition = !suite || judged.some((name) => /^\w+\.\d+\./.test(name));
  const declared = printedMetrics(output.lines, byPosition ? output.json : undefined);
  const labelled = labelledMetrics(output, rules, declared);
  const numbers = [...labelled].flatMap(([name, { value }]) =>
    typeof value === "number" ? [[name, value] as const] : [],
  );
  const metrics = new Map([...declared, ...numbers, ...(suite?.metrics ?? []), ...Object.entries(timings)]);
  const matchers = patternsOf(rules).map(matcherOf);
  const names = expected.names ?? [...metrics.keys()].filter((name) => matchers.some((matches) => matches(name)));
  const entries = entriesAt(output.json, judged, expected.format?.entries);
  const error =
    showFailures(suite?.failures ?? []) ??
    (typeof entries === "string" ? entries : namesProblem(rules, names, metrics, expected.names !== undefined));
  const read = { output, metrics, names, labelled, rows: suite?.rows };
  const reading = error ? { error } : heldTo(expected.format, scoreIn(read, rules, expected), read, rules, streams);
  // The line that gave the score is no further metric.
  for (const [name, { line }] of labelled)
    if ("format" in reading && oneLine(line) === reading.format.line && !judgedBy(rules)(name)) metrics.delete(name);
  const placed = "format" in reading && typeof entries === "object" ? { format: { ...reading.format, entries } } : {};
  return { ...reading, ...placed, metrics, names };
}

/** Reads the output of a holdout or of a lane's own command, which need not print its score as the evaluator does. */
export function readPlainSample(text: string, policy: SampleRules, timings: Metrics): Sample {
  const rules = { ...policy, metric: undefined, primary: undefined, suite: undefined };
  return readSample(text, withSuite(rules, rules.strict ? suiteIn(text, rules) : undefined), {}, timings);
}
