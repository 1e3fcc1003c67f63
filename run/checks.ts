import { type Check, type CheckName, type CheckStatus, checksRequired } from "../receipts/checks.ts";
import type { Stage } from "../receipts/statement.ts";
import type { Comparison } from "../score/schemas.ts";
import { REVIEWER } from "../settings/agents.ts";
import type { RefusalCause } from "./refusal-cause.ts";
import type { Move, State } from "./state.ts";

// The lists of checks that receipts, pull requests and reports carry.

export type Finding = Pick<Check, "outcome" | "evidence">;

/** What is known of a tree's checks. One that is left out is pending. */
export type Findings = Partial<Record<CheckName, Finding>>;

export function passed(evidence = ""): Finding {
  return { outcome: "passed", evidence };
}

function namesOf({ policy, cast, flow }: State, findings: Findings): CheckName[] {
  return policy && flow.gated ? checksRequired(policy, REVIEWER in cast || "review" in findings) : [];
}

export function listChecks(state: State, tree: string, base: string, findings: Findings): Check[] {
  return namesOf(state, findings).map((name) => ({
    name,
    tree,
    base,
    evaluator: state.versions[name === "holdout" ? "holdout" : "evaluator"],
    ...(findings[name] ?? { outcome: "pending", evidence: "" }),
  }));
}

export function statusesOf(state: State, findings: Findings = {}): CheckStatus[] {
  return namesOf(state, findings).map((name) => ({ name, outcome: findings[name]?.outcome ?? "pending" }));
}

export function briefly(checks: CheckStatus[]): CheckStatus[] {
  return checks.map(({ name, outcome }) => ({ name, outcome }));
}

/** What a measurement with a verdict shows. Only a tree that kept the path rules and passed `check` gets that far. */
export function measuredFindings(verdict: Comparison, breach: string | undefined): Findings {
  const score = verdict.improves ? "passed" : verdict.outcome === "undecided" ? "pending" : "failed";
  return {
    paths: passed(),
    check: passed(),
    score: { outcome: score, evidence: verdict.reason },
    ...(breach ? { guards: { outcome: "failed", evidence: breach } } : verdict.improves && { guards: passed() }),
  };
}

/** The findings of a tree that was refused for `cause`. Checks run cheapest first, so those before that one passed. */
export function findingsUpTo(cause: RefusalCause, evidence: string, stage?: Stage): Findings {
  const failed: Finding = { outcome: "failed", evidence };
  const measured = { paths: passed(), check: passed() };
  const won = { ...measured, score: passed(), guards: passed() };
  const byCause: Partial<Record<RefusalCause, Findings>> = {
    unmeasured: { paths: passed(), score: { outcome: "unavailable", evidence } },
    failed:
      stage === "check"
        ? { paths: passed(), check: failed }
        : { paths: passed(), ...(stage !== "setup" && measured), score: failed },
    gave_up: { ...measured, score: failed },
    worse: { ...measured, score: failed },
    undecided: measured,
    guard: { ...measured, guards: failed },
    holdout: { ...won, holdout: failed },
    vetoed: { ...won, holdout: passed(), review: failed },
  };
  return byCause[cause] ?? { paths: failed };
}

/** The checks that a step of main passed. The owner's own steps have none. */
export function checksOfMove(state: State, { checks, how, tree, pr }: Move): (CheckStatus & { evidence?: string })[] {
  if (checks || how === "adoption") return checks ?? [];
  // Formats 1 and 2 signed no list, so it is read from the journal.
  const review = state.reviews.get(state.prs[(pr ?? 0) - 1]?.tree ?? "");
  const outcomes: Partial<Record<CheckName, Finding>> = {
    holdout: {
      outcome: state.holdouts.get(tree)?.score === null ? "skipped" : "passed",
      evidence: "the holdout failed on this tree",
    },
    review: review && { outcome: review.verdict === "pass" ? "passed" : "skipped", evidence: review.reason },
  };
  const names = state.policy ? checksRequired(state.policy, review !== undefined) : [];
  return names.map((name) => ({ name, ...(outcomes[name] ?? passed()) }));
}
