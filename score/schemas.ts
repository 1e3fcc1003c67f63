import * as z from "zod";

export const Goal = z.enum(["min", "max"]);
export type Goal = z.infer<typeof Goal>;

export const Side = z.enum(["candidate", "main"]);
export type Side = z.infer<typeof Side>;

/** The standard deviation of a pair's margin, and its degrees of freedom. */
export const Noise = z.object({ sd: z.number(), df: z.int() });
export type Noise = z.infer<typeof Noise>;

/** What a noisy comparison goes by, beside its runs. */
export const PairPlan = z.object({
  /** The pairs that `decide_time` allows. */
  pairs: z.int(),
  /** The run's noise. Given only if it is well known, and close to a bell curve. */
  noise: Noise.optional(),
  /** A pair's usual error, even if it is based on few runs. */
  usual: z.number().optional(),
  /** Which of its submission's comparisons this is, from 1. */
  attempt: z.int().optional(),
  /** It takes only a few pairs for now, so that comparisons that run side by side learn the noise together. */
  learning: z.boolean().optional(),
  /** Only format 2 has this. */
  first_look: z.int().optional(),
});
export type PairPlan = z.infer<typeof PairPlan>;

export const Comparison = z.object({
  method: z.enum(["exact", "welch", "paired"]),
  /** Only for a noisy score with `repeats: auto`. An undecided comparison can go on. */
  outcome: z.enum(["better", "not_better", "undecided"]).optional(),
  /** The comparison ended early as undecided, since the rest of its time was unlikely to change that. */
  hopeless: z.boolean().optional(),
  plan: PairPlan.optional(),
  improves: z.boolean(),
  /** In the score's own unit; positive is better. */
  gain: z.number(),
  interval: z.tuple([z.number(), z.number()]).optional(),
  p: z.number().optional(),
  reason: z.string(),
});
export type Comparison = z.infer<typeof Comparison>;

export const Samples = z.object({ candidate: z.array(z.number()), main: z.array(z.number()) });
export type Samples = z.infer<typeof Samples>;

/** How lanes were kept from a run: on other cores, or paused. Or they shared its cores, or the worker had none. */
export const Isolation = z.enum(["cores", "paused", "shared", "alone"]);
export type Isolation = z.infer<typeof Isolation>;

export const Metrics = z.record(z.string(), z.number());
export type Metrics = z.infer<typeof Metrics>;

/** The metrics that every tree must have, with their values at the baseline. */
export const Columns = z.object({ names: z.array(z.string()), values: z.array(z.number()) });
export type Columns = z.infer<typeof Columns>;

/** A tree's value for each of the columns. In a comparison, `before` has main's, and `errors` are those of the difference. */
export const Table = z.object({
  runs: z.int(),
  values: z.array(z.number()),
  before: z.array(z.number()).optional(),
  errors: z.array(z.number()).optional(),
});
export type Table = z.infer<typeof Table>;

/**
 * The result of testing a guard on a pattern. `unproven` means that it looked broken, but within the noise. That passes
 * with a flag.
 */
export const GuardTest = z.object({
  guard: z.string(),
  outcome: z.enum(["holds", "unproven", "in_doubt", "broken"]),
  text: z.string(),
});
export type GuardTest = z.infer<typeof GuardTest>;

/** What the baseline's further runs showed: whether one seed always gives one score, and whether builds of one tree differ. */
export const Calibration = z.object({ seeded: z.boolean(), builds_vary: z.boolean() });
export type Calibration = z.infer<typeof Calibration>;

/** Each metric's points, as a step and a value. */
export const Curves = z.record(z.string(), z.array(z.tuple([z.number(), z.number()])));
export type Curves = z.infer<typeof Curves>;
