import * as z from "zod";
import { Stage } from "../receipts/statement.ts";
import { Progress } from "../score/deciding/progress.ts";
import { Curves, Side } from "../score/schemas.ts";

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
