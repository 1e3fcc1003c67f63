// Where a run stands with its preparer.

import { PREPARER } from "../../settings/agents.ts";
import type { State } from "../state.ts";
import { filesUnder, HOLDOUT_FOLDER, type PreparedFiles } from "./preparation.ts";

/** The preparer's first try, and the three times that its work may go back to it. */
export const PREPARER_TRIES = 4;

/**
 * Whether the run has a preparer that it can use. Its work is tested on the server's own machine. Beside hidden data,
 * what pfc tells it of a failure could carry that data on to the lanes.
 */
export function canPrepare({ cast, flow, settings, strict, prepared }: State): boolean {
  const fits = flow.gated && settings.hidden.length === 0 && settings.local_jobs.includes("evaluate");
  return strict && PREPARER in cast && fits && !prepared;
}

/** Whether the run waits for its preparer. Nothing is measured or planned meanwhile. */
export function isPreparing(state: State): boolean {
  const { prepare, policy, baseline } = state;
  return canPrepare(state) && !baseline.measurement && (prepare.wanted || prepare.only || !policy);
}

export function holdoutFiles({ prepared }: State): PreparedFiles | undefined {
  return prepared && filesUnder(prepared.files, HOLDOUT_FOLDER);
}
