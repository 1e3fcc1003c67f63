import { listSome, oneLine } from "../text/words.ts";
import { mean, rounded } from "./gain.ts";
import { isTakenByPfc, showNames } from "./metrics.ts";

// Patterns of metric names, and the scores that are made of them.

export const MOST_WORKLOADS = 5000;

export function isPattern(name: string): boolean {
  return name.includes("*");
}

/** In a pattern, `*` matches any characters, and all else stands for itself. */
export function matcherOf(pattern: string): (name: string) => boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return (name) => name === pattern;
  return (name) => {
    if (!name.startsWith(first) || isTakenByPfc(name) !== isTakenByPfc(pattern)) return false;
    let at = first.length;
    for (const part of rest) {
      const found = name.indexOf(part, at);
      if (found < 0) return false;
      at = found + part.length;
    }
    return name.length - last.length >= at && name.endsWith(last);
  };
}

const AGGREGATES = {
  geomean: (values: number[]): number => Math.exp(mean(values.map(Math.log))),
  mean,
  sum: (values: number[]): number => values.reduce((total, value) => total + value, 0),
};

export interface Aggregate {
  how: keyof typeof AGGREGATES;
  pattern: string;
}

/** Reads a `primary` such as `geomean(*.time_ns)`. */
export function aggregateOf(primary = ""): Aggregate | undefined {
  const [, how, pattern] = /^(geomean|mean|sum)\s*\(\s*(.*\S)\s*\)$/i.exec(primary) ?? [];
  return how && pattern ? { how: how.toLowerCase() as Aggregate["how"], pattern } : undefined;
}

/** The score of the metrics in `names` that the pattern matches, or what keeps them from having one. */
export function aggregate({ how, pattern }: Aggregate, names: string[], metrics: Map<string, number>): number | string {
  const matched = names.filter(matcherOf(pattern));
  if (matched.length === 0)
    return `no metric matches ${oneLine(pattern)}, which primary names. There are: ${showNames(metrics.keys())}.`;
  // One zero would take the whole geometric mean with it.
  const unfit = how === "geomean" ? matched.filter((name) => !((metrics.get(name) ?? 0) > 0)) : [];
  if (unfit.length > 0) return `a geometric mean needs values above zero, unlike those of ${listSome(unfit)}.`;
  return rounded(AGGREGATES[how](matched.map((name) => metrics.get(name) ?? Number.NaN)));
}
