import * as z from "zod";
import { comparesBehaviour, type Policy } from "./policy.ts";

// What a tree must pass before it lands. The merge train, the gate and `pfc verify` all go by this file.

export const CheckName = z.enum(["paths", "check", "same", "score", "guards", "holdout", "review"]);
export type CheckName = z.infer<typeof CheckName>;

/**
 * `unavailable` is a check that could not run, and never passes. `skipped` passes only where `maySkip` says so.
 * `not_run` is a check that had no answer yet when its pull request was refused.
 */
export const CheckOutcome = z.enum(["pending", "passed", "failed", "skipped", "unavailable", "not_run"]);
export type CheckOutcome = z.infer<typeof CheckOutcome>;

/** A check answers for that tree against that base, in that context, and for nothing else. */
export const Check = z.object({
  name: CheckName,
  tree: z.string(),
  base: z.string(),
  context: z.string().optional(),
  outcome: CheckOutcome,
  /** Lanes read this, so it never has a holdout's score. */
  evidence: z.string(),
  /** For `same`: the commit whose behaviour the tree was compared with. */
  oracle: z.string().optional(),
});
export type Check = z.infer<typeof Check>;

export const CheckStatus = Check.pick({ name: true, outcome: true });
export type CheckStatus = z.infer<typeof CheckStatus>;

/** The checks that a policy asks for. A run can have a reviewer that its policy does not require. */
export function checksRequired(policy: Policy, hasReviewer = false): CheckName[] {
  const asked: Record<CheckName, unknown> = {
    paths: true,
    check: policy.check,
    same: comparesBehaviour(policy),
    score: true,
    guards: policy.guards,
    holdout: policy.holdout,
    review: policy.require_review || hasReviewer,
  };
  return CheckName.options.filter((name) => asked[name]);
}

/** A review that the policy does not require only informs the owner. So does a holdout with no tolerance, unless `strict`. */
export function maySkip(policy: Policy, name: CheckName): boolean {
  return name === "holdout"
    ? !policy.strict && policy.holdout_tolerance === undefined
    : name === "review" && !policy.require_review;
}

export function letsThrough(policy: Policy, { name, outcome }: CheckStatus): boolean {
  return outcome === "passed" || (outcome === "skipped" && maySkip(policy, name));
}

/** Why `checks` do not let `tree` replace `base`, if they do not. The text is written to follow the word "it". */
export function shortfallOf(policy: Policy, checks: Check[], tree: string, base: string): string | undefined {
  const own = checks.filter((check) => check.tree === tree && check.base === base);
  const missing = checksRequired(policy).find((name) => !own.some((check) => check.name === name));
  if (missing) return `has no record of the ${missing} check against this main`;
  const open = checks.find((check) => !own.includes(check) || !letsThrough(policy, check));
  if (!open) return undefined;
  return open.outcome === "pending"
    ? `has not been through ${open.name === "same" ? "every input of the check same" : "the holdout or the reviewer"}, which only a pull request can be`
    : `has not passed the ${open.name} check, which is ${own.includes(open) ? open.outcome : "about another tree"}`;
}

export function showChecks(checks: CheckStatus[]): string {
  return checks.map(({ name, outcome }) => `${name} ${outcome}`).join(", ");
}
