import { agree, gain, mean } from "../gain.ts";
import { degreesOf, trimmed } from "../guards/table.ts";
import type { Goal, Samples } from "../schemas.ts";
import { criticalT } from "./noise.ts";
import { median } from "./pairs.ts";
import { isCoarse, SURE_RUNS } from "./precision.ts";

// What a holdout with no tolerance says of a win. Every gain here is a share of main's score.

/** A gain of this size or more must show on the holdout too, by at least `REAL_PART` of itself. */
const LARGE_GAIN = 0.1;
const REAL_PART = 0.1;
/** Runs go on until they rule out a loss of this size. */
const HARMLESS_LOSS = 0.02;
/** The most pairs that a holdout in doubt gets: within `decide_time`, and however long they take. */
const MOST_PAIRS = { inTime: 100, anyway: 6 };
/** One-sided error rates. A verdict needs more proof while there will be further looks. */
const P = { early: 0.005, last: 0.05 };

/** `worse` and `unreal` refuse the change. `in_doubt` asks for another pair, and after the last one it is no pass. */
export type HoldoutVerdict = "passed" | "worse" | "unreal" | "in_doubt";

export interface HoldoutClaim {
  goal: Goal;
  /** The gain on the evaluator, from `shareGained`. */
  claimed: number;
}

/** The gain of `score` as a share of `before`. A score of zero has no shares, so that gives 0. */
export function shareGained(goal: Goal, score: number, before: number): number {
  return before === 0 ? 0 : gain(goal, score, before) / Math.abs(before);
}

/**
 * Judges the holdout's runs of a change and of main, which are paired by position. With `last`, no more runs will come,
 * and a single pair is then taken as exact.
 */
export function judgeHoldout({ goal, claimed }: HoldoutClaim, samples: Samples, last: boolean): HoldoutVerdict {
  const { candidate, main } = samples;
  const exact = agree(candidate) && agree(main) && !isCoarse(mean(candidate), mean(main));
  if (main.length < (last ? 1 : exact ? 2 : 3)) return "in_doubt";
  const size = Math.abs(median(main));
  const { at, error } = trimmed(main.map((other, pair) => gain(goal, candidate[pair] ?? other, other) / (size || 1)));
  const reach = (p: number): number => (error === 0 ? 0 : error * criticalT(p, degreesOf(main.length)));
  const needed = claimed >= LARGE_GAIN * (1 - 1e-9) && size > 0 ? REAL_PART * claimed * (1 - 1e-9) : 0;
  // A coarse timer can give a few equal pairs by chance, so a refusal waits for more of them.
  const chance = error === 0 && !exact && !last && main.length < SURE_RUNS;
  const doubt = reach(last ? P.last : P.early);
  if (!chance && at + doubt < needed) return at + doubt < 0 ? "worse" : "unreal";
  if (needed > 0) return at - doubt >= needed ? "passed" : "in_doubt";
  return last || (error === 0 ? at >= 0 : at - reach(P.last) > -HARMLESS_LOSS) ? "passed" : "in_doubt";
}

/** Whether to begin another pair of the holdout. `inTime` says that `decide_time` is not up yet. */
export function needsHoldoutPair(claim: HoldoutClaim, samples: Samples, inTime: boolean): boolean {
  return (
    samples.main.length < MOST_PAIRS[inTime ? "inTime" : "anyway"] && judgeHoldout(claim, samples, false) === "in_doubt"
  );
}
