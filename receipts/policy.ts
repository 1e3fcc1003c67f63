import * as z from "zod";
import { sha256 } from "../platform/sha256.ts";
import { guardedNames } from "../score/guards/guards.ts";
import { Goal } from "../score/schemas.ts";
import { SuiteTool } from "../score/suites/tools.ts";

/** Everything that decides what a score means and what may land. It never changes within a run. */
export const Policy = z.object({
  eval: z.string(),
  goal: Goal,
  metric: z.string().optional(),
  comma: z.enum(["thousands", "decimal"]).optional(),
  check: z.string().optional(),
  setup: z.string().optional(),
  paths: z.array(z.string()),
  protect: z.array(z.string()),
  link: z.array(z.string()),
  /** The folder of the tree in which commands run and globs start; empty for its top. */
  dir: z.string(),
  repeats: z.union([z.literal("auto"), z.int()]),
  min_improvement: z.string(),
  // The keys below are left out when unset. A pfc that does not know a key drops it, gets another digest, and so
  // refuses to verify.
  primary: z.string().optional(),
  guards: z.array(z.string()).optional(),
  hidden: z.array(z.string()).optional(),
  holdout: z.string().optional(),
  holdout_tolerance: z.string().optional(),
  require_review: z.literal(true).optional(),
  result_file: z.string().optional(),
  tiebreak: z.string().optional(),
  image: z.string().optional(),
  setup_incremental: z.literal(true).optional(),
  /** The benchmark tool whose output the baseline printed. */
  suite: SuiteTool.optional(),
  /** On every run since format 4, whose defaults refuse more. An older run keeps the rules that it was signed under. */
  strict: z.literal(true).optional(),
  /** Globs that pfc protects by convention, as it found them at the baseline. `paths` opens them. */
  default_protect: z.array(z.string()).optional(),
  /** The command of `--time`, which is also `eval`. */
  time: z.string().optional(),
  same: z.string().optional(),
  same_tolerance: z.string().optional(),
  /** pfc times the evaluator from outside, and compares each timed run's result with the baseline's. */
  same_timed: z.literal(true).optional(),
});
export type Policy = z.infer<typeof Policy>;

/** Keys are sorted at every depth, so the digest does not depend on how the policy was put together. */
export function policyDigest(policy: Policy): string {
  const keys = new Set<string>();
  JSON.stringify(policy, (key, value) => keys.add(key) && value);
  return sha256(JSON.stringify(policy, [...keys].sort()));
}

export function comparesBehaviour({ same, same_timed }: Partial<Policy> = {}): boolean {
  return same !== undefined || same_timed === true;
}

/** Whether a run keeps data or a score from its lanes. */
export function hasSecrets({ hidden = [], holdout }: Pick<Policy, "hidden" | "holdout">): boolean {
  return hidden.length > 0 || holdout !== undefined;
}

/** Whether `check` and `eval` can read the hidden data. If there is a holdout, only the holdout can. */
export function sealsEvaluator({ hidden = [], holdout }: Pick<Policy, "hidden" | "holdout">): boolean {
  return hidden.length > 0 && holdout === undefined;
}

/** The metrics that decide whether a tree lands. */
export function namesJudged(policy: Policy): string[] {
  return [...(policy.primary ? [policy.primary] : []), ...namesHeld(policy)];
}

/** The metrics that are held against a limit or against main's. */
export function namesHeld({ guards, tiebreak }: Partial<Policy> = {}): string[] {
  return [...guardedNames(guards), ...(tiebreak ? [tiebreak] : [])];
}
