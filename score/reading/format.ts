import * as z from "zod";

/** How a score was printed. Later scores must match the baseline's, or they may mean something else. */
export const ScoreFormat = z.object({
  /** The words before the score, or the metric that `primary` names. Empty for a bare number. */
  label: z.string(),
  unit: z.string(),
  /** The line that the score was read from. A score from JSON or a suite has its name and value here. */
  line: z.string(),
  /** What stood at each position that the policy names, such as `benchmarks.0`. */
  entries: z.record(z.string(), z.string()).optional(),
  /** The unit of each labelled line that the policy names, such as `ms` for `time: 950 ms`. */
  units: z.record(z.string(), z.string()).optional(),
  /** How many errors, failures and invalid results the output reported, by the word or key that reports them. */
  reports: z.record(z.string(), z.number()).optional(),
});
export type ScoreFormat = z.infer<typeof ScoreFormat>;
