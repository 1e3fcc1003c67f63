import { calibrationRuns, type EvaluationOrder, runsOf, samplesOf } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { isUnconfirmed } from "../run/methods/exact.ts";
import { compareSamples } from "../run/methods/fixed.ts";
import { judgePairs, needsPair } from "../run/methods/paired.ts";
import { nextCalibrationRun } from "../score/deciding/calibration.ts";
import { needsHoldoutPair } from "../score/deciding/holdout.ts";
import { joinSamples } from "../score/deciding/pairs.ts";
import { MOST_PAIRS } from "../score/deciding/sampling.ts";
import { isNearLimit, testGuards } from "../score/guards/guard-tests.ts";
import { exactGuards, guardBreach, guardedNames, scatterOf } from "../score/guards/guards.ts";
import { joinTables, tableOf } from "../score/guards/table.ts";
import { usualMetrics } from "../score/metrics.ts";
import type { Samples, Side, Table } from "../score/schemas.ts";
import { milliseconds } from "../text/units.ts";

/** What an evaluation has measured so far. `rows` has a list for each run, with a value for each of the `columns`. */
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
  const outcomes = testGuards(policy, columns, table)?.map(({ outcome }) => outcome) ?? [];
  if (outcomes.includes("broken")) return "broken";
  return outcomes.includes("in_doubt") || isNearLimit(policy, columns, table) ? "in_doubt" : "settled";
}

/** Whether a comparison that the score has won goes on, because a guard is still in doubt. */
function guardsNeedMore(order: EvaluationOrder, gathered: Gathered, samples: Samples, ms: number): boolean {
  const { sampling, policy, settings, guards } = order;
  const pairs = samples.main.length;
  const time = "time_ms" in sampling ? sampling.time_ms : milliseconds(settings.decide_time);
  if (!sampling.main || !guards || ms >= time || pairs >= MOST_PAIRS) return false;
  const ahead =
    sampling.kind === "pairs"
      ? judgePairs(policy, joinSamples(sampling.earlier, samples), sampling.plan) === "better"
      : compareSamples(policy, samples).verdict.improves;
  // Testing the guards of a large suite is slow, so a long comparison does that only now and then.
  return ahead && ((pairs > 40 && pairs % 10 > 0) || guardsStand(order, gathered) === "in_doubt");
}

/** Whether the score needs another run of the candidate, with one of main if they go in pairs. */
function scoreNeedsMore({ sampling, policy }: EvaluationOrder, samples: Samples, runs: number, ms: number): boolean {
  if (sampling.kind === "pairs") return needsPair(sampling, policy, samples, ms);
  if (sampling.kind === "holdout") return needsHoldoutPair({ ...policy, ...sampling }, samples, ms < sampling.time_ms);
  if (sampling.kind === "confirm") return runs === 0 || isUnconfirmed(policy, samples.candidate, sampling.rival);
  return sampling.kind === "repeat" && runs < sampling.times;
}

/** Without a `seed` to repeat, a run draws a fresh one. */
type Run = { side: Side; seed?: number; rebuild: boolean };

/** An evaluation's next run, once it has been going for `ms`. Undefined when it is over. */
export function nextRun(order: EvaluationOrder, gathered: Gathered, ms: number, random: () => number): Run | undefined {
  const { sampling, seeds, rebuild = false } = order;
  const { executions } = gathered;
  if (order.same?.only) return undefined;
  const of = (...stages: string[]): Execution[] => executions.filter(({ stage }) => stages.includes(stage));
  const runs = calibrationRuns(executions);
  if (sampling.kind === "calibrate") {
    const next = nextCalibrationRun(sampling, runs, ms, of("setup").at(-1)?.ms ?? 0);
    return next && { side: "candidate", ...next };
  }
  const samples = { candidate: samplesOf(executions, "candidate"), main: samplesOf(executions, "main") };
  const [own, main] = [samples.candidate.length, samples.main.length];
  if (sampling.main && own !== main)
    return { side: own < main ? "candidate" : "main", rebuild, seed: runs.at(-1)?.seed };
  // Stop as soon as a guard is known to be broken. For a pattern of metrics with no noise, two pairs show that.
  if (own > 0 && (breaksExactGuard(order, executions) || (main === 2 && guardsStand(order, gathered) === "broken")))
    return undefined;
  // `decide_time` does not count the checks, or a build that all runs share.
  const spent = of("check", "same", ...(rebuild ? [] : ["setup"])).reduce((rest, one) => rest - one.ms, ms);
  // A lane's own command need not print a score.
  const made = order.command ? of("eval").length : own;
  if (!scoreNeedsMore(order, samples, made, spent) && !guardsNeedMore(order, gathered, samples, spent))
    return undefined;
  // A fixed number of pairs goes candidate, main, main, candidate, so that a steady drift favours neither.
  const first = !sampling.main || (sampling.kind === "repeat" ? own % 2 === 0 : random() < 0.5);
  return { side: first ? "candidate" : "main", rebuild, seed: seeds?.[runs.length] };
}
