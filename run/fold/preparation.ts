// The preparer's tries, and the one that pfc accepts.

import { policyOf, withTime } from "../../settings/settings.ts";
import { leftOpen } from "../prepare/preparation.ts";
import type { Reducers, State } from "../state.ts";
import { endEvaluation } from "./evaluations.ts";
import { followRepeats } from "./noise.ts";

/** Sets the run's settings: the owner's, and where those leave a key open, the preparer's. */
export function takeSettings(state: State, owners: State["settings"]): void {
  const { prepared } = state;
  state.ownSettings = owners;
  state.settings = prepared ? withTime({ ...owners, ...leftOpen(owners, prepared.settings) }) : owners;
}

export const preparationReducers: Reducers = {
  preparation_wanted(state, { evaluation }): void {
    endEvaluation(state, evaluation);
    state.prepare.wanted = true;
  },
  preparation_left({ prepare }, { files, reply }): void {
    Object.assign(prepare, { files, reply: reply ?? prepare.reply, untested: reply !== undefined });
  },
  preparation_rejected({ prepare }, { reason }): void {
    Object.assign(prepare, { untested: false, failures: prepare.failures + 1, error: reason });
  },
  prepared(state, { from, baseline, summary, settings, files, trials }): void {
    state.prepared = { from, summary, settings, files, trials };
    state.prepare.untested = false;
    takeSettings(state, state.ownSettings);
    Object.assign(state, {
      policy: policyOf(state.settings, state.workspace.subdir),
      baseline: { ...baseline },
      main: { ...baseline, score: null },
    });
    followRepeats(state);
  },
};
