import { type Check, CheckName, type CheckStatus, checksRequired } from "../../receipts/checks.ts";
import { contextKindOf } from "../../receipts/context.ts";
import type { Stage } from "../../receipts/statement.ts";
import { percent } from "../../score/gain.ts";
import type { Comparison } from "../../score/schemas.ts";
import { REVIEWER } from "../../settings/agents.ts";
import { count } from "../../text/words.ts";
import type { RefusalCause } from "../refusal-cause.ts";
import type { Move, State } from "../state.ts";
import { currentContexts } from "./context.ts";
import { behaviourOfTree, inputsOwed, oracleOf } from "./same.ts";

// The lists of checks that receipts, pull requests and reports carry.

export type Finding = Pick<Check, "outcome" | "evidence" | "oracle">;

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
    context: currentContexts(state)[contextKindOf(name)],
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
export function measuredFindings(
  state: State,
  tree: string,
  verdict: Comparison,
  breach: string | undefined,
): Findings {
  const score = verdict.improves ? "passed" : verdict.outcome === "undecided" ? "pending" : "failed";
  return {
    paths: passed(),
    check: passed(),
    same: sameFinding(state, tree),
    score: { outcome: score, evidence: verdict.reason },
    ...(breach ? { guards: { outcome: "failed", evidence: breach } } : verdict.improves && { guards: passed() }),
  };
}

/** How `tree` stands with the check `same`. Undefined while it has inputs to meet. */
export function sameFinding(state: State, tree: string): Finding | undefined {
  const { seeds, met, timed_runs, bytes, left_out, differs } = behaviourOfTree(state, tree);
  const oracle = oracleOf(state);
  if (differs) return { outcome: "failed", evidence: differs.detail, oracle: oracle.commit };
  if (tree === oracle.tree) return { ...passed("it has the baseline's own files"), oracle: oracle.commit };
  if ((state.policy?.same ? seeds : timed_runs) === 0 || inputsOwed(state, tree).length > 0) return undefined;
  const compared = [
    seeds + met.length > 0 && count(seeds + met.length, "input"),
    timed_runs > 0 && count(timed_runs, "timed run"),
  ].filter(Boolean);
  const aside = left_out > 0 ? `, apart from ${percent(left_out / bytes)} of it that varies on the baseline too` : "";
  return { ...passed(`${compared.join(" and ")} gave the baseline's output${aside}`), oracle: oracle.commit };
}

/** The checks of a pull request that will get no more. One that has no answer by then has not run. */
export function closed<T extends CheckStatus>(checks: T[]): T[] {
  return checks.map((check) => (check.outcome === "pending" ? { ...check, outcome: "not_run" } : check));
}

/** Formats 1 and 2 stored only a refusal's cause. This is the check that such a cause names, if it names one. */
export function findingsOfCause(cause: RefusalCause | undefined, stage: Stage | undefined): Findings {
  const names: Partial<Record<RefusalCause, CheckName>> = {
    protected: "paths",
    worse: "score",
    guard: "guards",
    holdout: "holdout",
    vetoed: "review",
    failed: stage === "setup" ? undefined : stage === "check" ? "check" : "score",
  };
  const name = names[cause ?? "worse"];
  if (!name) return {};
  const earlier = CheckName.options.slice(0, CheckName.options.indexOf(name)).map((one) => [one, passed()]);
  return { ...Object.fromEntries(earlier), [name]: { outcome: "failed", evidence: "" } };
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
