import { count, listSome } from "../text/words.ts";
import { showScore } from "./gain.ts";
import type { Guard } from "./guards.ts";
import { isKept, limitOf, parseGuard } from "./guards.ts";
import { criticalT } from "./noise.ts";
import { isPattern, matcherOf } from "./patterns.ts";
import type { Columns, GuardTest, Table } from "./schemas.ts";
import { degreesOf, reachOf } from "./table.ts";

// Guards on noisy metrics, tested from the pairs of a comparison. Among many noisy workloads some always look worse,
// so a whole pattern shares one error rate.

const ERROR_RATE = 0.05;
/** Fewer pairs say too little about a noisy metric's spread. */
const LEAST_PAIRS = 4;
/** A workload that looks over its limit by this many standard errors calls for more pairs. */
const SUSPECT = 0.25;
/** If this many pairs have not shown a workload to be over its limit, it is taken to keep the limit. */
const MOST_PAIRS = { pattern: 30, single: 16 };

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
    // The baseline's value is one run's, and has that run's noise.
    const error = (table.errors?.[at] ?? 0) * (guard.reference === "baseline" ? Math.sqrt(1 + table.runs / 2) : 1);
    const distance = error === 0 ? Number.POSITIVE_INFINITY : Math.abs(value - limit) / error;
    return [{ name, value, limit, excess: isKept(value, guard.relation, limit) ? -distance : distance }];
  });
}

function testPattern(guard: Guard, columns: Columns, table: Table): GuardTest {
  const standings = standingsOf(guard, columns, table).sort((one, other) => Math.sign(other.excess - one.excess) || 0);
  const { runs } = table;
  const noisy = standings.some(({ excess }) => Number.isFinite(excess));
  const early = runs < (noisy ? LEAST_PAIRS : 2);
  const beyond = (errors: number): Standing[] => standings.filter(({ excess }) => excess > errors);
  const over = early ? [] : beyond(criticalT(ERROR_RATE / standings.length, degreesOf(runs)));
  const suspect = beyond(SUSPECT);
  const show = (some: Standing[]): string =>
    listSome(
      some.map(
        ({ name, value, limit }) =>
          `${name} is ${showScore(Number(value.toPrecision(6)))}, and the limit is ${showScore(Number(limit.toPrecision(6)))}`,
      ),
      3,
    );
  if (over.length > 0) return { guard: guard.text, outcome: "broken", text: show(over) };
  if (early || (suspect.length > 0 && runs < MOST_PAIRS.pattern))
    return {
      guard: guard.text,
      outcome: "in_doubt",
      text: `${count(runs, "pair")} cannot tell yet${suspect.length > 0 ? `: ${show(suspect)}` : ""}`,
    };
  return suspect.length > 0
    ? {
        guard: guard.text,
        outcome: "unproven",
        text: `${show(suspect)}, which ${count(runs, "pair")} cannot tell from noise`,
      }
    : {
        guard: guard.text,
        outcome: "holds",
        text: `${count(standings.length, "metric")} kept it in ${count(runs, "pair")}`,
      };
}

function parsed(guards: string[] = []): Guard[] {
  return guards.flatMap((text) => parseGuard(text) ?? []);
}

/** The tests of the guards on patterns. They need runs beside main's. */
export function testGuards(
  guards: string[] | undefined,
  columns: Columns | undefined,
  table: Table | undefined,
): GuardTest[] | undefined {
  const patterns = parsed(guards).filter(({ metric }) => isPattern(metric));
  return patterns.length > 0 && columns && table?.before
    ? patterns.map((guard) => testPattern(guard, columns, table))
    : undefined;
}

/**
 * Whether a guard on a single metric has its limit within the metric's 95% interval, so that more pairs are worth
 * taking.
 */
export function isNearLimit(guards: string[] | undefined, columns: Columns, table: Table): boolean {
  return (
    table.runs < MOST_PAIRS.single &&
    parsed(guards)
      .filter(({ metric }) => !isPattern(metric))
      .some((guard) => standingsOf(guard, columns, table).some(({ excess }) => Math.abs(excess) < reachOf(table)))
  );
}
