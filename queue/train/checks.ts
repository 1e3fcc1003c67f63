import { isMainInDoubt } from "../../flows/behaviour.ts";
import { type Check, type CheckName, checksRequired, letsThrough, maySkip } from "../../receipts/checks.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { Car, EvaluationRequest } from "../../run/events.ts";
import type { Finding, Findings } from "../../run/judging/checks.ts";
import { closed, listChecks, passed, sameFinding } from "../../run/judging/checks.ts";
import { guardFacts } from "../../run/judging/metrics.ts";
import { behaviourOfTree, inputsOwed } from "../../run/judging/same.ts";
import { scoreKnown } from "../../run/lookups.ts";
import type { Base } from "../../run/methods/method.ts";
import type { RefusalCause } from "../../run/refusal-cause.ts";
import type { Measurement, Queued, State } from "../../run/state.ts";
import { landingBreach } from "../../score/guards/guards.ts";
import type { Comparison } from "../../score/schemas.ts";
import { REVIEWER } from "../../settings/agents.ts";
import { assess } from "./assessment.ts";
import type { Choice, ReviewRequest } from "./choice.ts";
import { undecidable } from "./choice.ts";
import { findingsOf } from "./findings.ts";
import { holdoutAnswer } from "./holdout.ts";

// What a tree that has won must still pass: the guards, the holdout and the reviewer, in that order.

type Landing = Extract<Choice, { is: "land" }>;

/** One check's answer so far: what it found, or what must happen before it can tell. */
type Answer = Finding | { outcome: "pending"; request?: EvaluationRequest; review?: ReviewRequest };

interface Subject {
  state: State;
  policy: Policy;
  queued: Queued;
  measurement: Measurement;
  verdict: Comparison;
  base: Base;
}

/** Its evaluation has compared it already. But a seed may have been kept since, or the baseline may be another now. */
function sameAnswer({ state, policy, queued, measurement: { commit, tree } }: Subject): Answer {
  const found = sameFinding(state, tree);
  if (found) return found;
  const { stuck, problem, timed_problem, timed_runs } = behaviourOfTree(state, tree);
  if (stuck && stuck.seq > queued.seq)
    return { outcome: "unavailable", evidence: problem ? `${stuck.reason}. The last time, ${problem}` : stuck.reason };
  if (!policy.same && timed_runs === 0 && timed_problem)
    return { outcome: "unavailable", evidence: `the baseline gave nothing to compare with: ${timed_problem}` };
  return { outcome: "pending", request: { purpose: "same", commit, tree, lane: queued.pr.lane } };
}

function guardsAnswer({ state, policy, measurement, base }: Subject): Answer {
  const breach = landingBreach(policy.guards, guardFacts(state, measurement, base.tree));
  return breach ? { outcome: "failed", evidence: `it scores better, but ${breach}` } : passed();
}

function reviewAnswer({
  state,
  policy,
  queued: { pr, seq },
  measurement: { commit, tree, receipt },
  base,
}: Subject): Answer {
  const review = state.reviews.get(pr.tree);
  // A veto stands for the lane's files, whatever they are merged with.
  if (review?.verdict === "veto") return { outcome: "failed", evidence: `the reviewer vetoed it: ${review.reason}` };
  const current = review?.tree === tree && review.base === base.commit;
  if (current && review.verdict === "pass") return passed(review.reason);
  // Each submission gets its own try at a review.
  if (!current || review.seq < seq)
    return { outcome: "pending", review: { pr: pr.id, work: pr.tree, base: base.commit, commit, receipt } };
  return {
    outcome: review.verdict === "skipped" && maySkip(policy, "review") ? "skipped" : "unavailable",
    evidence: review.reason,
  };
}

const LATE_CHECKS: { name: CheckName; cause: RefusalCause; answer(subject: Subject): Answer }[] = [
  { name: "same", cause: "differs", answer: sameAnswer },
  { name: "guards", cause: "guard", answer: guardsAnswer },
  { name: "holdout", cause: "holdout", answer: holdoutAnswer },
  { name: "review", cause: "vetoed", answer: reviewAnswer },
];

function checkLanding(subject: Subject, landing: Landing): Checked {
  const { state, policy, queued, measurement, base } = subject;
  const findings: Findings = { paths: passed(), check: passed(), score: passed(landing.judged.verdict.reason) };
  const checks = (): Check[] => listChecks(state, measurement.tree, base.tree, findings);
  const required = checksRequired(
    policy,
    REVIEWER in state.cast || state.reviews.get(queued.pr.tree)?.verdict === "veto",
  );
  for (const { name, cause, answer } of LATE_CHECKS.filter(({ name }) => required.includes(name))) {
    const found = answer(subject);
    if (!("evidence" in found))
      return {
        is: "measure",
        requests: found.request ? [found.request] : [],
        review: found.review,
        likely: !landing.displaces,
        checks: checks(),
      };
    findings[name] = found;
    if (letsThrough(policy, { name, outcome: found.outcome })) continue;
    const refusal =
      found.outcome === "failed"
        ? ({ is: "refuse", cause, reason: found.evidence } as const)
        : undecidable(`Its ${name} check is unavailable: ${found.evidence.replace(/\.$/, "")}.`);
    return { ...refusal, measurement, checks: checks() };
  }
  return { ...landing, checks: checks() };
}

export type Checked = Choice & { checks: Check[] };

/** `choice` with its list of checks. It remains a landing only if every check lets it through. */
export function checked(state: State, policy: Policy, queued: Queued, choice: Choice, car: Car, base: Base): Checked {
  const found =
    choice.is === "land"
      ? checkLanding({ state, policy, queued, ...choice.judged, base }, choice)
      : { ...choice, checks: checksSoFar(state, policy, queued, choice, car, base) };
  if (found.is !== "refuse") return found;
  // The difference may be main's own. Nobody is blamed for it until main has met that seed too.
  const waits = found.cause === "differs" && inputsOwed(state, state.main.tree).length > 0 && isMainInDoubt(state);
  return waits
    ? { is: "measure", requests: [], likely: false, checks: found.checks }
    : { ...found, checks: closed(found.checks) };
}

function checksSoFar(state: State, policy: Policy, queued: Queued, choice: Choice, car: Car, base: Base): Check[] {
  const tree =
    (choice.is === "measure" && choice.requests.find(({ run }) => run?.as !== "main")?.tree) || car.merged.tree;
  const findings =
    choice.is === "refuse"
      ? findingsOf(state, policy, tree, base, assess(state, policy, queued, car.merged, base))
      : { paths: passed(), same: sameFinding(state, tree), ...(scoreKnown(state, tree) && { check: passed() }) };
  return listChecks(state, tree, base.tree, findings);
}
