import type { Metrics } from "../../score/schemas.ts";
import { short } from "../../text/words.ts";
import type { Measurement, State } from "../state.ts";
import type { CurvePair } from "./curves.ts";
import { curvePair } from "./curves.ts";
import { findingsOf } from "./evidence.ts";
import { cautions, holdoutLine, scoreHeadline } from "./headlines.ts";
import type { MergeReport } from "./merges.ts";
import { needsALook } from "./merges.ts";
import type { RunReport } from "./report.ts";
import { topWorkloads } from "./report.ts";
import type { Status } from "./status-schema.ts";
import type { Workloads } from "./workloads.ts";

// What the owner reads in the morning, to decide which merges to trust.

/** A noisy verdict: both sides' samples, and the gain with its interval. */
export interface Pairs {
  samples: number[];
  main_samples: number[];
  gain: number;
  interval: [number, number];
  reason: string;
}

export interface ReviewedMerge extends MergeReport {
  /** The event that made it, and what names it in `pfc revert` and `pfc apply --only`. */
  seq: number;
  name: string;
  cautions: string[];
  needs_a_look: boolean;
  metrics_before: Metrics;
  holdout_before: number | null;
  pairs: Pairs | null;
  curves: CurvePair;
}

export interface OwnersReview {
  run_id: string;
  gain: string | null;
  holdout: string | null;
  guards: Status["guards"];
  workloads: Workloads;
  /** The names of all that were reverted, since a page has only some of the merges. */
  reverted: string[];
  /** The flagged ones that main still has come first. The others follow in the order of landing. */
  merges: ReviewedMerge[];
}

export function pairsOf(measurement: Measurement | undefined): Pairs | null {
  const { samples = [], main_samples, verdict } = measurement ?? {};
  return main_samples && verdict?.interval
    ? { samples, main_samples, gain: verdict.gain, interval: verdict.interval, reason: verdict.reason }
    : null;
}

export function reviewOf(state: State, report: RunReport): OwnersReview {
  const { moves, baseline, receipts, holdouts } = state;
  const findings = findingsOf(state);
  const merges = report.merges.map(
    (merge, index): ReviewedMerge => ({
      ...merge,
      seq: moves[index]?.seq ?? 0,
      name: `${merge.pr ?? short(merge.commit)}`,
      cautions: cautions(merge),
      needs_a_look: needsALook(merge),
      metrics_before: findings[index]?.metricsBefore ?? {},
      holdout_before: holdouts.get((moves[index - 1] ?? baseline).tree)?.score ?? null,
      curves: curvePair(state, receipts.get(merge.receipt)),
      pairs: pairsOf(receipts.get(merge.receipt)),
    }),
  );
  return {
    run_id: report.run_id,
    gain: report.gain_text && scoreHeadline(report),
    holdout: holdoutLine(report) ?? null,
    guards: report.guards,
    workloads: topWorkloads(report, 50),
    reverted: merges.filter(({ reverted }) => reverted !== null).map(({ name }) => name),
    merges: merges.sort((one, other) => Number(other.needs_a_look) - Number(one.needs_a_look)),
  };
}
