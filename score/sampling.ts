import * as z from "zod";
import { compareSamples, nextSide } from "./compare.ts";
import { agree, type Bar, beats, mean } from "./gain.ts";
import { judgeHoldout } from "./holdout.ts";
import { comparePairs, judgePairs, pairedScores } from "./paired.ts";
import { runsToConfirm } from "./precision.ts";
import type { Comparison, Side } from "./schemas.ts";
import { PairPlan, Samples } from "./schemas.ts";

export const Sampling = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("repeat"), times: z.int() }),
  z.object({
    kind: z.literal("calibrate"),
    score: z.number().optional(),
    seeds: z.boolean(),
    rebuild: z.enum(["always", "if_noisy", "never"]),
    time_ms: z.number(),
  }),
  /** Once, and again while that beats `main` and could be luck. */
  z.object({ kind: z.literal("confirm"), main: z.number() }),
  /** Pairs of the holdout, until they settle whether the gain `claimed` is real. */
  z.object({ kind: z.literal("holdout"), main: z.string(), claimed: z.number(), time_ms: z.number() }),
  /** So many runs a side, against the commit `main`. */
  z.object({ kind: z.literal("compare"), main: z.string(), times: z.int() }),
  /** Pairs that add to `earlier`, until they decide or `time_ms` is up. With `fixed`, no result ends them sooner. */
  z.object({
    kind: z.literal("pairs"),
    main: z.string(),
    earlier: Samples,
    plan: PairPlan,
    least: z.int(),
    most: z.int(),
    time_ms: z.number(),
    fixed: z.boolean(),
    /** Whether to give up as soon as a gain that is worth waiting for is unlikely. */
    hurry: z.boolean().optional(),
  }),
]);
export type Sampling = z.infer<typeof Sampling>;

/** An evaluation's samples so far, how many runs gave them, and how long that took. */
export interface Taken {
  samples: Samples;
  runs: number;
  ms: number;
}

/** The most pairs in one evaluation. */
export const MOST_PAIRS = 500;
/** A comparison that was given up gets this many pairs more each time it is asked for. */
const SECOND_CHANCE = 12;
/** The most pairs that a holdout in doubt gets: within `decide_time`, and however long they take. */
const HOLDOUT_PAIRS = { inTime: 100, anyway: 6 };

export function joinSamples(earlier: Samples, later: Samples): Samples {
  return { candidate: [...earlier.candidate, ...later.candidate], main: [...earlier.main, ...later.main] };
}

/** The commit that is run beside the candidate, if one is. */
export function rivalOf(sampling: Sampling): string | undefined {
  return "main" in sampling && typeof sampling.main === "string" ? sampling.main : undefined;
}

/** Whether a comparison's runs so far make the candidate's score a win. */
export function isAhead(sampling: Sampling, bar: Bar, samples: Samples): boolean {
  if (sampling.kind !== "pairs") return compareSamples(bar, samples).improves;
  return judgePairs(bar, joinSamples(sampling.earlier, samples), sampling.plan) === "better";
}

function needsPair(sampling: Extract<Sampling, { kind: "pairs" }>, bar: Bar, { samples, runs, ms }: Taken): boolean {
  const pairs = runs / 2;
  if (pairs < sampling.least) return true;
  // One more pair is begun if at least half of it fits in the time. No win can be shown in fewer than two.
  const outOfTime = ms * (1 + 0.5 / pairs) >= sampling.time_ms && pairs + sampling.earlier.main.length >= 2;
  if (pairs >= sampling.most || outOfTime) return false;
  const judged = sampling.fixed ? undefined : judgePairs(bar, joinSamples(sampling.earlier, samples), sampling.plan);
  if (judged !== "hopeless" && judged !== "unlikely") return judged === undefined;
  return (judged === "unlikely" && !sampling.hurry) || (sampling.earlier.main.length > 0 && pairs < SECOND_CHANCE);
}

function needsHoldout(
  { claimed, time_ms }: Extract<Sampling, { kind: "holdout" }>,
  { goal }: Bar,
  { samples, runs, ms }: Taken,
): boolean {
  const allowed = runs / 2 < (ms < time_ms ? HOLDOUT_PAIRS.inTime : HOLDOUT_PAIRS.anyway);
  return allowed && judgeHoldout({ goal, claimed }, samples, false) === "in_doubt";
}

/** Whether `scores` look like an exact win over `main`, and are too few to be sure of that. */
export function isUnconfirmed(bar: Bar & { strict?: boolean }, scores: number[], main: number): boolean {
  return (
    agree(scores) && beats(bar, mean(scores), main) && scores.length < runsToConfirm(bar.strict, mean(scores), main)
  );
}

/** The side to run next, or undefined when an evaluation has all that it needs. `random` picks who starts a pair. */
export function sideToRun(
  sampling: Exclude<Sampling, { kind: "calibrate" }>,
  bar: Bar,
  taken: Taken,
  random: () => number,
): Side | undefined {
  const { samples, runs } = taken;
  if (sampling.kind === "compare") return runs < 2 * sampling.times ? nextSide(samples) : undefined;
  if (sampling.kind === "pairs" || sampling.kind === "holdout") {
    if (runs % 2 === 1) return samples.main.length < samples.candidate.length ? "main" : "candidate";
    if (!(sampling.kind === "pairs" ? needsPair(sampling, bar, taken) : needsHoldout(sampling, bar, taken)))
      return undefined;
    return random() < 0.5 ? "candidate" : "main";
  }
  const more =
    sampling.kind === "repeat"
      ? runs < sampling.times
      : runs === 0 || isUnconfirmed(bar, samples.candidate, sampling.main);
  return more ? "candidate" : undefined;
}

/** Both sides' scores and the verdict. Runs that `repeats` fixed have no `plan`. */
export function compareSides(
  bar: Bar,
  samples: Samples,
  plan: PairPlan | undefined,
): { score: number; main: number; verdict: Comparison } {
  if (!plan) return { score: mean(samples.candidate), main: mean(samples.main), verdict: compareSamples(bar, samples) };
  const { score, main } = pairedScores(bar.goal, samples, plan.noise);
  return { score, main, verdict: comparePairs(bar, samples, plan) };
}
