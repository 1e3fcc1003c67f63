import { count } from "../text/words.ts";
import type { Bar } from "./gain.ts";
import { finite, gain, mean } from "./gain.ts";
import { criticalT, residualsOf, rootMeanSquare } from "./noise.ts";
import { margin } from "./pairs.ts";
import type { Comparison, Goal, Noise, PairPlan, Samples } from "./schemas.ts";
import type { Estimate, Evidence, Judgement } from "./verdict.ts";
import { barOf, isGross, judge, verdictOf } from "./verdict.ts";

// A comparison for a score that only the seed moves. Runs from any time and any slot compare, so main's serve every candidate.

/** Runs that each side needs before a win. */
export const LEAST_RUNS = 2;

function shareOf(goal: Goal, runs: number[], main: number): number[] {
  return runs.map((score) => margin(goal, score, main));
}

/** The variance of one side's mean. It uses that side's own scatter if that is larger than the run's usual noise. */
function variance(margins: number[], { sd }: Noise): number {
  return Math.max(sd / Math.SQRT2, margins.length > 1 ? rootMeanSquare(residualsOf(margins)) : 0) ** 2 / margins.length;
}

export function comparePooled(
  bar: Bar,
  samples: Samples,
  plan: PairPlan & { noise: Noise },
): Estimate & { judged: Judgement; verdict: Comparison } {
  const { goal } = bar;
  const [score, main] = [mean(samples.candidate), mean(samples.main)];
  const [own, others] = [shareOf(goal, samples.candidate, main), shareOf(goal, samples.main, main)];
  const [at, error] = [margin(goal, score, main), Math.sqrt(variance(own, plan.noise) + variance(others, plan.noise))];
  const reach = (p: number): number => criticalT(p, plan.noise.df) * error;
  const evidence: Evidence = {
    showsAbove: (level, { p }) => Math.min(own.length, others.length) >= LEAST_RUNS && at - reach(p) > level,
    showsBelow: (level, { p }) => at + reach(p) < level,
    noise: plan.noise.sd,
  };
  const judged = isGross(at, plan.noise.sd) ? "not_better" : judge(evidence, barOf(bar, main), plan);
  const [gained, half] = [gain(goal, score, main), finite(reach(0.025) * Math.abs(main))];
  const estimate: Estimate = { score, main, interval: [finite(gained - half), finite(gained + half)] };
  const runs = `${count(own.length, "run")} against ${others.length} of main`;
  return { ...estimate, judged, verdict: { method: "welch", plan, ...verdictOf(bar, judged, estimate, runs) } };
}
