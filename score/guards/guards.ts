// Guards: what a tree's other metrics must keep to, however well it scores.

import { agree, finite, showScore } from "../gain.ts";
import { isTimedByPfc, metricNamed } from "../metrics.ts";
import { isPattern } from "../patterns.ts";
import type { GuardTest, Metrics } from "../schemas.ts";

const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const FORM = new RegExp(
  // A workload's name can hold any of these signs, as in `Encode/size=16` or `Sort<int>`.
  String.raw`^(.*[^\s<>=])\s*(<=|>=|==|<|>)\s*(?:([-+]?${NUMBER})|(baseline|main)(?:\s*([-+])\s*(${NUMBER})\s*(%?))?)$`,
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
export type GuardFacts = Record<"own" | "main" | "baseline", Metrics | undefined> & { tests?: GuardTest[] };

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
  // A second relation would be two guards in one entry.
  if (!metric || /[<>=]=|\s[<>]\s|[<>]\s*[\d.]+\s*(,|and\b)/.test(metric) || !Number.isFinite(amount)) return undefined;
  const reference = word?.toLowerCase() as Guard["reference"];
  const limit = reference ? reference + (amount === 0 ? "" : `${sign}${Math.abs(amount)}${unit}`) : amount;
  return { text: `${metric} ${relation} ${limit}`, metric, relation, reference, amount, percent: unit === "%" };
}

/** The names and patterns that guards hold. */
export function guardedMetrics(guards: string[] = []): string[] {
  return [...new Set(guards.flatMap((text) => parseGuard(text)?.metric ?? []))];
}

export function guardedNames(guards?: string[]): string[] {
  return guardedMetrics(guards).filter((name) => !isPattern(name));
}

export function patternGuards(guards: string[] = []): string[] {
  return guards.filter((text) => isPattern(parseGuard(text)?.metric ?? ""));
}

/** `from` is the value that the guard refers to, if it refers to one. */
export function limitOf({ reference, amount, percent }: Guard, from: number): number {
  if (!reference) return amount;
  const offset = percent ? (Math.abs(from) * amount) / 100 : amount;
  // Rounded, so that 0.3 - 0.1 is 0.2.
  return offset === 0 ? from : finite(Number((from + offset).toPrecision(15)));
}

export function isKept(value: number, relation: string, limit: number): boolean {
  return value === limit ? relation.endsWith("=") : relation.startsWith(value < limit ? "<" : ">");
}

function judgeGuard(guard: string, facts: GuardFacts): GuardResult {
  const parsed = parseGuard(guard) ?? { text: guard, metric: guard, relation: "", amount: 0, percent: false };
  const { metric, relation, reference } = parsed;
  const test = facts.tests?.find((one) => one.guard === guard);
  if (isPattern(metric)) {
    const text = test?.text ?? "it is tested when a tree is compared with main";
    return { guard, metric, value: null, limit: null, holds: test?.outcome !== "broken", text };
  }
  const value = metricNamed(facts.own, metric) ?? null;
  const from = reference ? metricNamed(facts[reference], metric) : 0;
  if (value === null || from === undefined) {
    const text = `${metric} is missing from ${value === null ? "its" : `${reference}'s`} output`;
    return { guard, metric, value, limit: null, holds: false, text };
  }
  const limit = limitOf(parsed, from);
  const source = reference ? `, from ${reference === "main" ? "main's" : "the baseline's"} ${showScore(from)}` : "";
  const text = `${metric} is ${showScore(value)}, and the limit is ${showScore(limit)}${source}`;
  return { guard, metric, value, limit, holds: isKept(value, relation, limit) && test?.outcome !== "broken", text };
}

export function judgeGuards(guards: string[] | undefined, facts: GuardFacts): GuardResult[] {
  return (guards ?? []).map((guard) => judgeGuard(guard, facts));
}

/** What follows "it" in a refusal, if any guard is broken. */
export function guardBreach(guards: string[] | undefined, facts: GuardFacts): string | undefined {
  const broken = judgeGuards(guards, facts).filter(({ holds }) => !holds);
  return broken.map(({ guard, text }) => `breaks the guard ${guard}: ${text}`).join("; and ") || undefined;
}

/** As `guardBreach`, for a tree that is about to land. There a pattern that was not tested has not passed. */
export function landingBreach(guards: string[] | undefined, facts: GuardFacts): string | undefined {
  const isSettled = (guard: string): boolean =>
    facts.tests?.some((test) => test.guard === guard && test.outcome !== "in_doubt") ?? false;
  const open = patternGuards(guards).find((guard) => !isSettled(guard));
  return guardBreach(guards, facts) ?? (open && `has not been tested against the guard ${open}`);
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
