// What comparing trees with the baseline has shown so far.

import * as z from "zod";

/** One input: a seed for `same` or, with `timed`, for the evaluator that pfc times. */
export const Input = z.object({ seed: z.int(), timed: z.boolean().optional() });
export type Input = z.infer<typeof Input>;

export function hasInput(inputs: Input[], { seed, timed }: Input): boolean {
  return inputs.some((one) => one.seed === seed && one.timed === timed);
}

export const Difference = Input.extend({ detail: z.string() });
export type Difference = z.infer<typeof Difference>;

/** What one evaluation compared. */
export const Compared = z.object({
  /** The kept inputs that showed no difference. */
  met: z.array(Input),
  /** How many fresh seeds of `same`, and how many timed runs, gave the baseline's result. */
  seeds: z.int(),
  timed_runs: z.int(),
  /** How many inputs gave nothing to compare, because the baseline failed on them, and what happened the last time. */
  unusable: z.int(),
  problem: z.string().optional(),
  /** Why a timed run gave nothing to compare, if one did. */
  timed_problem: z.string().optional(),
  /** How long the baseline took for its last seed, and, at the start, whether another seed changes its result. */
  ms: z.number().optional(),
  seeded: z.boolean().optional(),
  /** The bytes of output, and how many of them were left out because they vary on the baseline itself. */
  bytes: z.number(),
  left_out: z.number(),
  differs: Difference.optional(),
});
export type Compared = z.infer<typeof Compared>;

export function nothingCompared(): Compared {
  return { met: [], seeds: 0, timed_runs: 0, unusable: 0, bytes: 0, left_out: 0 };
}

/** All of one tree's comparisons, added up. */
export interface TreeBehaviour extends Compared {
  /** The last time that an evaluation could not compare it. */
  stuck?: { seq: number; reason: string };
  /** It has had the test that a run ends with. */
  final?: boolean;
}

export interface Behaviour {
  /** By tree. An adoption empties this, since it brings a new baseline. */
  trees: Map<string, TreeBehaviour>;
  /** The inputs that have shown a difference, latest first. Every later change meets them before any other. */
  kept: Input[];
  /** Over the whole run: the seeds that were tried, how many of them were unusable, and why the last one was. */
  tried: number;
  unusable: number;
  problem?: string;
  /** How long the baseline takes for one seed. */
  usual_ms?: number;
  /** Why pfc could not take a difference out of main. */
  unmended?: string;
}

export function noBehaviour(): Behaviour {
  return { trees: new Map(), kept: [], tried: 0, unusable: 0 };
}
