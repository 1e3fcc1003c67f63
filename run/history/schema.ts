import * as z from "zod";
import { isUnsettled, RefusalCause } from "../refusal-cause.ts";

// The history has only what lanes may see.

export const HistoryEntry = z.object({
  /** `pr-4`, `lane-2-turn-3` or the start of a commit's id. An earlier run's has that run's id and a slash before it. */
  id: z.string(),
  kind: z.enum(["commit", "pr", "report", "artifact"]),
  lane: z.string(),
  at: z.string(),
  outcome: z.string(),
  title: z.string(),
  score: z.number().nullable(),
  /** The score is from another policy, or from before the evaluator changed. */
  other_policy: z.boolean(),
  verdict: z.string(),
  metrics: z.record(z.string(), z.number()),
  files: z.array(z.string()),
  /** What a lane wrote beside the title, by heading: a hypothesis, evidence, risks. */
  details: z.record(z.string(), z.string()),
  commit: z.string().nullable(),
  /** The entry's diff is what `commit` changed since it branched from this commit. */
  base: z.string().nullable(),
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
    entries: z.array(HistoryEntry.extend({ value: z.number() })),
  }),
);
export type Best = z.infer<typeof Best>;

const text = z.string().max(4000, "may have 4,000 characters at most").optional();

/** With `show`, one entry. With `best`, the best trees for that metric or, when it is empty, for each. Else a search. */
export const Question = z.object({
  words: text,
  lane: text,
  outcome: text,
  file: text,
  show: text,
  best: text,
  limit: z.coerce.number("must be a whole number from 1 to 100").int().min(1).max(100).optional(),
  /** How many of a search's entries to leave out at the start. */
  from: z.coerce.number().int().min(0).max(100_000).optional(),
});
export type Question = z.infer<typeof Question>;

/** What a reader needs to know of the run, without folding its journal. */
export const Indexed = z.object({
  /** The last event that is indexed. */
  seq: z.number(),
  /** Scores from before this event do not compare with today's. */
  since: z.number(),
  metrics: z.array(z.tuple([z.string(), z.enum(["min", "max"]).nullable()])),
});
export type Indexed = z.infer<typeof Indexed>;

/** The outcomes that `--outcome lost` stands for. */
export const LOST: string[] = [...RefusalCause.options.filter((cause) => !isUnsettled(cause)), "refused", "no_result"];

export const OUTCOMES: string[] = [
  ...["lost", "merged", "better", "undecided", "measured", "displaced", "adopted", "baseline", ...LOST, "unmeasured"],
  ...["draft", "ready", "replaced", "closed", "progress", "deliverable_ready", "blocked", "done", "shared"],
];
