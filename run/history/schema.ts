// The history has only what lanes may see. Its schemas use zod's small build, since a search must start quickly.
import * as z from "zod/mini";

export const HistoryEntry = z.object({
  /** `pr-4`, `lane-2-turn-3` or the start of a commit's id. An earlier run's has that run's id and a slash before it. */
  id: z.string(),
  kind: z.enum(["commit", "pr", "report"]),
  lane: z.string(),
  at: z.string(),
  outcome: z.string(),
  title: z.string(),
  score: z.nullable(z.number()),
  /** The score is from another policy, or from before the evaluator changed. */
  other_policy: z.boolean(),
  verdict: z.string(),
  metrics: z.record(z.string(), z.number()),
  files: z.array(z.string()),
  /** What a lane wrote beside the title, by heading: a hypothesis, evidence, risks. */
  details: z.record(z.string(), z.string()),
  commit: z.nullable(z.string()),
  /** Its diff is what `commit` changed since it branched from this. */
  base: z.nullable(z.string()),
});
export type HistoryEntry = z.infer<typeof HistoryEntry>;

export const Found = z.object({ entries: z.array(HistoryEntry), more: z.boolean() });
export type Found = z.infer<typeof Found>;

export const Shown = z.object({ entry: HistoryEntry, diff: z.string() });
export type Shown = z.infer<typeof Shown>;

/** A metric that does not say which way is better is listed twice, once for each way. */
export const Best = z.array(
  z.object({
    metric: z.string(),
    goal: z.enum(["min", "max"]),
    entries: z.array(z.extend(HistoryEntry, { value: z.number() })),
  }),
);
export type Best = z.infer<typeof Best>;

export interface Question {
  words?: string;
  lane?: string;
  outcome?: string;
  file?: string;
  limit?: number;
}

/** What a reader needs to know of the run, without folding its journal. */
export const Indexed = z.object({
  /** The last event that is indexed. */
  seq: z.number(),
  /** Scores from before this event do not compare with today's. */
  since: z.number(),
  metrics: z.array(z.tuple([z.string(), z.nullable(z.enum(["min", "max"]))])),
});
export type Indexed = z.infer<typeof Indexed>;

const REFUSED = ["worse", "conflict", "failed", "protected", "guard", "holdout", "vetoed", "stale", "refused"];

export const LOST: string[] = [...REFUSED, "reverted", "no_result"];

export const OUTCOMES: string[] = [
  ...["lost", "merged", "better", "undecided", "measured", "displaced", "adopted", "baseline", ...LOST, "unmeasured"],
  ...["draft", "ready", "replaced", "closed", "progress", "deliverable_ready", "blocked", "done"],
];
