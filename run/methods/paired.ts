import type { Revision } from "../../receipts/statement.ts";
import { calmNoise, RESIDUALS_NEEDED, rootMeanSquare } from "../../score/deciding/noise.ts";
import { comparePairs, judgePairs } from "../../score/deciding/paired.ts";
import { joinSamples, MOST_PAIRS, type Sampling } from "../../score/deciding/sampling.ts";
import type { Bar } from "../../score/gain.ts";
import type { Comparison, Samples } from "../../score/schemas.ts";
import { milliseconds } from "../../text/units.ts";
import { pairsAllowed, residualsOn } from "../judging/noise.ts";
import { verdictKey } from "../lookups.ts";
import { decidesPull, isSpare } from "../purposes.ts";
import type { Evaluation, State } from "../state.ts";
import { type Method, wantBeside } from "./method.ts";

// Judging a score that the machine's speed can move. The change and main are run back to back on one slot, pair after
// pair, until the tests in score/deciding/paired.ts decide or `decide_time` is up.

type Pairs = Extract<Sampling, { kind: "pairs" }>;

/** An idle slot measures for only this share of `decide_time` at once, since it loses its runs if it is cancelled. */
export const IDLE_SHARE = 1 / 4;
/** A comparison that was left undecided gets this many pairs more each time it is asked for. */
const SECOND_CHANCE = 12;
/** While the noise is unknown, comparisons on so many slots report after a few pairs, so that each learns from the others. */
const LEARNING = { slots: 3, first: 4, later: 1 };
/** An estimate is good enough after so many pairs, once its 95% interval lies within this share of the gain. */
const PLAIN_ESTIMATE = { pairs: 8, reach: 0.15 };

/** Whether idle slots will continue a comparison that is left undecided. They do not if timings pause the lanes. */
export function hasIdleTime({ stopping, isolation, sessions }: State): boolean {
  return !stopping && !(isolation === "paused" && sessions.size > 0);
}

/** Pairs that measure a gain and decide nothing, so that the estimate is free of the luck that helps a change to win. */
export function estimatingPairs(state: State, { worker }: Evaluation, main: Revision, most: number): Pairs {
  const residuals = residualsOn(state, worker);
  return {
    kind: "pairs",
    main: main.commit,
    earlier: { candidate: [], main: [] },
    plan: { pairs: pairsAllowed(state), noise: calmNoise(residuals), usual: rootMeanSquare(residuals) || undefined },
    time_ms: milliseconds(state.settings.decide_time),
    least: Math.min(3, most),
    most,
    fixed: true,
  };
}

/** Pairs that end as soon as they decide. They add to those of the comparison that `evaluation` continues. */
export function decidingPairs(state: State, evaluation: Evaluation, main: Revision, least = 1): Pairs {
  const { continues, tree, work = "" } = evaluation;
  const fresh = estimatingPairs(state, evaluation, main, MOST_PAIRS);
  const before = continues ? state.verdicts.get(verdictKey(tree, main.tree)) : undefined;
  const attempt = before ? before.verdict?.plan?.attempt : (state.attempts.get(work)?.length ?? 0) + 1;
  const spare = isSpare(evaluation);
  const unknown = residualsOn(state, evaluation.worker).length < RESIDUALS_NEEDED;
  const learning =
    unknown && decidesPull(evaluation) && state.slots >= LEARNING.slots && fresh.plan.pairs > RESIDUALS_NEEDED;
  return {
    ...fresh,
    most: learning ? LEARNING[before ? "later" : "first"] : MOST_PAIRS,
    earlier: { candidate: before?.samples ?? [], main: before?.main_samples ?? [] },
    plan: { ...fresh.plan, attempt, learning: learning || undefined },
    time_ms: fresh.time_ms * (spare ? IDLE_SHARE : 1),
    least: before ? 1 : least,
    fixed: false,
    hurry: !spare && (hasIdleTime(state) || state.ready.size > 1),
  };
}

/** Whether a comparison stopped only to share what it had learnt of the noise. */
export function isCutShort({ outcome, plan, hopeless }: Comparison): boolean {
  return outcome === "undecided" && plan?.learning === true && !hopeless;
}

export const paired: Method = {
  assess: wantBeside,
  beside: (state, _, evaluation, main) => decidingPairs(state, evaluation, main),
};

/** On the worker: whether to begin another pair, after `samples` have taken `ms`. */
export function needsPair(sampling: Pairs, bar: Bar, samples: Samples, ms: number): boolean {
  const { earlier, plan } = sampling;
  const pairs = samples.main.length;
  if (pairs < sampling.least) return true;
  // One more pair is begun if at least half of it fits in the time. No win can be shown in fewer than two.
  const outOfTime = ms * (1 + 0.5 / pairs) >= sampling.time_ms && pairs + earlier.main.length >= 2;
  if (pairs >= sampling.most || outOfTime) return false;
  if (sampling.fixed) {
    const { improves, gain, interval: [low, high] = [0, 0] } = comparePairs(bar, samples, plan);
    return pairs < PLAIN_ESTIMATE.pairs || !improves || (high - low) / 2 > PLAIN_ESTIMATE.reach * gain;
  }
  const judged = judgePairs(bar, joinSamples(earlier, samples), plan);
  if (judged !== "hopeless" && judged !== "unlikely") return judged === undefined;
  return (judged === "unlikely" && !sampling.hurry) || (earlier.main.length > 0 && pairs < SECOND_CHANCE);
}
