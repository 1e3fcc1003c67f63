import * as z from "zod";
import { Workloads } from "../run/views/figures/workloads.ts";
import { Comparison, Metrics } from "../score/schemas.ts";

// The answer to `pfc evaluate`. It has a file of its own, so that the command need not load every other schema.

export const Evaluated = z.object({
  receipt: z.string(),
  tree: z.string(),
  score: z.number().nullable(),
  main_score: z.number().nullable(),
  /** The signed verdict on `tree` against main, or with `compare`, against its base. */
  verdict: Comparison.nullable(),
  /** Whether it is expected to land. Null when that takes a comparison under noise. */
  improves: z.boolean().nullable(),
  /** What was compared: the commit with `main`, the commit with its older `base`, or its `merge` with main. */
  judged: z.enum(["main", "base", "merge"]),
  base_score: z.number().nullable(),
  /** The files in which it conflicts with main. */
  conflicts: z.array(z.string()),
  metrics: Metrics,
  workloads: Workloads.optional(),
  /** The end of what was printed. Null when that is hidden. */
  output: z.string().nullable(),
  failure: z.string().nullable(),
  /** What the result means for the lane, and what to do next. */
  advice: z.string(),
});
export type Evaluated = z.infer<typeof Evaluated>;
