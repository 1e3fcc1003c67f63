import type { Goal } from "./schemas.ts";

// Nothing declares which way a named metric is better, so this goes by its name.

const LOWER_IS_BETTER =
  /(^|_)(mem|memory|rss|heap|size|bytes|[kmg]i?b|allocs?|allocations|loss|errors?|failed|failures|cost|params|parameters)(_|$)/;
const TIMING = /(^|_)([nmu]?s|secs?|seconds|time|latency|duration|p\d\d)(_|$)/;
const HIGHER_IS_BETTER =
  /(^|_)(acc|accuracy|precision|recall|f1|auc|quality|coverage|passed|throughput|ops|[qrf]ps|per)(_|$)/;

/** `numErrors` and `Num errors` both give `num_errors`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toLowerCase();
}

/** The better direction, and the factor by which a value must change to be much worse. Timings scatter, and get more room. */
export function directionOf(name: string): { goal: Goal; much: number } | undefined {
  const words = wordsOf(name.split(".").at(-1) ?? "");
  if (/(^|_)per(_|$)/.test(words) && !/(^|_)per_s/.test(words)) return { goal: "min", much: 2 };
  if (HIGHER_IS_BETTER.test(words))
    return { goal: "max", much: /acc|precision|recall|f1|auc|passed/.test(words) ? 0.9 : 0.5 };
  if (LOWER_IS_BETTER.test(words)) return { goal: "min", much: 1.25 };
  return TIMING.test(words) ? { goal: "min", much: 2 } : undefined;
}
