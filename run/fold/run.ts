import { noAttempts } from "../state.ts";
import { type Reducers, release, withLane } from "./shared.ts";

export const runReducers: Reducers = {
  run_resumed(state, { task, settings, cast, seq, workspace = state.workspace }): void {
    const replan = task !== state.task;
    Object.assign(state, {
      task,
      settings,
      cast,
      workspace,
      stopping: undefined,
      ended: undefined,
      loginFailure: undefined,
    });
    state.baseline.error = undefined;
    state.plan = {
      ...noAttempts(),
      started: state.plan.started,
      done: state.plan.done && (!replan || state.lanes.size === 0),
    };
    if (replan && settings.flow === "mission") {
      state.requests.push({
        key: `objective:${seq}`,
        trigger: "objective",
        targets: [...state.lanes.keys()],
        reason: "The task has changed.",
      });
    }
    for (const evaluation of state.evaluations.values()) evaluation.running = false;
    for (const lane of state.lanes.values()) {
      release(state, lane);
      lane.notBefore = 0;
      if (replan) lane.status = undefined;
    }
  },

  run_stopping(state, { reason, message, now }): void {
    state.stopping = { reason, message, ...state.stopping, now };
  },

  run_ended(state, { reason, message }): void {
    state.ended = { reason, message };
    // A resume asks again for the scores that a sudden stop cut short.
    for (const { purpose, lane } of state.evaluations.values()) {
      if (purpose === "score") withLane(state, lane, (unscored) => Object.assign(unscored, { scored: undefined }));
    }
    state.evaluations.clear();
  },

  artifact_stored(state, { id }): void {
    state.artifacts.add(id);
  },

  round_started(state, { round, lanes }): void {
    state.round = {
      number: round,
      turnsBefore: new Map(lanes.map((name) => [name, state.lanes.get(name)?.turns ?? 0])),
    };
  },
};
