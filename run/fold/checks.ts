import { median } from "../../score/deciding/pairs.ts";
import { holdoutContext } from "../judging/context.ts";
import { verdictKey } from "../lookups.ts";
import type { Holdout, Reducers } from "../state.ts";
import { noAttempts } from "../state.ts";
import { endEvaluation } from "./evaluations.ts";

// The records of the holdout and the reviewer.

function range(values: number[]): number {
  return values.length > 0 ? Math.max(...values) - Math.min(...values) : 0;
}

export const checkReducers: Reducers = {
  holdout_measured(state, { evaluation, tree, samples, main_samples, seed, failure, main_failed, outputs, seq }): void {
    const { against } = endEvaluation(state, evaluation) ?? {};
    const { holdouts, baseline } = state;
    if (failure !== undefined && holdouts.size === 0 && tree === baseline.tree) {
      Object.assign(baseline, { error: `its holdout failed: ${failure}`, fault: "holdout" });
      return;
    }
    state.holdoutSeed ??= seed;
    const alone: Holdout = {
      seq,
      context: holdoutContext(state),
      outputs,
      score: samples.length > 0 ? median(samples) : null,
      scatter: Math.max(range(samples), range(main_samples)),
    };
    if (!main_failed) holdouts.set(tree, alone);
    if (!against) return;
    const before = main_samples.length > 0 ? median(main_samples) : undefined;
    const both = { candidate: samples, main: main_samples };
    holdouts.set(verdictKey(tree, against.tree), {
      ...alone,
      before,
      samples: both,
      fault: main_failed ? "main" : undefined,
    });
    // Main's holdout had failed, and works after all.
    if (before !== undefined && holdouts.get(against.tree)?.score === null)
      holdouts.set(against.tree, { ...alone, score: before, outputs: undefined });
  },

  merge_review_opened(state, { pr, work, base, commit, receipt }): void {
    state.review = { ...noAttempts(), pr, work, base, commit, receipt, unanswered: 0 };
  },

  merge_reviewed(state, review): void {
    const { receipt = "", base } = state.review ?? {};
    state.reviews.set(review.work, { ...review, tree: state.receipts.get(receipt)?.tree, base });
    state.review = undefined;
  },

  merge_review_closed(state): void {
    state.review = undefined;
  },
};
