import { gain } from "../receipts/gain.ts";
import type { Goal } from "../receipts/policy.ts";
import { scoreOf } from "../run/lookups.ts";
import type { Measurement, PullRequest, State } from "../run/state.ts";

/** One tree that could land: measured against main, or ruled out before that. */
export type Candidate =
  { measurement: Measurement; problem?: undefined } | { measurement?: undefined; problem: string };

export type Landing = { land: "merged" | "own"; measurement: Measurement } | { reason: string };

/** Best known score first; those with none after, oldest first. */
export function nextInLine(state: State, goal: Goal): PullRequest | undefined {
  const worth = (pr: PullRequest): number => {
    const score = scoreOf(state, pr);
    return score === null ? -Number.MAX_VALUE : gain(goal, score, 0);
  };
  return [...state.ready.values()].sort((one, other) => worth(other) - worth(one) || one.id - other.id)[0];
}

function winner(candidate: Candidate | undefined): Measurement | undefined {
  return candidate?.measurement?.verdict?.improves ? candidate.measurement : undefined;
}

function explain({ measurement, problem }: Candidate): string {
  if (!measurement) return problem;
  return measurement.failure
    ? `has no score: ${measurement.failure.detail}`
    : `is no improvement: ${measurement.verdict?.reason}`;
}

/** The integrator's three cases. `merged` is left out when main has not moved since the pull request branched. */
export function chooseLanding(own: Candidate, merged: Candidate | undefined): Landing {
  const [alone, together] = [winner(own), winner(merged)];
  // Displacing other lanes' wins takes an advantage that noise cannot explain.
  const surely = alone?.verdict?.interval?.[0] ?? alone?.verdict?.gain ?? Number.NEGATIVE_INFINITY;
  const atMost = together?.verdict?.interval?.[1] ?? together?.verdict?.gain ?? 0;
  if (together && atMost >= surely) return { land: "merged", measurement: together };
  if (alone) return { land: "own", measurement: alone };
  return {
    reason: merged ? `merged with main, it ${explain(merged)}\nAlone, it ${explain(own)}` : `it ${explain(own)}`,
  };
}
