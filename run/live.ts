import * as z from "zod";
import { Stage } from "../receipts/statement.ts";
import { Curves, Side } from "../score/schemas.ts";

/** A comparison so far: its pairs, the gain that they suggest as a share of main's score, and the longest that it may go on. */
export const Progress = z.object({ pairs: z.int(), gain: z.number().nullable(), left_ms: z.number() });
export type Progress = z.infer<typeof Progress>;

/** What a running evaluation is doing, as its worker last said. The journal has none of this. */
export const Live = z.object({
  /** Why it has no place to run yet. */
  waiting: z.string().optional(),
  place: z.string().optional(),
  stage: Stage.optional(),
  side: Side.optional(),
  /** How many commands it has run before this one. */
  run: z.int().optional(),
  curves: Curves.optional(),
  progress: Progress.optional(),
});
export type Live = z.infer<typeof Live>;

/** By evaluation, with how long its present command has run. */
export type Lives = Map<number, Live & { ms: number }>;
