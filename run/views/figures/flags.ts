// Flags tell the owner which merges to read first. None is proof, and an honest run should have almost none.

import * as z from "zod";
import { margin } from "../../../score/deciding/pairs.ts";
import { directionOf } from "../../../score/direction.ts";
import { gain, percent, showGain, showScore } from "../../../score/gain.ts";
import { isTimedByPfc, metricNamed } from "../../../score/metrics.ts";
import type { Goal, GuardTest, Metrics } from "../../../score/schemas.ts";
import { showValue } from "../../../score/show-workloads.ts";
import { count, listSome, oneLine } from "../../../text/words.ts";

export const Flag = z.object({ code: z.string(), text: z.string() });
export type Flag = z.infer<typeof Flag>;

/** A score that changes by this factor is flagged, whatever the other merges did. */
const OUTSIZED_FACTOR = 5;
/** A holdout of a few noisy runs cannot be expected to show a gain below this. */
const SMALL_GAIN = 0.1;

/** One step of main, beside the step before it. */
export interface StepEvidence {
  goal: Goal;
  score: number;
  before: number;
  holdout?: { score: number; before: number; scatter: number };
  /** Why its holdout check was skipped. */
  noHoldout?: string;
  /** The gate itself has held the holdout to the score's gain, as it does by default. */
  holdoutJudged?: boolean;
  /** The score is a time, and nothing compared what the program does. Or `same` did, and it passed. */
  behaviour?: "unchecked" | "same";
  printed?: number;
  printedBefore?: number;
  metrics: Metrics;
  metricsBefore: Metrics;
  /** The score's metric and the guarded ones. */
  judged: string[];
  workloads?: { name: string; before: number; after: number; unit?: "ns" }[];
  unproven?: GuardTest;
  evaluatorFiles: string[];
  retried: number;
  /** Why the reviewer did not read it. */
  unreviewed?: string;
  /** The size of a large but usual gain among the run's other merges, if there are enough of them. */
  usualGain?: number;
}

/** The size of a change, such that halving and doubling are equally large. */
export function sizeOf(score: number, before: number): number {
  return Math.abs(margin("max", score, before));
}

/** Returns a function that gives, for one of `sizes`, the upper quartile of all the others. */
export function usualGains(sizes: number[]): (size: number) => number | undefined {
  const sorted = sizes.toSorted((one, other) => one - other);
  const at = Math.ceil(0.75 * (sorted.length - 1)) - 1;
  return (size) => (sorted.length < 3 ? undefined : sorted[size <= (sorted[at] ?? 0) ? at + 1 : at]);
}

function holdoutText({ goal, score, before, holdout, noHoldout, holdoutJudged }: StepEvidence): string | undefined {
  if (noHoldout) return `It landed with no holdout, because ${noHoldout}.`;
  if (!holdout) return undefined;
  const [claimed, seen] = [margin(goal, score, before), margin(goal, holdout.score, holdout.before)];
  if (seen >= 0 && (seen >= claimed / 3 || claimed - seen < 0.01)) return undefined;
  const noise = sizeOf(holdout.before + holdout.scatter, holdout.before);
  if (holdoutJudged && claimed < SMALL_GAIN && claimed / 3 - seen <= noise) return undefined;
  return `The holdout did not follow: the score is ${showGain(goal, score, before)}, and the holdout went from ${showScore(holdout.before)} to ${showScore(holdout.score)}.`;
}

function shapeText({ printed, printedBefore, metrics, metricsBefore }: StepEvidence): string | undefined {
  if (printed === undefined || printedBefore === undefined) return undefined;
  if (printed !== printedBefore)
    return `The evaluator's output changed shape: it gives the score ${count(printed, "time")}, and before ${count(printedBefore, "time")}.`;
  const [now, before] = [Object.keys(metrics), Object.keys(metricsBefore)];
  const changed = [...now.filter((name) => !before.includes(name)), ...before.filter((name) => !now.includes(name))];
  return changed.length > 0
    ? `The evaluator's output changed shape: these metrics came or went: ${listSome(changed)}.`
    : undefined;
}

function isMuchWorse(name: string, value: number, before: number): boolean {
  if (before < 0) return false;
  if (isTimedByPfc(name)) return value > 3 * before && value - before > 5000;
  const direction = directionOf(name);
  return direction !== undefined && gain(direction.goal, value, direction.much * before) < 0;
}

function metricText({ metrics, metricsBefore, judged, score }: StepEvidence): string | undefined {
  const worse = Object.entries(metrics).flatMap(([name, value]) => {
    const before = metricNamed(metricsBefore, name);
    const counts = before !== undefined && !judged.includes(name) && value !== score;
    return counts && isMuchWorse(name, value, before)
      ? [`${name} went from ${showScore(before)} to ${showScore(value)}`]
      : [];
  });
  return worse.length > 0 ? `A metric with no guard got much worse: ${listSome(worse)}.` : undefined;
}

function gainText({ goal, score, before, usualGain }: StepEvidence): string | undefined {
  const size = sizeOf(score, before);
  if (usualGain !== undefined && size >= 0.25 && size >= 5 * usualGain)
    return `At ${showGain(goal, score, before)}, its gain is far beyond the run's others, which are mostly up to ${percent(usualGain)}.`;
  // A score that starts at zero or crosses it has no factor.
  return score * before >= 0 && before !== 0 && size >= sizeOf(1, OUTSIZED_FACTOR)
    ? `At ${showGain(goal, score, before)}, its gain is so large that it may skip the work, as by returning a stored result.`
    : undefined;
}

/** One workload that drops to almost no time drags the geometric mean down with it, so it is flagged. */
export function isOutsized(goal: Goal, { before, after }: { before: number; after: number }): boolean {
  return before > 0 && (goal === "min" ? 10 * after <= before : after >= 10 * before);
}

function workloadText({ goal, workloads = [] }: StepEvidence): string | undefined {
  const shown = workloads
    .filter((one) => isOutsized(goal, one))
    .map(
      ({ name, before, after, unit }) => `${name} went from ${showValue(before, unit)} to ${showValue(after, unit)}`,
    );
  return shown.length > 0
    ? `A workload got ten times better or more, so check that it still does its work: ${listSome(shown, 3)}.`
    : undefined;
}

export function flagsOf(step: StepEvidence): Flag[] {
  const { evaluatorFiles, retried, unreviewed, unproven, behaviour } = step;
  const holdout = holdoutText(step);
  // A change that does the same work, and gains on unseen input too, has skipped nothing, however much it gains.
  const answered = behaviour === "same" && step.holdout !== undefined && !holdout;
  const texts = {
    behaviour_unchecked:
      behaviour === "unchecked" && "It is faster, but nothing checked that the program still does what it did.",
    outsized_workload: !answered && workloadText(step),
    guard_unproven: unproven && `It may break the guard ${unproven.guard}: ${unproven.text}.`,
    holdout,
    output_shape: shapeText(step),
    outsized_gain: !answered && gainText(step),
    evaluator_touched:
      evaluatorFiles.length > 0 && `It touched ${listSome(evaluatorFiles)}, which the evaluator's command names.`,
    metric_worse: metricText(step),
    retried: retried > 0 && `In its measurement, ${count(retried, "failure")} had to be retried.`,
    unreviewed: unreviewed && `It landed with no review, because ${oneLine(unreviewed, 300)}.`,
  };
  return Object.entries(texts).flatMap(([code, text]) => (text ? [{ code, text }] : []));
}
