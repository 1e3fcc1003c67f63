import type { Revision } from "../receipts/statement.ts";
import { patternGuards } from "../score/guards.ts";
import { leastGain, rootMeanSquare, usualNoise } from "../score/noise.ts";
import type { Comparison, Noise } from "../score/schemas.ts";
import { milliseconds } from "../text/units.ts";
import { hasChanged } from "./context.ts";
import type { EvaluationRequest } from "./events.ts";
import type { Measurement, State } from "./state.ts";

// What a run's state says of its noise, and of gains measured under it.

/** What a run costs beside the evaluator itself: resetting the checkout, and starting the sandbox. */
export const OVERHEAD_MS = 30;

export function pairsIn(decideTime: string, runMs: number): number {
  return Math.max(2, Math.min(500, Math.round(milliseconds(decideTime) / (2 * (runMs + OVERHEAD_MS)))));
}

export function pairsAllowed({ settings, usualRun }: State): number {
  return pairsIn(settings.decide_time, usualRun?.ms ?? 0);
}

/**
 * With more noise than this, as when scores lie around zero, single runs are not pooled. Comparing in pairs assumes
 * less.
 */
const MOST_POOLED_NOISE = 0.2;

/** Whether the machine's speed leaves the score alone. */
export function isRandom({ settings: { noise }, calibration }: State): boolean {
  return noise === "auto" ? calibration?.seeded === true : noise === "random";
}

/**
 * The errors of recent runs on `worker`, or by default on the worker that measured last. Random noise is shared by all
 * workers.
 */
export function residualsOn(state: State, worker?: string): number[] {
  return (
    (worker === undefined || isRandom(state) ? [...state.residuals.values()].at(-1) : state.residuals.get(worker)) ?? []
  );
}

/** The noise, if trees are compared by single runs and not in pairs. */
export function pooledNoise(state: State): Noise | undefined {
  const { noise, policy } = state;
  if (noise !== "noisy" || !isRandom(state) || policy?.repeats !== "auto") return undefined;
  // Each of these needs main to be run beside the candidate.
  if (hasChanged(state) || policy.setup_incremental || patternGuards(policy.guards).length > 0) return undefined;
  const residuals = residualsOn(state);
  const sd = rootMeanSquare(residuals);
  return sd > 0 && sd < MOST_POOLED_NOISE ? { sd, df: residuals.length } : undefined;
}

/** How much two runs of one tree differ, and the least gain that a comparison can show. Both are shares of the score. */
export function noiseOf(state: State): { noise: number; least_gain: number } | undefined {
  const [{ settings }, residuals] = [state, residualsOn(state)];
  if (state.noise !== "noisy" || residuals.length === 0) return undefined;
  const noise = usualNoise(residuals);
  return { noise, least_gain: leastGain(noise, settings.repeats === "auto" ? pairsAllowed(state) : settings.repeats) };
}

/** What main's gain counts from: the baseline, or the owner's last change of the evaluator. */
export function startOf({ rescored, baseline }: State): Revision {
  const { commit, tree } = rescored ?? baseline;
  return { commit, tree };
}

/** The fresh comparison of today's main with its start, if there is one. */
export function confirmationOf(state: State): (Measurement & { verdict: Comparison }) | undefined {
  const { confirmation, main } = state;
  const current = confirmation?.tree === main.tree && confirmation.against === startOf(state).tree;
  return current && confirmation.verdict ? { ...confirmation, verdict: confirmation.verdict } : undefined;
}

export function confirmationRequest(state: State): EvaluationRequest {
  return { purpose: "confirmation", commit: state.main.commit, tree: state.main.tree, against: startOf(state) };
}
