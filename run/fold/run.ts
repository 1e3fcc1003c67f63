import { feeds, isAwaited } from "../purposes.ts";
import type { Reducers } from "../state.ts";
import { noAttempts } from "../state.ts";
import { freeAgents } from "./attempts.ts";
import { changeEvaluation, endEvaluation } from "./evaluations.ts";
import { takeSettings } from "./preparation.ts";
import { release, withLane } from "./shared.ts";

export const runReducers: Reducers = {
  run_resumed(state, { task, settings, cast, seq, only_prepare, workspace = state.workspace }): void {
    const replan = task !== state.task;
    // Failed plans are remembered across a crash, or a server that keeps dying would pay for plan after plan.
    const { failures, cutShort, error } = state.ended ? noAttempts() : state.plan;
    // After an error the owner may have given a price or changed the agent, so its metering gets a new try.
    if (state.ended?.reason === "error") for (const record of state.agents.values()) record.metering &&= "partial";
    state.refusedWrites.clear();
    if (settings.eval_timeout !== state.settings.eval_timeout) state.checkFailures.clear();
    if (`${settings.give_up}` !== `${state.settings.give_up}`) state.failedEvaluations.clear();
    Object.assign(state.prepare, { only: only_prepare, notBefore: 0 }, state.ended && { failures: 0, cutShort: 0 });
    takeSettings(state, settings);
    Object.assign(state, {
      task,
      cast,
      workspace,
      stopping: undefined,
      ended: undefined,
      agentFailure: undefined,
    });
    state.baseline.error = undefined;
    state.plan = {
      ...noAttempts(),
      started: state.plan.started,
      groundwork: state.plan.groundwork,
      one_file: state.plan.one_file,
      ...(!state.plan.done && { failures, cutShort, error }),
      done: state.plan.done && (!replan || state.lanes.size === 0),
    };
    if (replan) Object.assign(state, { taskChangedAt: seq, gainAt: state.elapsed });
    state.ownerSteps = 0;
    for (const evaluation of state.evaluations.values()) {
      // Whoever was waiting for one of these was cut off with the server.
      if (isAwaited(evaluation)) endEvaluation(state, evaluation.id);
      else changeEvaluation(state, evaluation.id, { running: false });
    }
    for (const queued of state.ready.values()) queued.seq = seq;
    state.health.machine = undefined;
    state.confirming = undefined;
    state.behaviour.unmended = undefined;
    for (const record of state.behaviour.trees.values()) record.stuck = undefined;
    freeAgents(state);
    for (const lane of state.lanes.values()) {
      release(state, lane);
      lane.notBefore = 0;
      if (replan) lane.status = undefined;
    }
  },

  run_stopping(state, { reason, message, limit, now }): void {
    // The first reason stands, unless an error follows it.
    state.stopping = { reason, message, limit, ...(reason !== "error" && state.stopping), now };
  },

  run_ended(state, { reason, message, limit }): void {
    state.ended = { reason, message, limit };
    if (reason === "held") state.heldEndings++;
    // A resume asks again for the scores that a sudden stop cut short.
    for (const evaluation of state.evaluations.values()) {
      endEvaluation(state, evaluation.id);
      if (feeds(evaluation, "leaderboard"))
        withLane(state, evaluation.lane, (unscored) => Object.assign(unscored, { scored: undefined }));
    }
    if (state.review) state.review.cutShort = 0;
  },

  notified({ notified }, { target, keys }): void {
    for (const key of keys) notified.add(`${target} ${key}`);
  },

  artifact_stored({ artifacts }, event): void {
    const about = event.about ?? artifacts.get(event.id)?.about;
    artifacts.delete(event.id);
    artifacts.set(event.id, { ...event, about });
  },
};
