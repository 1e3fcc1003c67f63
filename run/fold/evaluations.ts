import { milliseconds } from "../../text/units.ts";
import { holdoutContext } from "../judging/context.ts";
import { behaviourOfTree } from "../judging/same.ts";
import { slotTimeOffered, verdictKey } from "../lookups.ts";
import { feeds, isAwaited, isSpare, traitsOf } from "../purposes.ts";
import type { Evaluation, Reducers, State } from "../state.ts";
import { countAttempt, expectNoise } from "./noise.ts";
import { backoff, withLane } from "./shared.ts";

// The evaluation queue.

export const FIRST_PLACE = 1;
const LAST_PLACE = 1_000_000;

/** A lane's next request queues behind its own last one, so a lane with many requests delays only itself. */
function drawPlace({ queue }: State, lane: string): number {
  const place = Math.max(queue.serving, queue.drawn.get(lane) ?? 0) + 1;
  queue.drawn.set(lane, place);
  return place;
}

/** Counts the time that an evaluation has run or waited so far, and changes it. */
export function changeEvaluation(state: State, id: number, change: Partial<Evaluation> = {}): Evaluation | undefined {
  const evaluation = state.evaluations.get(id);
  if (!evaluation) return undefined;
  const time = state.elapsed - evaluation.since;
  // Idle work would make every run look short of slots.
  if (evaluation.running) state.usage.used += isSpare(evaluation) ? 0 : time;
  else if (isAwaited(evaluation) && evaluation.lane) state.usage.slotWait += time;
  return Object.assign(evaluation, { since: state.elapsed }, change);
}

export function endEvaluation(state: State, id: number): Evaluation | undefined {
  const evaluation = changeEvaluation(state, id);
  state.evaluations.delete(id);
  return evaluation;
}

export const evaluationReducers: Reducers = {
  evaluation_requested(
    state,
    { evaluation: id, seq: _seq, at: _at, type: _type, elapsed_ms: since, ...request },
  ): void {
    const { lane, tree } = request;
    const { priority } = traitsOf(request);
    const place = priority === "fair" ? drawPlace(state, lane ?? "") : priority === "first" ? FIRST_PLACE : LAST_PLACE;
    state.lastEvaluation = id;
    state.evaluations.set(id, { ...request, id, place, since, running: false, attempts: 0, notBefore: 0 });
    if (feeds(request, "leaderboard")) withLane(state, lane, (scored) => Object.assign(scored, { scored: tree }));
    if (feeds(request, "headline")) Object.assign(state, { confirming: tree, confirmationFailure: undefined });
    if (feeds(request, "health")) state.health.probed = state.health.failures;
  },

  evaluation_hurried(state, { evaluation }): void {
    changeEvaluation(state, evaluation, { place: FIRST_PLACE });
  },

  evaluation_handed_over(state, { evaluation }): void {
    changeEvaluation(state, evaluation, { purpose: "merge" });
  },

  evaluation_started(state, { evaluation, plan, worker }): void {
    const started = changeEvaluation(state, evaluation, { running: true, plan, worker });
    if (!started) return;
    countAttempt(state, started);
    if (started.place !== LAST_PLACE) state.queue.serving = Math.max(state.queue.serving, started.place);
  },

  evaluation_timed_out(state, { evaluation }): void {
    const { work } = endEvaluation(state, evaluation) ?? {};
    for (const queued of state.ready.values())
      if (queued.pr.tree === work)
        Object.assign(queued, { timedOut: true, passedOver: 0, firstBase: undefined, cars: new Map() });
  },

  evaluation_retried(state, { evaluation, reason, fault = "machine" }): void {
    const attempts = (state.evaluations.get(evaluation)?.attempts ?? 0) + 1;
    const notBefore = state.elapsed + backoff(attempts, milliseconds(state.settings.retry_pause) / 10, 60_000);
    changeEvaluation(state, evaluation, { running: false, attempts, notBefore });
    if (fault !== "car") state.health[fault] = reason;
  },

  evaluation_cancelled(state, { evaluation }): void {
    endEvaluation(state, evaluation);
  },

  evaluation_dropped(state, { evaluation, reason, fault, seq }): void {
    const request = endEvaluation(state, evaluation);
    if (!request) return;
    const key = verdictKey(request.tree, request.against?.tree);
    if (feeds(request, "baseline") || (feeds(request, "holdout") && state.holdouts.size === 0))
      Object.assign(state.baseline, { error: reason, fault });
    else if (feeds(request, "holdout"))
      state.holdouts.set(request.against ? key : request.tree, {
        seq,
        context: holdoutContext(state),
        score: null,
        scatter: 0,
        fault: "machine",
      });
    if (feeds(request, "behaviour"))
      state.behaviour.trees.set(request.tree, {
        ...behaviourOfTree(state, request.tree),
        stuck: { seq, reason },
        final: request.final,
      });
    if (feeds(request, "noise")) expectNoise(state);
    if (feeds(request, "headline")) state.confirmationFailure = reason;
    if (feeds(request, "gate")) state.failedEvaluations.set(key, { seq, reason });
  },

  main_probed(state, { evaluation, failure }): void {
    endEvaluation(state, evaluation);
    Object.assign(state.health, { main: failure, machine: undefined });
  },

  slots_changed(state, { slots }): void {
    state.usage.offered = slotTimeOffered(state, state.elapsed);
    state.usage.countedTo = state.elapsed;
    state.slots = slots;
  },
};
