import * as z from "zod";
import { type Bar, mean } from "../gain.ts";
import type { Comparison } from "../schemas.ts";
import { PairPlan, Samples } from "../schemas.ts";
import { compareSamples } from "./compare.ts";
import { comparePairs, judgePairs, pairedScores } from "./paired.ts";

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
  /** Pairs that add to `earlier`, until they decide or `time_ms` is up. With `fixed`, they only estimate the gain. */
  z.object({
    kind: z.literal("pairs"),
    main: z.string(),
    earlier: Samples,
    plan: PairPlan,
    least: z.int(),
    most: z.int(),
    time_ms: z.number(),
    fixed: z.boolean(),
    /** Whether to stop as soon as a gain that is worth waiting for is unlikely. */
    hurry: z.boolean().optional(),
  }),
]);
export type Sampling = z.infer<typeof Sampling>;

/** The most pairs in one evaluation. */
export const MOST_PAIRS = 500;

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
