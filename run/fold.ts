import type { RunEvent } from "./events.ts";
import { behaviourReducers } from "./fold/behaviour.ts";
import { bridgeReducers } from "./fold/bridge.ts";
import { checkReducers } from "./fold/checks.ts";
import { contextReducers } from "./fold/context.ts";
import { evaluationReducers } from "./fold/evaluations.ts";
import { mainReducers } from "./fold/main.ts";
import { measurementReducers } from "./fold/measurements.ts";
import { preparationReducers } from "./fold/preparation.ts";
import { pullReducers } from "./fold/pulls.ts";
import { runReducers } from "./fold/run.ts";
import { sessionReducers } from "./fold/sessions.ts";
import type { Reducers, State } from "./state.ts";

const REDUCERS: Reducers = {
  ...runReducers,
  ...sessionReducers,
  ...evaluationReducers,
  ...measurementReducers,
  ...mainReducers,
  ...pullReducers,
  ...checkReducers,
  ...preparationReducers,
  ...contextReducers,
  ...behaviourReducers,

  ...bridgeReducers,
};

export function applyEvent(state: State, event: RunEvent): void {
  state.seq = event.seq;
  state.at = event.at;
  state.elapsed = event.elapsed_ms;
  for (const reducers of [REDUCERS, state.reducers])
    (reducers?.[event.type] as ((state: State, event: RunEvent) => void) | undefined)?.(state, event);
}
