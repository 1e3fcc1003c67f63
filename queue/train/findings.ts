// What each check has done for a tree that is not landing, going by its measurement.

import type { Policy } from "../../receipts/policy.ts";
import { type Finding, type Findings, passed, sameFinding } from "../../run/judging/checks.ts";
import type { Base } from "../../run/methods/method.ts";
import type { Measurement, State } from "../../run/state.ts";
import { beats } from "../../score/gain.ts";
import type { Comparison } from "../../score/schemas.ts";
import type { Assessment } from "./assessment.ts";

function failed(evidence: string): Finding {
  return { outcome: "failed", evidence };
}

/** A comparison that ended with no answer has neither passed nor failed. */
function scoreFinding({ improves, outcome, reason }: Comparison): Finding {
  return { outcome: improves ? "passed" : outcome === "undecided" ? "unavailable" : "failed", evidence: reason };
}

function failureFindings({ failure }: Measurement): Findings {
  if (!failure || failure.stage === "setup") return {};
  if (failure.stage === "check") return { check: failed(failure.detail) };
  return { check: passed(), ...(failure.stage !== "same" && { score: failed(failure.detail) }) };
}

export function findingsOf(state: State, policy: Policy, tree: string, base: Base, found: Assessment): Findings {
  const screened = { paths: passed(), same: sameFinding(state, tree) };
  if (found.is === "wanted") return screened;
  if (found.is === "unmeasured") return { ...screened, score: { outcome: "unavailable", evidence: found.reason } };
  if (found.is === "failed") return { ...screened, ...failureFindings(found.measurement) };
  if (found.is === "judged") return { ...screened, check: passed(), score: scoreFinding(found.verdict) };
  const { obstacle, measurement } = found;
  if (obstacle.cause === "protected") return { paths: failed(obstacle.text) };
  // A conflict leaves no tree to check.
  if (!measurement) return obstacle.cause === "conflict" ? {} : { paths: passed() };
  const { verdict, score } = measurement;
  const isBetter = score !== null && base.score !== null && beats(policy, score, base.score);
  return {
    ...screened,
    check: passed(),
    score: verdict ? scoreFinding(verdict) : isBetter ? passed() : failed(""),
    guards: failed(obstacle.text),
  };
}
