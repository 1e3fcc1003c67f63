import * as z from "zod";
import { scoreBefore, showGain, showInterval } from "../../score/gain.ts";
import type { Goal } from "../../score/schemas.ts";
import { count } from "../../text/words.ts";
import { startingScore } from "../lookups.ts";
import { confirmationOf, startOf } from "../noise.ts";
import type { Measurement, Move, State } from "../state.ts";

export const Confirmed = z.object({
  /** In the score's own unit, as is its 95% interval. */
  gain: z.number(),
  interval: z.tuple([z.number(), z.number()]),
  before: z.number(),
  score: z.number(),
  pairs: z.int(),
  receipt: z.string(),
  text: z.string(),
});
export type Confirmed = z.infer<typeof Confirmed>;

export function confirmedBy(goal: Goal, { score, verdict, samples, receipt }: Measurement): Confirmed | null {
  if (score === null || !verdict?.interval) return null;
  const { gain: gained, interval } = verdict;
  const before = scoreBefore(goal, score, gained);
  const text = `${showGain(goal, score, before)} (${showInterval(interval, before)}, confirmed in ${count(samples.length, "pair")})`;
  return { gain: gained, interval, before, score, pairs: samples.length, receipt, text };
}

export function confirmedOf(state: State): Confirmed | null {
  const confirmation = confirmationOf(state);
  return confirmation && state.policy ? confirmedBy(state.policy.goal, confirmation) : null;
}

/**
 * The score that results from applying each step's gain to `start`. Every step was measured beside the main before it.
 */
function bySteps(steps: Move[], goal: Goal, start: number): number {
  return steps.reduce((total, { score, verdict }) => {
    if (!verdict) return total;
    const before = scoreBefore(goal, score, verdict.gain);
    return before * score > 0 && before * total > 0 ? total * (score / before) : total + score - before;
  }, start);
}

function unconfirmedGain(state: State, goal: Goal, start: number): string {
  const steps = state.moves.filter(({ seq }) => seq > (state.rescored?.seq ?? 0));
  if (steps.some(({ how, verdict }) => how === "adoption" && !verdict))
    return "not known, since your change of main was not measured beside it. To find out: pfc confirm";
  return `${showGain(goal, bySteps(steps, goal, start), start)} by its merges, not yet confirmed`;
}

/** How much better `best` is than the start. Under noise, scores from different times are never set side by side. */
export function overallGain(state: State, best: number | null): string | null {
  const [goal, start] = [state.policy?.goal, startingScore(state)];
  if (!goal || start === null || best === null) return null;
  if (state.noise !== "noisy") return showGain(goal, best, start);
  if (!state.flow.gated) return `${showGain(goal, best, start)}, by single runs of a noisy score`;
  if (state.main.tree === startOf(state).tree) return "no change";
  return confirmedOf(state)?.text ?? unconfirmedGain(state, goal, start);
}
