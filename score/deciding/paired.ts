import { count } from "../../text/words.ts";
import type { Bar } from "../gain.ts";
import { gain, mean, rounded } from "../gain.ts";
import type { Comparison, Goal, Noise, PairPlan, Samples } from "../schemas.ts";
import { evidence } from "./betting.ts";
import { criticalT, residualsOf, rootMeanSquare } from "./noise.ts";
import { centre, marginsOf, median, scoreAt, spread } from "./pairs.ts";
import type { Estimate, Evidence, Judgement, Standard } from "./verdict.ts";
import { barOf, isGross, judge, verdictOf } from "./verdict.ts";

// A comparison in pairs, for a score that the machine's speed can move.

/** The t-test is for a quick answer. After this many pairs the test by betting can give one, and assumes less. */
const MOST_LOOKS = 16;
/** So many pairs decide by themselves, if each margin is so many times the noise. */
const PLAIN = { pairs: 4, noises: 5 };

/**
 * The standard error of the mean margin. It uses the candidate's own scatter if that is larger than the run's usual
 * noise `sd`.
 */
function standardError(margins: readonly number[], sd: number): number {
  const own = margins.length > 1 ? rootMeanSquare(residualsOf(margins)) : 0;
  return Math.max(sd, own) / Math.sqrt(margins.length);
}

/** Whether the t-test has shown a mean above zero, after any of the pairs from the `first` on. */
function passesTTest(margins: readonly number[], { sd, df }: Noise, { p }: Standard, first: number): boolean {
  const needed = criticalT(p, df);
  for (let pairs = first; pairs <= Math.min(MOST_LOOKS, margins.length); pairs++) {
    const seen = margins.slice(0, pairs);
    if (mean(seen) > (needed * sd) / Math.sqrt(pairs) && mean(seen) > needed * standardError(seen, sd)) return true;
  }
  return false;
}

/** Whether every margin is so far above zero that no error in the estimate of the noise could explain it. */
function isPlain(margins: readonly number[], { usual, attempt = 1 }: PairPlan): boolean {
  if (!usual || margins.length < PLAIN.pairs + 2 * Math.log2(attempt)) return false;
  return Math.min(...margins) > PLAIN.noises * Math.max(usual, rootMeanSquare(residualsOf(margins)));
}

/**
 * The estimated true margin, with its 95% interval. The method by ranks needs about eight pairs, so fewer use the mean.
 */
function estimate(margins: readonly number[], noise: Noise | undefined): ReturnType<typeof centre> {
  if (margins.length >= 8) return centre(margins);
  const at = mean(margins);
  const reach = criticalT(0.025, noise?.df ?? Math.max(1, margins.length - 1)) * standardError(margins, noise?.sd ?? 0);
  return { at, interval: [at - reach, at + reach] };
}

/** Whether the candidate is ahead on average too, once the widest margins either way are left out. */
function aheadOnAverage(margins: readonly number[]): boolean {
  const cut = Math.round(margins.length / 20 + 0.1);
  return mean(margins.toSorted((one, other) => one - other).slice(cut, margins.length - cut)) > 0;
}

export function judgePairs(bar: Bar, samples: Samples, plan: PairPlan): Judgement {
  const margins = marginsOf(bar.goal, samples);
  const [first = 0] = margins;
  const { noise, usual = 0 } = plan;
  if (margins.length === 1 && isGross(first, usual)) return "not_better";
  if (margins.length >= 8 && margins.every((value) => value === 0)) return "not_better";
  const shows = (beyond: number[], proof: Standard, from: number): boolean =>
    aheadOnAverage(beyond) &&
    (isPlain(beyond, plan) ||
      evidence(beyond) >= proof.wealth ||
      (noise !== undefined && passesTTest(beyond, noise, proof, from)));
  const pairs: Evidence = {
    showsAbove: (level, proof) =>
      shows(
        margins.map((value) => value - level),
        proof,
        2,
      ),
    showsBelow: (level, proof) =>
      shows(
        margins.map((value) => level - value),
        proof,
        1,
      ),
    noise: noise?.sd ?? (spread(margins) || rootMeanSquare(margins)),
  };
  const judged = judge(pairs, bar.min_improvement === "0" ? 0 : barOf(bar, median(samples.main)), plan);
  // A tree that has lost every pair is not left undecided. One or two more pairs will show that it is not
  // better.
  return judged !== "not_better" && !noise && margins.every((value) => value < 0) ? undefined : judged;
}

/**
 * Main's median, and the candidate's score as that median moved by the estimated gain. Plain means would follow the
 * outliers.
 */
export function pairedScores(goal: Goal, samples: Samples, noise?: Noise): Estimate {
  // Both scores are rounded alike, so that a margin of zero gives a gain of exactly zero.
  const main = rounded(median(samples.main));
  // A share of the score means nothing when scores cross zero, so there plain differences serve.
  const relative = [...samples.candidate, ...samples.main].every(
    (sample) => sample !== 0 && Math.sign(sample) === Math.sign(main),
  );
  const differences = samples.main.map((other, index) => gain(goal, samples.candidate[index] ?? other, other));
  const { at, interval } = relative ? estimate(marginsOf(goal, samples), noise) : estimate(differences, undefined);
  const scoreFor = (value: number): number => {
    const score = relative ? scoreAt(goal, main, value) : main + (goal === "min" ? -value : value);
    return Number.isNaN(score) ? main : rounded(score);
  };
  return {
    score: scoreFor(at),
    main,
    interval: [gain(goal, scoreFor(interval[0]), main), gain(goal, scoreFor(interval[1]), main)],
  };
}

/** The verdict on all the pairs so far. */
export function comparePairs(bar: Bar, samples: Samples, plan: PairPlan): Comparison {
  const scores = pairedScores(bar.goal, samples, plan.noise);
  return {
    method: "paired",
    plan,
    ...verdictOf(bar, judgePairs(bar, samples, plan), scores, count(samples.main.length, "pair")),
  };
}
