import { evidence } from "../../score/deciding/betting.ts";
import { calmNoise, criticalT, RESIDUALS_NEEDED, rootMeanSquare, scatter } from "../../score/deciding/noise.ts";
import { centre, joinSamples, marginsOf, median, scoreAt, spread } from "../../score/deciding/pairs.ts";
import { MOST_PAIRS, type Sampling } from "../../score/deciding/sampling.ts";
import type { Compared, Judgement, Standard } from "../../score/deciding/verdict.ts";
import { barOf, isGross, judge, verdictOf } from "../../score/deciding/verdict.ts";
import { type Bar, gain, mean, rounded } from "../../score/gain.ts";
import type { Comparison, Noise, PairPlan, Samples } from "../../score/schemas.ts";
import { milliseconds } from "../../text/units.ts";
import { count } from "../../text/words.ts";
import { pairsAllowed, residualsOn } from "../judging/noise.ts";
import { verdictKey } from "../lookups.ts";
import { decidesPull, isSpare } from "../purposes.ts";
import type { Evaluation, State } from "../state.ts";
import type { Method } from "./method.ts";

// Judging a score that the machine's speed can move. The change and main are run back to back on one slot, pair after
// pair, until one of three tests decides or `decide_time` is up. docs/noise.md gives the method on one page.

type Pairs = Extract<Sampling, { kind: "pairs" }>;

/** An idle slot measures for only this share of `decide_time` at once, since it loses its runs if it is cancelled. */
export const IDLE_SHARE = 1 / 4;
/** A comparison that was left undecided gets this many pairs more each time it is asked for. */
const SECOND_CHANCE = 12;
/** While the noise is unknown, comparisons on so many slots report after a few pairs, so that each learns from the others. */
const LEARNING = { slots: 3, first: 4, later: 1 };
/** An estimate is good enough after so many pairs, once its 95% interval lies within this share of the gain. */
const PLAIN_ESTIMATE = { pairs: 8, reach: 0.15 };
/** So many pairs decide by themselves, if each margin is so many times the noise. */
const PLAIN = { pairs: 4, noises: 5 };
/** The t-test is for a quick answer. After this many pairs the test by betting can give one, and assumes less. */
const MOST_LOOKS = 16;

export const paired: Method = {
  applies: () => true,
  sampling: (state, _, evaluation) => evaluation.against && decidingPairs(state, evaluation),
};

/** Whether idle slots will continue a comparison that is left undecided. They do not if timings pause the lanes. */
export function hasIdleTime({ stopping, isolation, sessions }: State): boolean {
  return !stopping && !(isolation === "paused" && sessions.size > 0);
}

/** Pairs that measure a gain and decide nothing, so that the estimate is free of the luck that helps a change to win. */
export function estimatingPairs(state: State, { worker, against }: Evaluation, most: number): Pairs {
  const residuals = residualsOn(state, worker);
  const plan = {
    pairs: pairsAllowed(state),
    noise: calmNoise(residuals),
    usual: rootMeanSquare(residuals) || undefined,
  };
  return {
    kind: "pairs",
    aim: "estimate",
    main: against?.commit,
    earlier: { candidate: [], main: [] },
    plan,
    least: Math.min(3, most),
    most,
    time_ms: milliseconds(state.settings.decide_time),
  };
}

/** Pairs that end as soon as they decide. They add to those of the comparison that `evaluation` continues. */
export function decidingPairs(state: State, evaluation: Evaluation, least = 1): Pairs {
  const { continues, tree, against, worker, work = "" } = evaluation;
  const fresh = estimatingPairs(state, evaluation, MOST_PAIRS);
  const spare = isSpare(evaluation);
  const before = continues ? state.verdicts.get(verdictKey(tree, against?.tree)) : undefined;
  const attempt = before ? before.verdict?.plan?.attempt : (state.attempts.get(work)?.length ?? 0) + 1;
  const unknown = residualsOn(state, worker).length < RESIDUALS_NEEDED && fresh.plan.pairs > RESIDUALS_NEEDED;
  const learning = unknown && decidesPull(evaluation) && state.slots >= LEARNING.slots;
  return {
    ...fresh,
    aim: !spare && (hasIdleTime(state) || state.ready.size > 1) ? "hurry" : "decide",
    earlier: { candidate: before?.samples ?? [], main: before?.main_samples ?? [] },
    plan: { ...fresh.plan, attempt, learning: learning || undefined },
    least: before ? 1 : least,
    most: learning ? LEARNING[before ? "later" : "first"] : MOST_PAIRS,
    time_ms: fresh.time_ms * (spare ? IDLE_SHARE : 1),
  };
}

/** Whether a comparison stopped only to share what it had learnt of the noise. */
export function isCutShort({ outcome, plan, hopeless }: Comparison): boolean {
  return outcome === "undecided" && plan?.learning === true && !hopeless;
}

/** On the worker: whether to begin another pair, after `samples` have taken `ms`. */
export function needsPair(sampling: Pairs, bar: Bar, samples: Samples, ms: number): boolean {
  const { aim, earlier, plan } = sampling;
  const pairs = samples.main.length;
  if (pairs < sampling.least) return true;
  // One more pair is begun if at least half of it fits in the time. No win can be shown in fewer than two.
  const outOfTime = ms * (1 + 0.5 / pairs) >= sampling.time_ms && pairs + earlier.main.length >= 2;
  if (pairs >= sampling.most || outOfTime) return false;
  if (aim === "estimate") {
    const { improves, gain, interval: [low, high] = [0, 0] } = comparePairs(bar, samples, plan).verdict;
    return pairs < PLAIN_ESTIMATE.pairs || !improves || (high - low) / 2 > PLAIN_ESTIMATE.reach * gain;
  }
  const judged = judgePairs(bar, joinSamples(earlier, samples), plan);
  if (judged !== "hopeless" && judged !== "unlikely") return judged === undefined;
  return (judged === "unlikely" && aim !== "hurry") || (earlier.main.length > 0 && pairs < SECOND_CHANCE);
}

/** The standard error of the mean margin, by the run's usual noise `sd` or these margins' own, whichever is larger. */
function standardError(margins: readonly number[], sd = 0): number {
  return Math.max(sd, scatter(margins)) / Math.sqrt(margins.length);
}

/** Whether the margins lean above zero. The t-test looks after each pair from the `first` on. */
function leanAbove(
  margins: number[],
  { usual, noise, attempt = 1 }: PairPlan,
  proof: Standard,
  first: number,
): boolean {
  // A change that is often far slower must not win, so it has to be ahead on average too, but for the widest margins.
  const cut = Math.round(margins.length / 20 + 0.1);
  if (!(mean(margins.toSorted((one, other) => one - other).slice(cut, margins.length - cut)) > 0)) return false;
  // No error in the estimate of the noise could explain margins that are all so large.
  const enough = usual && margins.length >= PLAIN.pairs + 2 * Math.log2(attempt);
  if (enough && Math.min(...margins) > PLAIN.noises * Math.max(usual, scatter(margins))) return true;
  if (evidence(margins) >= proof.wealth) return true;
  for (let pairs = first; noise && pairs <= Math.min(MOST_LOOKS, margins.length); pairs++) {
    const seen = margins.slice(0, pairs);
    if (mean(seen) > criticalT(proof.p, noise.df) * standardError(seen, noise.sd)) return true;
  }
  return false;
}

export function judgePairs(bar: Bar, samples: Samples, plan: PairPlan): Judgement {
  const { noise, usual = 0 } = plan;
  const margins = marginsOf(bar.goal, samples);
  if (margins.length === 1 && isGross(mean(margins), usual)) return "not_better";
  if (margins.length >= 8 && margins.every((value) => value === 0)) return "not_better";
  const beyond = (level: number, sign: number): number[] => margins.map((value) => sign * (value - level));
  const judged = judge(barOf(bar, median(samples.main)), plan, {
    showsAbove: (level, proof) => leanAbove(beyond(level, 1), plan, proof, 2),
    showsBelow: (level, proof) => leanAbove(beyond(level, -1), plan, proof, 1),
    noise: noise?.sd ?? (spread(margins) || rootMeanSquare(margins)),
  });
  // A tree that has lost every pair is not left undecided. One or two more pairs will show that it is not better.
  return judged !== "not_better" && !noise && margins.every((value) => value < 0) ? undefined : judged;
}

/** The estimated true margin, with its 95% interval. The method by ranks needs about eight pairs, so fewer use the mean. */
function estimate(margins: readonly number[], noise?: Noise): ReturnType<typeof centre> {
  if (margins.length >= 8) return centre(margins);
  const reach = criticalT(0.025, noise?.df ?? Math.max(1, margins.length - 1)) * standardError(margins, noise?.sd);
  return { at: mean(margins), interval: [mean(margins) - reach, mean(margins) + reach] };
}

/** The verdict on all the pairs so far. Means would follow outliers, so the score is main's median moved by the gain. */
export function comparePairs(bar: Bar, samples: Samples, plan: PairPlan): Compared {
  const { goal } = bar;
  // Both scores are rounded alike, so that a margin of zero gives a gain of exactly zero.
  const main = rounded(median(samples.main));
  // A share of the score means nothing when scores cross zero, so there plain differences serve.
  const relative = [...samples.candidate, ...samples.main].every(
    (one) => one !== 0 && Math.sign(one) === Math.sign(main),
  );
  const differences = samples.main.map((other, index) => gain(goal, samples.candidate[index] ?? other, other));
  const { at, interval } = relative ? estimate(marginsOf(goal, samples), plan.noise) : estimate(differences);
  const scoreFor = (value: number): number => {
    const score = relative ? scoreAt(goal, main, value) : main + (goal === "min" ? -value : value);
    return Number.isNaN(score) ? main : rounded(score);
  };
  const [low = 0, high = 0] = interval.map((end) => gain(goal, scoreFor(end), main));
  const [score, runs] = [scoreFor(at), count(samples.main.length, "pair")];
  const verdict = verdictOf(bar, judgePairs(bar, samples, plan), { score, main, interval: [low, high], runs });
  return { score, main, verdict: { method: "paired", plan, ...verdict } };
}
