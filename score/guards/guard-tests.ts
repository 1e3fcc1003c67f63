import { count, listSome } from "../../text/words.ts";
import { criticalT } from "../deciding/noise.ts";
import { median } from "../deciding/pairs.ts";
import { percent, showScore } from "../gain.ts";
import { isPattern, matcherOf } from "../patterns.ts";
import type { Columns, Comparison, GuardTest, Table } from "../schemas.ts";
import type { Guard } from "./guards.ts";
import { isKept, limitOf, parseGuard } from "./guards.ts";
import { degreesOf, reachOf } from "./table.ts";

// Guards on noisy metrics, tested from the pairs of a comparison. Among many noisy workloads some always look worse,
// so a whole pattern shares one error rate.

const ERROR_RATE = 0.05;
/** Fewer pairs say too little about a noisy metric's spread. */
const LEAST_PAIRS = 4;
/** Without `strict`, a workload that looks over its limit by this many standard errors calls for more pairs. */
const SUSPECT = 0.25;
/** Without `strict`: if this many pairs have not shown a workload to be over its limit, it is taken to keep the limit. */
const MOST_PAIRS = { pattern: 30, single: 16 };

/** With a `strict` policy, a guard holds once every metric is shown to be within its limit at this one-sided p. */
const PROOF = 0.1;

interface Standing {
  name: string;
  value: number;
  limit: number;
  /** By how many standard errors it is beyond its limit. Without noise that is infinite, one way or the other. */
  excess: number;
}

function standingsOf(guard: Guard, columns: Columns, table: Table): Standing[] {
  const matches = matcherOf(guard.metric);
  return columns.names.flatMap((name, at): Standing[] => {
    if (!matches(name)) return [];
    const value = table.values[at] ?? 0;
    const limit = limitOf(guard, (guard.reference === "main" ? table.before : columns.values)?.[at] ?? 0);
    const kept = isKept(value, guard.relation, limit);
    // The baseline's value is one run's, and has that run's noise. So a breach of it needs more proof.
    const doubt = guard.reference === "baseline" && !kept ? Math.sqrt(1 + table.runs / 2) : 1;
    const error = (table.errors?.[at] ?? 0) * doubt;
    const distance = error === 0 ? Number.POSITIVE_INFINITY : Math.abs(value - limit) / error;
    return [{ name, value, limit, excess: kept ? -distance : distance }];
  });
}

function show(standings: Standing[]): string {
  const figure = (value: number): string => showScore(Number(value.toPrecision(6)));
  return listSome(
    standings.map(({ name, value, limit }) => `${name} is ${figure(value)}, and the limit is ${figure(limit)}`),
    3,
  );
}

function testGuard(guard: Guard, columns: Columns, table: Table, strict: boolean): GuardTest {
  const standings = standingsOf(guard, columns, table).sort((one, other) => Math.sign(other.excess - one.excess) || 0);
  const { runs } = table;
  const result = (outcome: GuardTest["outcome"], text: string): GuardTest => ({ guard: guard.text, outcome, text });
  const pairs = count(runs, "pair");
  if (runs < 2) return result("in_doubt", `${pairs} cannot tell yet`);
  const early = runs < LEAST_PAIRS && standings.some(({ excess }) => Number.isFinite(excess));
  const beyond = (errors: number): Standing[] => standings.filter(({ excess }) => excess > errors);
  // Each further pair is another chance to look broken, so a long comparison needs more proof.
  const rate = ERROR_RATE * Math.min(1, (MOST_PAIRS.pattern / runs) ** 2);
  const over = early ? [] : beyond(criticalT(rate / standings.length, degreesOf(runs)));
  if (over.length > 0) return result("broken", show(over));
  const open = beyond(strict ? -criticalT(early ? PROOF / 4 : PROOF, degreesOf(runs)) : SUSPECT);
  if (open.length === 0 && (strict || !early))
    return result("holds", `${count(standings.length, "metric")} kept it in ${pairs}`);
  return strict || runs < MOST_PAIRS.pattern
    ? result("in_doubt", `${pairs} cannot tell yet${open.length > 0 ? `: ${show(open)}` : ""}`)
    : result("unproven", `${show(open)}, which ${pairs} cannot tell from noise`);
}

/** The part of a policy that guards go by. */
export interface GuardRules {
  guards?: string[];
  strict?: boolean;
}

function parsed({ guards = [] }: GuardRules): Guard[] {
  return guards.flatMap((text) => parseGuard(text) ?? []);
}

/** The tests of the guards, which need runs beside main's. Without `strict`, only guards on patterns are tested. */
export function testGuards(
  rules: GuardRules,
  columns: Columns | undefined,
  table: Table | undefined,
): GuardTest[] | undefined {
  const { strict = false } = rules;
  const tested = parsed(rules).filter(({ metric }) => strict || isPattern(metric));
  return tested.length > 0 && columns && table?.before
    ? tested.map((guard) => testGuard(guard, columns, table, strict))
    : undefined;
}

/** Without `strict`: whether a guard on a single metric has its limit within the metric's 95% interval. */
export function isNearLimit(rules: GuardRules, columns: Columns, table: Table): boolean {
  return (
    !rules.strict &&
    table.runs < MOST_PAIRS.single &&
    parsed(rules)
      .filter(({ metric }) => !isPattern(metric))
      .some((guard) => standingsOf(guard, columns, table).some(({ excess }) => Math.abs(excess) < reachOf(table)))
  );
}

/** A win stays undecided while a guard is in doubt, so that more pairs are taken to settle the guard. */
export function heldBack(verdict: Comparison, tests: GuardTest[] = []): Comparison {
  const open = verdict.improves && tests.find(({ outcome }) => outcome === "in_doubt");
  if (!open || tests.some(({ outcome }) => outcome === "broken")) return verdict;
  const reason = `${verdict.reason}, but as to the guard ${open.guard}, ${open.text}`;
  return { ...verdict, improves: false, outcome: "undecided", reason };
}

/**
 * For `pfc doctor`: a sentence on each guard that `pairs` pairs will seldom prove, even for a change that leaves its
 * metrics alone. `table` has two or more runs of the baseline, with a value for each of `names`.
 */
export function tightGuards(guards: string[] | undefined, names: string[], table: Table, pairs: number): string[] {
  return parsed({ guards }).flatMap((guard) => {
    const matches = matcherOf(guard.metric);
    const metrics = names.flatMap((name, at) => {
      const value = table.values[at] ?? 0;
      const sd = (table.errors?.[at] ?? 0) * Math.sqrt(2 * table.runs);
      return matches(name) ? [{ value, sd, room: Math.abs(limitOf(guard, value) - value) }] : [];
    });
    // Every metric must be shown to be within its limit, the unluckiest too.
    const errors = (criticalT(PROOF, 100) + criticalT(0.2 / (metrics.length || 1), 100)) / Math.sqrt(pairs);
    // A few runs tell little of one metric's noise, so the median of them all counts.
    const noisy = metrics.filter(({ sd }) => sd > 0);
    if (noisy.length === 0 || median(noisy.map(({ sd, room }) => room / (errors * sd))) >= 1) return [];
    const room = percent(errors * median(noisy.map(({ sd, value }) => sd / (Math.abs(value) || 1))));
    return `The guard ${guard.text} is too tight for this noise, so wins will stay undecided. To be proven in ${count(pairs, "pair")}, it needs about ${room} of room. Loosen it, raise decide_time, or measure on a quieter machine.`;
  });
}
