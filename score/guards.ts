// Guards: what a tree's other metrics must keep to, however well it scores.

import { agree, finite, showScore } from "./gain.ts";
import { isTimedByPfc, metricNamed } from "./metrics.ts";
import type { Metrics } from "./schemas.ts";

const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const FORM = new RegExp(
  String.raw`^([^<>=]*[^\s<>=])\s*(<=|>=|==|<|>)\s*(?:([-+]?${NUMBER})|(baseline|main)(?:\s*([-+])\s*(${NUMBER})\s*(%?))?)$`,
  "i",
);

export interface Guard {
  /** In the one spelling that the policy has. */
  text: string;
  metric: string;
  relation: string;
  /** With no reference, `amount` is the limit itself. */
  reference?: "baseline" | "main";
  amount: number;
  percent: boolean;
}

/** A tree's metrics, and those that its guards may refer to. */
export type GuardFacts = Record<"own" | "main" | "baseline", Metrics | undefined>;

export interface GuardResult {
  guard: string;
  metric: string;
  value: number | null;
  limit: number | null;
  holds: boolean;
  text: string;
}

export function parseGuard(written: string): Guard | undefined {
  const plain = written.trim().replace(/≤|=</, "<=").replace(/≥|=>/, ">=").replaceAll("−", "-");
  const [, metric, relation = "", constant, word, sign = "+", size = "0", unit = ""] = FORM.exec(plain) ?? [];
  const amount = Number(constant ?? sign + size);
  if (!metric || !Number.isFinite(amount)) return undefined;
  const reference = word?.toLowerCase() as Guard["reference"];
  const limit = reference ? reference + (amount === 0 ? "" : `${sign}${Math.abs(amount)}${unit}`) : amount;
  return { text: `${metric} ${relation} ${limit}`, metric, relation, reference, amount, percent: unit === "%" };
}

export function guardedNames(guards: string[] = []): string[] {
  return [...new Set(guards.flatMap((text) => parseGuard(text)?.metric ?? []))];
}

function isKept(value: number, relation: string, limit: number): boolean {
  return value === limit ? relation.endsWith("=") : relation.startsWith(value < limit ? "<" : ">");
}

function judgeGuard(guard: string, facts: GuardFacts): GuardResult {
  const { metric = guard, relation = "", reference, amount = 0, percent } = parseGuard(guard) ?? {};
  const value = metricNamed(facts.own, metric) ?? null;
  const from = reference ? metricNamed(facts[reference], metric) : 0;
  if (value === null || from === undefined) {
    const text = `${metric} is missing from ${value === null ? "its" : `${reference}'s`} output`;
    return { guard, metric, value, limit: null, holds: false, text };
  }
  // Rounded, so that 0.3 - 0.1 is 0.2.
  const offset = percent ? (Math.abs(from) * amount) / 100 : amount;
  const limit = reference && offset !== 0 ? finite(Number((from + offset).toPrecision(15))) : from + offset;
  const source = reference ? `, from ${reference === "main" ? "main's" : "the baseline's"} ${showScore(from)}` : "";
  const text = `${metric} is ${showScore(value)}, and the limit is ${showScore(limit)}${source}`;
  return { guard, metric, value, limit, holds: isKept(value, relation, limit), text };
}

export function judgeGuards(guards: string[] | undefined, facts: GuardFacts): GuardResult[] {
  return (guards ?? []).map((guard) => judgeGuard(guard, facts));
}

/** What follows "it" in a refusal, if any guard is broken. */
export function guardBreach(guards: string[] | undefined, facts: GuardFacts): string | undefined {
  const broken = judgeGuards(guards, facts).filter(({ holds }) => !holds);
  return broken.map(({ guard, text }) => `breaks the guard ${guard}: ${text}`).join("; and ") || undefined;
}

/** The guards whose metric has shown no `scatter`, so that one run settles them. */
export function exactGuards(guards: string[] | undefined, scatter: (Metrics | undefined)[]): string[] {
  return (guards ?? []).filter((guard) => {
    const metric = parseGuard(guard)?.metric ?? "";
    return !isTimedByPfc(metric) && scatter.every((ranges) => !metricNamed(ranges, metric));
  });
}

/** Whether a guard is so near its limit that the `scatter` of its metric could put it on either side. */
export function isCloseCall(
  guards: string[] | undefined,
  facts: GuardFacts,
  scatter: (Metrics | undefined)[],
): boolean {
  return judgeGuards(guards, facts).some(({ metric, value, limit }) => {
    const reach = 3 * Math.max(...scatter.map((ranges) => metricNamed(ranges, metric) ?? 0));
    return value !== null && limit !== null && Math.abs(value - limit) < reach;
  });
}

/** How far apart each metric's values in `runs` lie, where they differ. */
export function scatterOf(runs: (Metrics | undefined)[], names: string[]): Metrics | undefined {
  const ranges = names.flatMap((name): [string, number][] => {
    const values = runs.flatMap((run) => metricNamed(run, name) ?? []);
    return agree(values) ? [] : [[name, finite(Math.max(...values) - Math.min(...values))]];
  });
  return ranges.length > 0 ? Object.fromEntries(ranges) : undefined;
}
