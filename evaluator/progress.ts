import { type EvaluationOrder, samplesOf } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { joinSamples, marginsOf, median, scoreAt } from "../score/deciding/pairs.ts";
import type { Progress } from "../score/deciding/progress.ts";
import { shareOf } from "../score/gain.ts";

/** How far a comparison with main has come. It is worked out while a run is being timed, so it must stay cheap. */
export function progressOf({ sampling, policy }: EvaluationOrder, executions: Execution[]): Progress | undefined {
  if (sampling.kind !== "pairs" && (sampling.kind !== "repeat" || !sampling.main)) return undefined;
  const fresh = { candidate: samplesOf(executions, "candidate"), main: samplesOf(executions, "main") };
  const all = sampling.kind === "pairs" ? joinSamples(sampling.earlier, fresh) : fresh;
  const margins = marginsOf(policy.goal, all);
  if (margins.length === 0) return undefined;
  const main = median(all.main);
  const runs = fresh.candidate.length + fresh.main.length;
  const ms = executions.reduce((sum, one) => sum + (one.stage === "eval" ? one.ms : 0), 0);
  const [most, time] = sampling.kind === "pairs" ? [sampling.most, sampling.time_ms] : [sampling.times, Infinity];
  const byPairs = runs > 0 ? (2 * most - runs) * (ms / runs) : time;
  return {
    pairs: margins.length,
    gain: shareOf(policy.goal, scoreAt(policy.goal, main, median(margins)), main),
    left_ms: Math.round(Math.max(0, Math.min(byPairs, time - ms))),
  };
}
