// Named metrics: every number that one run of the evaluator gives a name to.
import { listSome } from "../text/words.ts";
import { median } from "./deciding/pairs.ts";
import type { Metrics } from "./schemas.ts";

/** A receipt has no more than these. All of a suite's workloads are in its table. */
export const MOST_METRICS = 64;
const LONGEST_LINE = 16_384;
const DEEPEST = 12;
const LONGEST_NAME = 200;
const METRIC_LINE = /^\s*METRIC\s+(.*)/i;
const ASSIGNMENT = /(\S+?)\s*=\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))[,;]?(?:\s+|$)/giy;

/** Whether pfc takes this metric itself, from outside the evaluator. */
export function isTakenByPfc(name: string | undefined): boolean {
  return name?.startsWith("pfc.") ?? false;
}

/** The lines of text that a tree has. pfc counts them only where a setting names this metric. */
export const LINES = "pfc.lines";

export function isTimedByPfc(name: string | undefined): boolean {
  return isTakenByPfc(name) && name !== LINES;
}

function* numbersIn(value: unknown, path: string[]): Generator<[string, number]> {
  if (typeof value === "number") yield [path.join("."), value];
  else if (typeof value === "object" && value && path.length < DEEPEST)
    for (const [key, inner] of Object.entries(value)) yield* numbersIn(inner, [...path, key]);
}

/** The `name=value` pairs of a METRIC line. A line with anything else on it has none. */
export function assignmentsOf(line: string): [string, number][] {
  const text = line.length < LONGEST_LINE && METRIC_LINE.exec(line)?.[1];
  if (!text) return [];
  const found = [...text.matchAll(ASSIGNMENT)];
  if (found.reduce((length, [whole]) => length + whole.length, 0) < text.length) return [];
  return found.map(([, name = "", value = ""]) => [name, Number(value.replace(/inf(inity)?/i, "Infinity"))]);
}

/** What the METRIC lines say, in order. */
export function metricLines(lines: string[]): [string, number][] {
  return lines.flatMap(assignmentsOf);
}

/** The metrics that the evaluator printed, each at its last value. It cannot print those that pfc takes. */
export function printedMetrics(lines: string[], json: unknown): Map<string, number> {
  const all = new Map([...metricLines(lines), ...numbersIn(Array.isArray(json) ? undefined : json, [])]);
  for (const [name, value] of all)
    if (!Number.isFinite(value) || name.length > LONGEST_NAME || isTakenByPfc(name)) all.delete(name);
  return all;
}

/**
 * The metrics that a receipt keeps: first the `wanted` ones, then those beside them in the JSON, then the rest, except
 * lists of raw samples and the `step` of a curve.
 */
export function keptMetrics(all: Map<string, number>, wanted: string[]): Metrics {
  const groups = wanted.map((name) => name.slice(0, name.lastIndexOf(".") + 1)).filter(Boolean);
  const rank = (name: string): number =>
    wanted.includes(name) ? 0 : isTakenByPfc(name) ? 1 : groups.some((group) => name.startsWith(group)) ? 2 : 3;
  const ranks: [string, number][][] = [[], [], [], []];
  for (const entry of all)
    if (wanted.includes(entry[0]) || (entry[0] !== "step" && (!/\.\d+$/.test(entry[0]) || all.size <= 12)))
      ranks[rank(entry[0])]?.push(entry);
  return Object.fromEntries(ranks.flat().slice(0, Math.max(MOST_METRICS, wanted.length)));
}

export function metricNamed(metrics: Metrics | undefined, name: string): number | undefined {
  return metrics && Object.hasOwn(metrics, name) ? metrics[name] : undefined;
}

export function onlyNamed(metrics: Metrics | undefined, names: string[]): Metrics | undefined {
  const kept = Object.entries(metrics ?? {}).filter(([name]) => names.includes(name));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The median of each metric that every one of `runs` has. */
export function usualMetrics(runs: (Metrics | undefined)[]): Metrics | undefined {
  const usual = Object.keys(runs.at(-1) ?? {}).flatMap((name): [string, number][] => {
    const values = runs.flatMap((run) => metricNamed(run, name) ?? []);
    return values.length === runs.length ? [[name, median(values)]] : [];
  });
  return usual.length > 0 ? Object.fromEntries(usual) : undefined;
}

/** For a message: the names to choose from, the likeliest first. */
export function showNames(names: Iterable<string>): string {
  const aside = (name: string): number => Number(/^(context|machine_info|commit_info)\.|\.\d+$/.test(name));
  return (
    listSome(
      [...names].sort((one, other) => aside(one) - aside(other)),
      30,
    ) || "none"
  );
}

/** A few metrics on one line. */
export function showMetrics(metrics: Metrics | undefined, most = 8): string {
  return listSome(
    Object.entries(metrics ?? {})
      .sort(([one], [other]) => Number(isTakenByPfc(one)) - Number(isTakenByPfc(other)))
      .map(([name, value]) => `${name} ${Number.isInteger(value) ? value : Number(value.toPrecision(5))}`),
    most,
  );
}
