import { short } from "../../platform/text.ts";
import { agree, gain } from "../../receipts/gain.ts";
import type { EvaluationPurpose } from "../events.ts";
import { verdictKey } from "../lookups.ts";
import type { Evaluation, Measurement, State } from "../state.ts";
import { backoff, type Reducers, tell, withLane } from "./shared.ts";

export const FIRST_PLACE = 1;
const URGENT: EvaluationPurpose[] = ["baseline", "calibration", "merge", "adoption"];

/** A lane's next place comes after its own last one, so a lane with many requests delays only itself. */
function drawPlace({ queue }: State, lane: string): number {
  const place = Math.max(queue.serving, queue.drawn.get(lane) ?? 0) + 1;
  queue.drawn.set(lane, place);
  return place;
}

function change(state: State, id: number, to: (evaluation: Evaluation) => Partial<Evaluation>): void {
  const evaluation = state.evaluations.get(id);
  if (evaluation) Object.assign(evaluation, to(evaluation));
}

function learnFromBaseline(state: State, measurement: Measurement): void {
  const { baseline } = state;
  if (measurement.kind === "calibration") {
    state.noise =
      !measurement.failure && agree([...(baseline.measurement?.samples ?? []), ...measurement.samples])
        ? "none"
        : "noisy";
  } else {
    baseline.measurement = measurement;
    state.main.score = measurement.score;
    state.trees.set(measurement.tree, measurement);
  }
}

function remember(state: State, measurement: Measurement, compared: boolean): void {
  const { tree, against, failure, lane, score } = measurement;
  // Setup may need the network, so its failure is never taken as the last word on a tree.
  if (failure?.stage === "setup") return;
  const key = against && verdictKey(tree, against);
  if (key && (measurement.verdict || compared) && !state.verdicts.has(key)) state.verdicts.set(key, measurement);
  // The first measurement stands: measuring again must not buy a luckier one.
  if (!state.trees.has(tree) || (compared && !failure)) state.trees.set(tree, measurement);
  if (!lane || score === null || !state.policy) return;
  const best = state.best.get(lane);
  if (!best || (compared && best.tree === tree) || gain(state.policy.goal, score, best.score ?? score) > 0)
    state.best.set(lane, measurement);
}

export const evaluationReducers: Reducers = {
  evaluation_requested(state, { evaluation: id, purpose, commit, tree, lane, command, against }): void {
    const place = URGENT.includes(purpose) ? FIRST_PLACE : drawPlace(state, lane ?? "");
    state.lastEvaluation = id;
    state.evaluations.set(id, {
      id,
      purpose,
      commit,
      tree,
      lane,
      command,
      against,
      place,
      running: false,
      attempts: 0,
      notBefore: 0,
    });
    if (purpose === "score") withLane(state, lane, (scored) => Object.assign(scored, { scored: tree }));
  },

  evaluation_hurried(state, { evaluation }): void {
    change(state, evaluation, () => ({ place: FIRST_PLACE }));
  },

  evaluation_started(state, { evaluation }): void {
    state.queue.serving = Math.max(state.queue.serving, state.evaluations.get(evaluation)?.place ?? 0);
    change(state, evaluation, () => ({ running: true }));
  },

  evaluation_retried(state, { evaluation }): void {
    change(state, evaluation, ({ attempts }) => ({
      running: false,
      attempts: attempts + 1,
      notBefore: state.elapsed + backoff(attempts + 1, 500, 60_000),
    }));
  },

  evaluation_dropped(state, { evaluation, reason }): void {
    const purpose = state.evaluations.get(evaluation)?.purpose;
    state.evaluations.delete(evaluation);
    if (purpose === "baseline") state.baseline.error = reason;
    if (purpose === "calibration") state.noise = "noisy";
  },

  receipt_issued(state, measurement): void {
    const request = state.evaluations.get(measurement.evaluation);
    const { kind, failure, lane, tree } = measurement;
    state.evaluations.delete(measurement.evaluation);
    state.ledger = measurement.ledger;
    state.measurements.push(measurement);
    if (kind === "baseline" || kind === "calibration") learnFromBaseline(state, measurement);
    if (kind === "measurement") remember(state, measurement, request?.against !== undefined);
    if (kind === "measurement" && failure && lane && request?.purpose !== "merge")
      tell(state, lane, `Tree ${short(tree)} has no score: ${failure.detail}`);
  },

  tree_refused(state, { lane, tree, reason }): void {
    tell(state, lane, `Tree ${short(tree)} was not measured: it ${reason}.`);
  },
};
