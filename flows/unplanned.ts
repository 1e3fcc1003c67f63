import type { NewEvent } from "../run/events.ts";
import { isBaselineKnown } from "../run/judging/metrics.ts";
import type { State } from "../run/state.ts";
import type { Mission } from "../run/team/replies.ts";
import { needsEvaluator } from "./sessions.ts";

// A run with no planning session. A single lane has nothing to divide, and has got further without a plan than with one.

const WHOLE_TASK: Mission = {
  title: "The whole task",
  objective:
    "Ask what the best possible program for this task would look like, if its inside were written afresh, and build that. Then profile again, and go on while any idea may gain 1% or more.",
  success_criteria: [],
};

/** Whether an agent plans the missions. One always does if it has to name the evaluator too. */
export function hasPlanner(state: State): boolean {
  const { settings, lanes, flow } = state;
  return needsEvaluator(state) || (settings.plan ?? (lanes.size > 1 || !flow.gated || flow.audits === true));
}

export function unplannedEvents(state: State): NewEvent[] {
  const { plan, stopping, prepare, policy, lanes } = state;
  if (plan.done || plan.session || stopping || prepare.only || hasPlanner(state)) return [];
  if (policy && !isBaselineKnown(state)) return [];
  return [{ type: "planned", lanes: [...lanes.keys()].map((lane) => ({ lane, mission: WHOLE_TASK })) }];
}
