import { type EvaluationOrder, runsOf, samplesOf } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { exactGuards, guardBreach, guardedNames, scatterOf } from "../score/guards.ts";
import { usualMetrics } from "../score/metrics.ts";
import { sideToRun } from "../score/sampling.ts";
import type { Side } from "../score/schemas.ts";

/** Whether the runs so far break a guard that has no noise. Nothing that comes later could then let the tree land. */
function breaksExactGuard({ guards, sampling }: EvaluationOrder, executions: Execution[]): boolean {
  if (!guards) return false;
  const [own, main] = [runsOf(executions, "candidate"), runsOf(executions, "main")];
  if (own.length === 0 || ("main" in sampling && typeof sampling.main === "string" && own.length !== main.length))
    return false;
  const facts = { own: usualMetrics(own), main: usualMetrics(main) ?? guards.main, baseline: guards.baseline };
  return guardBreach(exactGuards(guards.exact, [scatterOf(own, guardedNames(guards.exact))]), facts) !== undefined;
}

/** The side that an evaluation runs next, after `executions` that took `ms`. Undefined when it is over. */
export function nextRun(
  order: EvaluationOrder,
  executions: Execution[],
  ms: number,
  random: () => number,
): Side | undefined {
  if (breaksExactGuard(order, executions)) return undefined;
  const samples = { candidate: samplesOf(executions, "candidate"), main: samplesOf(executions, "main") };
  return sideToRun(
    order.sampling,
    order.policy,
    { samples, runs: samples.candidate.length + samples.main.length, ms },
    random,
  );
}
