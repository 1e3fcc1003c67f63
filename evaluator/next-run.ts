import { type EvaluationOrder, runsOf, samplesOf } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { isNearLimit, testGuards } from "../score/guard-tests.ts";
import { exactGuards, guardBreach, guardedNames, scatterOf } from "../score/guards.ts";
import { usualMetrics } from "../score/metrics.ts";
import { isAhead, rivalOf, sideToRun } from "../score/sampling.ts";
import type { Side, Table } from "../score/schemas.ts";
import { joinTables, tableOf } from "../score/table.ts";
import { milliseconds } from "../text/units.ts";

/** What an evaluation has so far. `rows` has the values of the order's columns in each run. */
export interface Gathered {
  executions: Execution[];
  rows: Record<Side, number[][]>;
}

export function tableFrom({ earlier_table }: EvaluationOrder, { rows }: Gathered): Table | undefined {
  return joinTables(earlier_table, tableOf(rows.candidate, rows.main));
}

/** Whether the runs so far break a guard that has no noise. Nothing that comes later could then let the tree land. */
function breaksExactGuard({ guards }: EvaluationOrder, executions: Execution[]): boolean {
  if (!guards) return false;
  const [own, main] = [runsOf(executions, "candidate"), runsOf(executions, "main")];
  const facts = { own: usualMetrics(own), main: usualMetrics(main) ?? guards.main, baseline: guards.baseline };
  return guardBreach(exactGuards(guards.exact, [scatterOf(own, guardedNames(guards.exact))]), facts) !== undefined;
}

function guardsStand(order: EvaluationOrder, gathered: Gathered): "broken" | "in_doubt" | "settled" {
  const { policy, columns, guards } = order;
  const table = guards && columns && tableFrom(order, gathered);
  if (!table?.before || !columns) return "settled";
  const outcomes = testGuards(policy.guards, columns, table)?.map(({ outcome }) => outcome) ?? [];
  if (outcomes.includes("broken")) return "broken";
  return outcomes.includes("in_doubt") || isNearLimit(policy.guards, columns, table) ? "in_doubt" : "settled";
}

/** The side that an evaluation runs next, after runs that took `ms`. Undefined when it is over. */
export function nextRun(
  order: EvaluationOrder,
  gathered: Gathered,
  ms: number,
  random: () => number,
): Side | undefined {
  const { sampling, policy, settings } = order;
  const { executions } = gathered;
  const samples = { candidate: samplesOf(executions, "candidate"), main: samplesOf(executions, "main") };
  const [own, main] = [samples.candidate.length, samples.main.length];
  const paired = rivalOf(sampling) !== undefined;
  if (paired && own !== main) return own < main ? "candidate" : "main";
  // A pattern with no noise is settled by two pairs.
  if (own > 0 && (breaksExactGuard(order, executions) || (main === 2 && guardsStand(order, gathered) === "broken")))
    return undefined;
  // A lane's own command need not print a score.
  const runs = order.command ? executions.filter(({ stage }) => stage === "eval").length : own + main;
  const side = sideToRun(sampling, policy, { samples, runs, ms }, random);
  if (side || !paired || ms >= milliseconds(settings.decide_time)) return side;
  // The score needs no more pairs, but a win's guards may.
  const more = order.guards && isAhead(sampling, policy, samples) && guardsStand(order, gathered) === "in_doubt";
  return more ? (random() < 0.5 ? "candidate" : "main") : undefined;
}
