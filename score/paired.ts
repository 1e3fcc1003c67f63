import tCdf from "@stdlib/stats-base-dists-t-cdf";
import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import { count } from "../text/words.ts";
import { evidence } from "./betting.ts";
import { compareExactly } from "./compare.ts";
import type { Bar } from "./gain.ts";
import { finite, gain, gainNeeded, mean, showInterval } from "./gain.ts";
import { leastGain, residualsOf, rootMeanSquare } from "./noise.ts";
import { centre, margin, marginsOf, median, scoreAt, spread } from "./pairs.ts";
import type { Comparison, Goal, Noise, PairPlan, Samples } from "./schemas.ts";

// When a comparison in pairs is over. A change that does nothing is called better about once in a hundred.

/** The evidence that wins: alone, and beside the t-test, which then takes most of that one in a hundred. */
const WINS = { alone: 90, beside: 400 };
const LOSES = 20;
const HOPELESS = 10;

/** The t-test's level after 1, 2, 3… pairs. It looks no further. With time for only a few, it looks sooner. */
const LEVELS = { usual: [0, 0, 0.011, 0.005, 0.002, 0.001, 0.001, 0.001], hurried: [0, 0.003, 0.0165, 0.001, 0.001] };
const MOST_PAIRS_COUNTED = 150;

/** The standard error of the mean margin. A candidate that scatters more than the run has is held to its own scatter. */
function standardError(margins: readonly number[], sd: number): number {
  const own = margins.length > 1 ? rootMeanSquare(residualsOf(margins)) : 0;
  return Math.max(sd, own) / Math.sqrt(margins.length);
}

/** The chance of so large a mean margin if the change does nothing. */
function tTest(margins: readonly number[], { sd, df }: Noise): { p: number } {
  return { p: tCdf(-mean(margins) / standardError(margins, sd), df) };
}

/** The true margin as far as it can be told, with its 95% interval. Ranks need about eight pairs to give one. */
function estimate(margins: readonly number[], noise: Noise | undefined): ReturnType<typeof centre> {
  if (margins.length >= 8) return centre(margins);
  const at = mean(margins);
  const reach = tQuantile(0.975, noise?.df ?? Math.max(1, margins.length - 1)) * standardError(margins, noise?.sd ?? 0);
  return { at, interval: [at - reach, at + reach] };
}

/** A t-test that could not look while the noise was being learnt has spent nothing, so its first look gets the widest level. */
function levelAt(pairs: number, plan: PairPlan): number {
  const levels = plan.pairs <= 3 ? LEVELS.hurried : LEVELS.usual;
  return pairs === plan.first_look ? Math.max(...levels.slice(0, pairs)) : (levels[pairs - 1] ?? 0);
}

/** Whether the candidate is ahead on average too, once the widest margins either way are left out. */
function aheadOnAverage(margins: readonly number[]): boolean {
  const cut = Math.round(margins.length / 20 + 0.1);
  return mean(margins.toSorted((one, other) => one - other).slice(cut, margins.length - cut)) > 0;
}

/**
 * What the margins so far show, or undefined if more pairs may tell. `bar` is `min_improvement` as a margin.
 * `hopeless` is no answer either, but says that the time allowed would hardly bring one.
 */
function judgeMargins(
  margins: readonly number[],
  bar: number,
  plan: PairPlan,
): "better" | "not_better" | "hopeless" | undefined {
  const pairs = margins.length;
  const short = (level: number): number[] => margins.map((value) => level - value);
  const { noise } = plan;
  const shown = noise
    ? evidence(margins) >= WINS.beside || (levelAt(pairs, plan) > 0 && tTest(margins, noise).p < levelAt(pairs, plan))
    : evidence(margins) >= WINS.alone;
  if (shown && aheadOnAverage(margins) && estimate(margins, noise).at >= bar) return "better";
  if (pairs >= 8 && margins.every((value) => value === 0)) return "not_better";
  if (evidence(short(bar)) >= LOSES || (noise && pairs >= 2 && pairs <= 20 && tTest(short(bar), noise).p < 0.005))
    return "not_better";
  if (pairs < 12 || pairs % 4 !== 0) return undefined;
  const visible = 0.8 * leastGain(spread(margins) || rootMeanSquare(margins), Math.min(plan.pairs, MOST_PAIRS_COUNTED));
  return evidence(short(Math.min(visible, 0.08))) >= HOPELESS ? "hopeless" : undefined;
}

export function judgePairs(bar: Bar, samples: Samples, plan: PairPlan): ReturnType<typeof judgeMargins> {
  const main = bar.min_improvement === "0" ? 0 : median(samples.main);
  const least = margin(bar.goal, main + (bar.goal === "min" ? -1 : 1) * gainNeeded(bar, main), main);
  return judgeMargins(marginsOf(bar.goal, samples), least, plan);
}

/** Main's median, and the candidate's score beside that as the pairs put it. Means would follow the outliers. */
export function pairedScores(
  goal: Goal,
  samples: Samples,
  noise?: Noise,
): { score: number; main: number; interval: [number, number] } {
  const main = median(samples.main);
  // A share of the score means nothing when scores cross zero, so there plain differences serve.
  const relative = [...samples.candidate, ...samples.main].every(
    (sample) => sample !== 0 && Math.sign(sample) === Math.sign(main),
  );
  const differences = samples.main.map((other, index) => gain(goal, samples.candidate[index] ?? other, other));
  const { at, interval } = relative ? estimate(marginsOf(goal, samples), noise) : estimate(differences, undefined);
  const scoreFor = (value: number): number => {
    const score = relative ? scoreAt(goal, main, value) : main + (goal === "min" ? -value : value);
    return Number.isNaN(score) ? main : finite(Number(finite(score).toPrecision(12)));
  };
  return {
    score: scoreFor(at),
    main,
    interval: [gain(goal, scoreFor(interval[0]), main), gain(goal, scoreFor(interval[1]), main)],
  };
}

/** The verdict on all the pairs so far. */
export function comparePairs(bar: Bar, samples: Samples, plan: PairPlan): Comparison {
  const judged = judgePairs(bar, samples, plan);
  const { score, main, interval } = pairedScores(bar.goal, samples, plan.noise);
  const plain = compareExactly(bar, score, main);
  const improves = judged === "better" && plain.improves;
  const outcome = improves ? "better" : judged === "not_better" ? judged : "undecided";
  const doubt = interval[0] > 0 ? "too few pairs to be sure: " : "within noise: ";
  return {
    method: "paired",
    outcome,
    hopeless: judged === "hopeless" || undefined,
    plan,
    improves,
    gain: plain.gain,
    interval,
    reason: `${outcome === "undecided" ? doubt : ""}${plain.reason} (${showInterval(interval, main)}, ${count(samples.main.length, "pair")})`,
  };
}
