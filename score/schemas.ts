import * as z from "zod";

export const Goal = z.enum(["min", "max"]);
export type Goal = z.infer<typeof Goal>;

export const Side = z.enum(["candidate", "main"]);
export type Side = z.infer<typeof Side>;

export const Comparison = z.object({
  method: z.enum(["exact", "welch"]),
  improves: z.boolean(),
  /** In the score's own unit; positive is better. */
  gain: z.number(),
  interval: z.tuple([z.number(), z.number()]).optional(),
  p: z.number().optional(),
  reason: z.string(),
});
export type Comparison = z.infer<typeof Comparison>;

/** How a score was printed. Later scores must match the baseline's, or they may mean something else. */
export const ScoreFormat = z.object({ label: z.string(), unit: z.string(), line: z.string() });
export type ScoreFormat = z.infer<typeof ScoreFormat>;
