import * as z from "zod";
import { scoreBefore, shareOf, showGain, showInterval, showScore } from "../../../score/gain.ts";
import type { Goal } from "../../../score/schemas.ts";
import { count } from "../../../text/words.ts";
import { holdoutStep } from "../../judging/metrics.ts";
import { confirmationOf, isRandom, judgingOf, startOf } from "../../judging/noise.ts";
import { startingScore } from "../../lookups.ts";
import type { Measurement, Move, State } from "../../state.ts";

// What a run has gained. Every reader takes its figures from here.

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

export const Result = z.object({
  /** The two scores that give the gain. Both are null when all that is known was measured at different times. */
  before: z.number().nullable(),
  score: z.number().nullable(),
  /** As a share of `before`. Positive is better. */
  gain: z.number().nullable(),
  /** As in "20% better", and the same with how that is known. */
  brief: z.string(),
  text: z.string(),
});
export type Result = z.infer<typeof Result>;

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

export function resultBetween(goal: Goal, before: number, score: number, caveat = ""): Result {
  const brief = showGain(goal, score, before);
  return { before, score, gain: shareOf(goal, score, before), brief, text: brief + caveat };
}

/** A result's two scores as cells of a table. They are empty where no two scores compare. */
export function comparedScores(result: Result | null): [string, string] {
  return result && result.before !== null ? [showScore(result.before), showScore(result.score)] : ["", ""];
}

/** For a gain that was added up from steps. Nothing ever measured the `score` that it leads to. */
function resultBySteps(goal: Goal, before: number, score: number, caveat: string): Result {
  return { ...resultBetween(goal, before, score, caveat), before: null, score: null };
}

/** `total`, changed as much as a step that went from `before` to `score`. */
function afterStep(total: number, { score, before }: { score: number; before: number }): number {
  return before * score > 0 && before * total > 0 ? total * (score / before) : total + score - before;
}

function stepsCounted({ moves, rescored }: State): Move[] {
  return moves.filter(({ seq }) => seq > (rescored?.seq ?? 0));
}

/**
 * Main's steps since the start, each with a score that compares with the start's. Under noise, that is the start's
 * score with every step's gain applied, since each step was measured beside the main before it.
 */
export function courseOf(state: State): { move: Move; score: number }[] {
  const goal = state.policy?.goal ?? "max";
  let total = startingScore(state) ?? 0;
  return stepsCounted(state).map((move) => {
    const { score, verdict } = move;
    if (!judgingOf(state).needsPartner) total = score;
    else if (verdict) total = afterStep(total, { score, before: scoreBefore(goal, score, verdict.gain) });
    return { move, score: total };
  });
}

/** How much better `best` is than the start. Under noise, scores from different times are never set side by side. */
export function resultOf(state: State, best: number | null): Result | null {
  const [goal, start] = [state.policy?.goal, startingScore(state)];
  if (!goal || start === null || best === null) return null;
  if (!judgingOf(state).needsPartner) return resultBetween(goal, start, best);
  if (!state.flow.gated) return resultBetween(goal, start, best, ", by single runs of a noisy score");
  if (state.main.tree === startOf(state).tree) return resultBetween(goal, start, start);
  const confirmed = confirmedOf(state);
  if (confirmed) return { ...resultBetween(goal, confirmed.before, confirmed.score), text: confirmed.text };
  const course = courseOf(state);
  if (course.every(({ move }) => move.how !== "adoption" || move.verdict))
    return resultBySteps(goal, start, course.at(-1)?.score ?? start, " by its merges, not yet confirmed");
  const text =
    "not known, since one change of main was not measured beside the main before it. To find out: pfc confirm";
  return { before: null, score: null, gain: null, brief: "not known", text };
}

export function overallGain(state: State, best: number | null): string | null {
  return resultOf(state, best)?.text ?? null;
}

/** The same on the holdout. Null until both the start and main have a score there. */
export function holdoutResultOf(state: State): Result | null {
  const { policy, holdouts, main } = state;
  const [before, score] = [startOf(state), main].map(({ tree }) => holdouts.get(tree)?.score);
  if (!policy || typeof before !== "number" || typeof score !== "number") return null;
  const moves = stepsCounted(state);
  if (!judgingOf(state).needsPartner || isRandom(state) || moves.length === 0)
    return resultBetween(policy.goal, before, score);
  const steps = moves.flatMap(({ tree }, at) => holdoutStep(state, tree, (moves[at - 1] ?? startOf(state)).tree) ?? []);
  return steps.length === moves.length
    ? resultBySteps(policy.goal, before, steps.reduce(afterStep, before), " by its merges")
    : resultBetween(policy.goal, before, score, ", by runs at different times");
}
