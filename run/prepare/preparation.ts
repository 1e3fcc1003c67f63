// What a preparer answers with, and what a run keeps of it.

import * as z from "zod";
import { inner } from "../../settings/catalogue.ts";
import { COMMON, type Settings } from "../../settings/settings.ts";

/** The preparer's files lie here, in the run's directory. */
export const PREPARED_FOLDER = ".pfc";
export const TRIALS = "trials/";
/** Files under this folder of `.pfc/` enter no tree. They are put in a checkout only while the holdout runs. */
export const HOLDOUT_FOLDER = "holdout/";

export const MOST_PREPARED_BYTES = 4 * 2 ** 20;

/** Files by their path in `.pfc/`. */
export const PreparedFiles = z.record(
  z.string().refine((path) => !/^\/|(^|\/)(\.{1,2}|\.git|)(\/|$)|\0/i.test(path), "must stay in its folder"),
  z.object({ base64: z.base64(), executable: z.boolean() }),
);
export type PreparedFiles = z.infer<typeof PreparedFiles>;

/** The keys that say what the score is. They go together, so a preparer sets none of them for an owner's evaluator. */
const SCORE_KEYS = ["time", "eval", "goal", "primary", "metric", "comma", "result_file"] as const;
const KEYS = [
  ...SCORE_KEYS,
  ...(["setup", "setup_inputs", "setup_incremental", "check", "same", "same_tolerance", "holdout"] as const),
  ...(["holdout_tolerance", "guards", "paths", "protect", "link", "repeats", "min_improvement", "tiebreak"] as const),
] as const;

export type PreparedSettings = Partial<Pick<Settings, (typeof KEYS)[number]>>;
export const PreparedSettings = z.strictObject(
  Object.fromEntries(KEYS.map((key) => [key, z.optional(inner(COMMON[key])).describe(COMMON[key].description ?? "")])),
) as z.ZodType<PreparedSettings>;

export const PreparerReply = z.object({
  summary: z
    .string()
    .describe("For the owner, in three to six plain sentences: what is measured, and what is compared."),
  settings: PreparedSettings,
});

/** A preparer's work. `settings` has only the keys that the owner left open. */
export const Draft = z.object({ ...PreparerReply.shape, files: PreparedFiles });
export type Draft = z.infer<typeof Draft>;

/** How the gate answered one trial. */
export const TrialResult = z.object({
  name: z.string(),
  /** Why it was refused, or `lands` if it was not, or `unusable` if it did not apply or build. */
  outcome: z.string(),
  passes_tests: z.boolean(),
  detail: z.string(),
});
export type TrialResult = z.infer<typeof TrialResult>;

function isGiven(settings: Settings, key: (typeof KEYS)[number]): boolean {
  return JSON.stringify(settings[key]) !== JSON.stringify(COMMON[key].parse(undefined));
}

/** The policy's settings that the owner gave. */
export function givenByOwner(settings: Settings): PreparedSettings {
  return Object.fromEntries(KEYS.filter((key) => isGiven(settings, key)).map((key) => [key, settings[key]]));
}

/** What is left of a preparer's settings where the owner's win. */
export function leftOpen(owners: Settings, prepared: PreparedSettings): PreparedSettings {
  const isScore = (key: string): boolean => SCORE_KEYS.some((one) => one === key);
  const keys = KEYS.filter((key) => key in prepared && !isGiven(owners, key) && !(owners.eval && isScore(key)));
  return Object.fromEntries(keys.map((key) => [key, prepared[key]]));
}

export function filesUnder(files: PreparedFiles, folder: string, inside = true): PreparedFiles {
  return Object.fromEntries(Object.entries(files).filter(([path]) => path.startsWith(folder) === inside));
}
