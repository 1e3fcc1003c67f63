import { auditReducers } from "../flows/mission/fold.ts";
import type { RunEvent } from "./events.ts";
import { bridgeReducers } from "./fold/bridge.ts";
import { evaluationReducers } from "./fold/evaluations.ts";
import { mainReducers } from "./fold/main.ts";
import { measurementReducers } from "./fold/measurements.ts";
import { pullReducers } from "./fold/pulls.ts";
import { runReducers } from "./fold/run.ts";
import { sessionReducers } from "./fold/sessions.ts";
import type { Reducers } from "./fold/shared.ts";
import { initialState, type State } from "./state.ts";

const REDUCERS: Reducers = {
  ...runReducers,
  ...sessionReducers,
  ...evaluationReducers,
  ...measurementReducers,
  ...mainReducers,
  ...pullReducers,
  ...auditReducers,
  ...bridgeReducers,
};

export function applyEvent(state: State, event: RunEvent): void {
  state.seq = event.seq;
  state.elapsed = event.elapsed_ms;
  const reducer = REDUCERS[event.type] as ((state: State, event: RunEvent) => void) | undefined;
  reducer?.(state, event);
}

export function fold(events: Iterable<RunEvent>): State {
  let state: State | undefined;
  for (const event of events) {
    if (state) applyEvent(state, event);
    else if (event.type === "run_started") state = initialState(event);
  }
  if (!state) throw new Error("the journal holds no run");
  return state;
}
