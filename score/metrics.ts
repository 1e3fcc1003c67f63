// Named metrics: every number that one run of the evaluator gives a name to.
import { listSome } from "../text/words.ts";
import { lastObject } from "./json-result.ts";
import { median } from "./pairs.ts";
import type { Metrics } from "./schemas.ts";

export const MOST_METRICS = 64;
const DEEPEST = 12;
const LONGEST_NAME = 200;
const METRIC_LINE = /^\s*METRIC\s+([^\s=]+)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*$/i;

/** Whether pfc takes this metric itself, from outside the evaluator. */
export function isTimedByPfc(name: string | undefined): boolean {
  return name?.startsWith("pfc.") ?? false;
}

function* numbersIn(value: unknown, path: string[]): Generator<[string, number]> {
  if (typeof value === "number") yield [path.join("."), value];
  else if (typeof value === "object" && value && path.length < DEEPEST)
    for (const [key, inner] of Object.entries(value)) yield* numbersIn(inner, [...path, key]);
}

/** Each METRIC line, in order. */
export function metricLines(lines: string[]): [string, number][] {
  return lines.flatMap((line): [string, number][] => {
    const [, name, value] = METRIC_LINE.exec(line) ?? [];
    return name ? [[name, Number(value)]] : [];
  });
}

/** The metrics that the evaluator printed. It cannot print those that pfc takes. */
export function printedMetrics(lines: string[]): Map<string, number> {
  return new Map(
    [...metricLines(lines), ...numbersIn(lastObject(lines), [])].filter(
      ([name, value]) => Number.isFinite(value) && name.length <= LONGEST_NAME && !isTimedByPfc(name),
    ),
  );
}

/** Those worth keeping: the `wanted` ones, then their neighbours, then the rest but for lists of raw samples. */
export function keptMetrics(all: Map<string, number>, wanted: string[]): Metrics {
  const groups = wanted.map((name) => name.slice(0, name.lastIndexOf(".") + 1)).filter(Boolean);
  const rank = (name: string): number =>
    wanted.includes(name) ? 0 : isTimedByPfc(name) ? 1 : groups.some((group) => name.startsWith(group)) ? 2 : 3;
  const named = [...all].filter(([name]) => wanted.includes(name) || !/\.\d+$/.test(name) || all.size <= 12);
  return Object.fromEntries(named.sort(([one], [other]) => rank(one) - rank(other)).slice(0, MOST_METRICS));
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
      .sort(([one], [other]) => Number(isTimedByPfc(one)) - Number(isTimedByPfc(other)))
      .map(([name, value]) => `${name} ${Number.isInteger(value) ? value : Number(value.toPrecision(5))}`),
    most,
  );
}
