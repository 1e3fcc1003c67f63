import type { Revision } from "../../receipts/statement.ts";
import { leastGain, usualNoise } from "../../score/deciding/noise.ts";
import type { Comparison } from "../../score/schemas.ts";
import { milliseconds } from "../../text/units.ts";
import type { EvaluationRequest } from "../events.ts";
import type { Measurement, State } from "../state.ts";

// What a run's state says of its noise, and of gains measured under it.

/** What a run costs beside the evaluator itself: resetting the checkout, and starting the sandbox. */
export const OVERHEAD_MS = 30;

export function pairsIn(decideTime: string, runMs: number): number {
  return Math.max(2, Math.min(500, Math.round(milliseconds(decideTime) / (2 * (runMs + OVERHEAD_MS)))));
}

export function pairsAllowed({ settings, usualRun }: State): number {
  return pairsIn(settings.decide_time, usualRun?.ms ?? 0);
}

/** Whether the machine's speed leaves the score alone. */
export function isRandom({ settings: { noise }, calibration }: State): boolean {
  return noise === "auto" ? calibration?.seeded === true : noise === "random";
}

/** The errors of recent runs on `worker`, or on the one that measured last. All workers share random noise. */
export function residualsOn(state: State, worker?: string): number[] {
  const shared = worker === undefined || isRandom(state);
  return (shared ? [...state.residuals.values()].at(-1) : state.residuals.get(worker)) ?? [];
}

/** What follows from a run's noise. Code outside run/methods/ asks this, and never reads `state.noise`. */
export interface Judging {
  /** The baseline's further runs have yet to show what noise there is. */
  learning: boolean;
  /** One run gives a tree's score, so a tree need not be measured again. */
  oneRunDecides: boolean;
  /** A score means something only beside another that was taken with it. */
  needsPartner: boolean;
}

export function judgingOf({ noise }: State): Judging {
  return { learning: noise === "unknown", oneRunDecides: noise === "none", needsPartner: noise === "noisy" };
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
