import type { RunEvent } from "../run/events.ts";
import { applyEvent } from "../run/fold.ts";
import type { State } from "../run/state.ts";
import { initialState } from "../run/state.ts";
import { Catalogue } from "../settings/catalogue.ts";
import type { Given } from "../settings/input.ts";
import { settingsFrom } from "../settings/resolve.ts";
import type { Settings } from "../settings/settings.ts";
import { Refusal } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";
import { chase } from "./chase/flow.ts";
import type { Flow } from "./flow.ts";
import { gitPr } from "./git-pr/flow.ts";
import { mission } from "./mission/flow.ts";
import { rounds } from "./rounds/flow.ts";

/** Every flow. The first is the default. */
const FLOWS: [Flow, ...Flow[]] = [gitPr, chase, mission, rounds];

export const CATALOGUE: Catalogue = new Catalogue(FLOWS);

export function flowNamed(name: string): Flow {
  const flow = FLOWS.find((one) => one.name === name);
  if (!flow) throw new Refusal(`This run's flow is ${oneLine(name)}, which this pfc does not have. Upgrade pfc.`);
  return flow;
}

export function flowOf(state: State): Flow {
  return flowNamed(state.settings.flow);
}

export function resolveSettings(given: Given[]): Settings {
  return settingsFrom(CATALOGUE, given);
}

/** A run's state, from its journal. */
export function fold(events: Iterable<RunEvent>): State {
  let state: State | undefined;
  for (const event of events) {
    if (state) applyEvent(state, event);
    else if (event.type === "run_started") {
      const { traits, reducers } = flowNamed(event.settings.flow);
      state = initialState(event, traits(event.settings), reducers);
    }
  }
  if (!state) throw new Error("the journal holds no run");
  return state;
}
