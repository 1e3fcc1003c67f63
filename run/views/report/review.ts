import { showScore } from "../../../score/gain.ts";
import { MOST_METRICS } from "../../../score/metrics.ts";
import { short } from "../../../text/words.ts";
import { holdoutStep } from "../../judging/metrics.ts";
import type { Measurement, Move, State } from "../../state.ts";
import { type CurvePair, curvePair } from "../charts/curves.ts";
import { findingsOf } from "../figures/evidence.ts";
import { someOf, WORKLOADS_SHOWN, type Workloads, workloadGoals, workloadsOf } from "../figures/workloads.ts";
import { cautions, type MergeReport, needsALook, wordsFor } from "./merges.ts";
import { type RunReport, workloadsIn } from "./report.ts";

// What the owner reads in the morning, to decide which merges to trust.

/** A card lists this many of the workloads that its merge made worse. The run's own table has all of main's. */
const WORSE_SHOWN = 200;

/** A noisy verdict: both sides' samples, and the gain with its interval. */
export interface Pairs {
  samples: number[];
  main_samples: number[];
  gain: number;
  interval: [number, number];
  reason: string;
}

export interface ReviewedMerge extends MergeReport {
  /** What names it in `pfc revert` and `pfc apply --only`. */
  name: string;
  cautions: string[];
  needs_a_look: boolean;
  words: { from: string; gain: string; holdout: string | null; metrics: string[] };
  workloads: Workloads;
  pairs: Pairs | null;
  curves: CurvePair;
}

export interface OwnersReview extends Pick<RunReport, "run_id" | "headline"> {
  workloads: Workloads;
  /** The names of all that were reverted, since a page has only some of the merges. */
  reverted: string[];
  /** The flagged ones that main still has come first. The others follow in the order of landing. */
  merges: ReviewedMerge[];
  total: number;
}

export function pairsOf(measurement: Measurement | undefined): Pairs | null {
  const { samples = [], main_samples, verdict } = measurement ?? {};
  return main_samples && verdict?.interval
    ? { samples, main_samples, gain: verdict.gain, interval: verdict.interval, reason: verdict.reason }
    : null;
}

function bareName({ pr, commit }: MergeReport): string {
  return `${pr ?? short(commit)}`;
}

function change(before: number | undefined, now: number): string {
  return before === undefined || before === now ? showScore(now) : `${showScore(before)} → ${showScore(now)}`;
}

function reviewed(state: State, merge: MergeReport, index: number): ReviewedMerge {
  const { moves, baseline, receipts, policy } = state;
  const [measurement, before] = [receipts.get(merge.receipt), findingsOf(state)[index]?.metricsBefore];
  const holdout = holdoutStep(state, (moves[index] as Move).tree, (moves[index - 1] ?? baseline).tree);
  const [all, goalOf] = [Object.entries(merge.metrics), policy && workloadGoals(policy)];
  const metrics = all.flatMap(([name, value]) => (goalOf?.(name) ? [] : [`${name}: ${change(before?.[name], value)}`]));
  if (metrics.length > 0 && all.length >= MOST_METRICS - 1)
    metrics.push(`A receipt keeps only ${MOST_METRICS} metrics.`);
  return {
    ...merge,
    name: bareName(merge),
    cautions: cautions(merge),
    needs_a_look: needsALook(merge),
    words: {
      ...wordsFor(merge),
      holdout: merge.holdout === null ? null : change(holdout?.before, holdout?.score ?? merge.holdout),
      metrics,
    },
    workloads: someOf(workloadsOf(state, measurement), 5, WORSE_SHOWN),
    curves: curvePair(state, measurement),
    pairs: pairsOf(measurement),
  };
}

/** The review, with `most` merges from place `from` on. With `step`, it has only the merge that this event made. */
export function reviewOf(state: State, report: RunReport, from: number, most: number, step?: number): OwnersReview {
  const chosen = [...report.merges.entries()]
    .filter(([index]) => step === undefined || state.moves[index]?.seq === step)
    .sort(([, one], [, other]) => Number(needsALook(other)) - Number(needsALook(one)));
  return {
    run_id: report.run_id,
    headline: report.headline,
    workloads: someOf(workloadsIn(report), WORKLOADS_SHOWN),
    reverted: report.merges.filter(({ reverted }) => reverted !== null).map(bareName),
    merges: chosen.slice(from, from + most).map(([index, merge]) => reviewed(state, merge, index)),
    total: chosen.length,
  };
}
