import { type Bar, beats, gain, gainNeeded, showGain, showInterval, showScore } from "../gain.ts";
import type { Comparison, PairPlan } from "../schemas.ts";
import { leastGain } from "./noise.ts";
import { margin } from "./pairs.ts";

// What all ways of judging share: when a noisy comparison is over, and how a verdict is worded.

/** Both sides' scores, and the verdict on them. */
export type Compared = { score: number; main: number; verdict: Comparison };

/** What it takes to show a claim: so much wealth in the test by betting, or so small a p in the t-test. */
export type Standard = { wealth: number; p: number };

const BETTER: Standard = { wealth: 100, p: 0.001 };
const NOT_BETTER: Standard = { wealth: 20, p: 0.005 };
const NOT_WORTH_MORE: Standard = { wealth: 10, p: 0.04 };

/** A gain of 2% is worth waiting for, and so is a smaller one that is three times a run's noise. */
const WORTH_WAITING = { gain: 0.02, noises: 3 };
/** However noisy the score, pfc goes on looking for a gain as large as this. */
const LARGE_GAIN = 0.08;
const MOST_PAIRS_COUNTED = 150;

/** What a comparison's runs show. A `level` is a margin: a gain as a share of the score. */
export interface Evidence {
  showsAbove(level: number, proof: Standard): boolean;
  showsBelow(level: number, proof: Standard): boolean;
  /** The usual error of a pair. */
  noise: number;
}

/**
 * `unlikely` and `hopeless` leave the comparison undecided. The first means that a worthwhile gain is unlikely. The
 * second means that even the least gain that `decide_time` could show is unlikely.
 */
export type Judgement = "better" | "not_better" | "unlikely" | "hopeless" | undefined;

/** `min_improvement`, as a margin over `main`. */
export function barOf(bar: Bar, main: number): number {
  if (bar.min_improvement === "0") return 0;
  return margin(bar.goal, main + (bar.goal === "min" ? -1 : 1) * gainNeeded(bar, main), main);
}

/** What the runs so far show, or undefined if more of them may tell. */
export function judge(bar: number, { pairs, attempt = 1 }: PairPlan, evidence: Evidence): Judgement {
  // The k-th comparison of one submission needs k² times the proof, so that all of them share one error budget.
  const share = attempt ** 2;
  if (evidence.showsAbove(bar, { wealth: BETTER.wealth * share, p: BETTER.p / share })) return "better";
  if (evidence.showsBelow(bar, NOT_BETTER)) return "not_better";
  const worthwhile = Math.min(WORTH_WAITING.gain, (WORTH_WAITING.noises * evidence.noise) / Math.SQRT2);
  const visible = Math.min(LARGE_GAIN, 0.8 * leastGain(evidence.noise, Math.min(pairs, MOST_PAIRS_COUNTED)));
  if (evidence.showsBelow(bar + visible, NOT_WORTH_MORE)) return "hopeless";
  return worthwhile > visible && evidence.showsBelow(bar + worthwhile, NOT_WORTH_MORE) ? "unlikely" : undefined;
}

/** Whether one margin is so bad that no noise explains it: three times worse, and ten times the noise. */
export function isGross(value: number, noise: number): boolean {
  return value < -Math.min(1.8, Math.max(1, 10 * noise));
}

/** Compares two scores that carry no noise. */
export function compareExactly(bar: Bar, score: number, main: number): Comparison {
  const [improves, gained] = [beats(bar, score, main), gain(bar.goal, score, main)];
  const numbers = `${showScore(score)} against main's ${showScore(main)}, ${showGain(bar.goal, score, main)}`;
  const tooSmall = gained > 0 && !improves ? `, short of min_improvement ${bar.min_improvement}` : "";
  return { method: "exact", improves, gain: gained, reason: numbers + tooSmall };
}

/** Both sides' scores, the 95% interval of the gain, and the runs that these rest on, in words. */
type Estimate = { score: number; main: number; interval: [number, number]; runs: string };

export function verdictOf(bar: Bar, judged: Judgement, estimate: Estimate): Omit<Comparison, "method"> {
  const { score, main, interval, runs } = estimate;
  const plain = compareExactly(bar, score, main);
  const improves = judged === "better" && plain.improves;
  const outcome = improves ? "better" : judged === "not_better" ? judged : "undecided";
  const doubt = interval[0] > 0 || interval[1] < 0 ? "too few runs to be sure: " : "within noise: ";
  const reason = `${outcome === "undecided" ? doubt : ""}${plain.reason} (${showInterval(interval, main)}, ${runs})`;
  return { outcome, hopeless: judged === "hopeless" || undefined, improves, gain: plain.gain, interval, reason };
}
