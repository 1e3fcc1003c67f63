import { median } from "../../score/pairs.ts";
import type { Reducers } from "../state.ts";
import { noAttempts } from "../state.ts";
import { endEvaluation } from "./evaluations.ts";
// The holdout and the reviewer, which a win passes before it lands.
export const clearanceReducers: Reducers = {
  holdout_measured(state, { evaluation, tree, samples, main_samples, seed, failure, seq }): void {
    endEvaluation(state, evaluation);
    if (failure !== undefined && !state.holdouts.has(tree) && tree === state.baseline.tree) {
      state.baseline.error = `its holdout failed: ${failure}`;
      return;
    }
    const range = (values: number[]): number => (values.length > 0 ? Math.max(...values) - Math.min(...values) : 0);
    state.holdoutSeed ??= seed;
    state.holdouts.set(tree, {
      seq,
      score: samples.length > 0 ? median(samples) : null,
      before: main_samples.length > 0 ? median(main_samples) : undefined,
      scatter: Math.max(range(samples), range(main_samples)),
    });
  },

  merge_review_opened(state, { pr, work, base, commit, receipt }): void {
    state.review = { ...noAttempts(), pr, work, base, commit, receipt };
  },

  merge_reviewed(state, review): void {
    state.reviews.set(review.work, review);
    state.review = undefined;
  },
};
