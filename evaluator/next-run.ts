import { calibrationRuns, type EvaluationOrder, runsOf, samplesOf } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { isUnconfirmed } from "../run/methods/exact.ts";
import { needsPair } from "../run/methods/paired.ts";
import { nextCalibrationRun } from "../score/deciding/calibration.ts";
import { needsHoldoutPair } from "../score/deciding/holdout.ts";
import { isAhead, MOST_PAIRS, rivalOf, type Sampling } from "../score/deciding/sampling.ts";
import { isNearLimit, testGuards } from "../score/guards/guard-tests.ts";
import { exactGuards, guardBreach, guardedNames, scatterOf } from "../score/guards/guards.ts";
import { joinTables, tableOf } from "../score/guards/table.ts";
import { usualMetrics } from "../score/metrics.ts";
import type { Samples, Side, Table } from "../score/schemas.ts";
import { milliseconds } from "../text/units.ts";

/**
 * What an evaluation has measured so far. `rows` has one list for each run, with a value for each of the order's
 * `columns`.
 */
export interface Gathered {
  executions: Execution[];
  rows: Record<Side, number[][]>;
}

type Measuring = Exclude<Sampling, { kind: "calibrate" }>;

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

export interface Run {
  side: Side;
  /** The seed to repeat. Without one, the run draws a fresh seed. */
  seed?: number;
  rebuild: boolean;
}

/** An evaluation's next run, once it has been going for `ms`. Undefined when it is over. */
export function nextRun(order: EvaluationOrder, gathered: Gathered, ms: number, random: () => number): Run | undefined {
  const { sampling, seeds, rebuild = false } = order;
  if (order.same?.only) return undefined;
  const { executions } = gathered;
  const [runs, setups] = [calibrationRuns(executions), executions.filter(({ stage }) => stage === "setup")];
  if (sampling.kind === "calibrate") {
    const next = nextCalibrationRun(sampling, runs, ms, setups.at(-1)?.ms ?? 0);
    return next && { side: "candidate", ...next };
  }
  // `decide_time` does not count the checks, or a build that all runs share.
  const aside = executions.filter(
    ({ stage }) => stage === "check" || stage === "same" || (stage === "setup" && !rebuild),
  );
  const side = nextSideOf(order, sampling, gathered, ms - aside.reduce((sum, one) => sum + one.ms, 0), random);
  const endsPair = rivalOf(sampling) !== undefined && runs.length % 2 === 1;
  return side && { side, rebuild, seed: endsPair ? runs.at(-1)?.seed : seeds?.[runs.length] };
}

/** Whether the score needs another run of the candidate, with one of main if they go in pairs. */
function scoreNeedsMore(
  { policy }: EvaluationOrder,
  sampling: Measuring,
  samples: Samples,
  runs: number,
  ms: number,
): boolean {
  switch (sampling.kind) {
    case "repeat":
    case "compare":
      return runs < sampling.times;
    case "confirm":
      return runs === 0 || isUnconfirmed(policy, samples.candidate, sampling.main);
    case "holdout":
      return needsHoldoutPair({ goal: policy.goal, claimed: sampling.claimed }, samples, ms < sampling.time_ms);
    case "pairs":
      return needsPair(sampling, policy, samples, ms);
  }
}

function nextSideOf(
  order: EvaluationOrder,
  sampling: Measuring,
  gathered: Gathered,
  ms: number,
  random: () => number,
): Side | undefined {
  const { policy, settings } = order;
  const { executions } = gathered;
  const samples = { candidate: samplesOf(executions, "candidate"), main: samplesOf(executions, "main") };
  const [own, main] = [samples.candidate.length, samples.main.length];
  const paired = rivalOf(sampling) !== undefined;
  if (paired && own !== main) return own < main ? "candidate" : "main";
  // Stop as soon as a guard is known to be broken. For a pattern of metrics with no noise, two pairs show that.
  if (own > 0 && (breaksExactGuard(order, executions) || (main === 2 && guardsStand(order, gathered) === "broken")))
    return undefined;
  // A lane's own command need not print a score.
  const runs = order.command ? executions.filter(({ stage }) => stage === "eval").length : own;
  const time = "time_ms" in sampling ? sampling.time_ms : milliseconds(settings.decide_time);
  // Testing the guards of a large suite is slow, so a long comparison does that only now and then.
  const inDoubt = (): boolean => (main > 40 && main % 10 > 0) || guardsStand(order, gathered) === "in_doubt";
  const guardsNeedMore = (): boolean =>
    paired &&
    order.guards !== undefined &&
    ms < time &&
    main < MOST_PAIRS &&
    isAhead(sampling, policy, samples) &&
    inDoubt();
  if (!scoreNeedsMore(order, sampling, samples, runs, ms) && !guardsNeedMore()) return undefined;
  // A fixed number of pairs goes candidate, main, main, candidate, so that a steady drift favours neither.
  return !paired || (sampling.kind === "compare" ? own % 2 === 0 : random() < 0.5) ? "candidate" : "main";
}
