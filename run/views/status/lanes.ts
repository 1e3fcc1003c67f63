import { showMoment } from "../../../text/units.ts";
import { count } from "../../../text/words.ts";
import type { ProviderProblem } from "../../events.ts";
import { hasTurnsLeft, ideaOf, isResting, missionOf } from "../../lookups.ts";
import { isPreparing } from "../../prepare/preparing.ts";
import type { Lane, State } from "../../state.ts";
import type { LaneStatus } from "./status-schema.ts";

// What each lane is doing.

const PROVIDER_PROBLEMS: Record<ProviderProblem["cause"], string> = {
  limit: "rate-limited by its provider",
  outage: "its provider cannot be reached, and is tried again",
  login_clash: "another process is refreshing its login",
  login_expired: "its login has expired",
  spent: "its provider is out of credits",
  wrong_model: "its agent runs another model than the one named",
};

function waitText({ cause, until }: ProviderProblem): string {
  return PROVIDER_PROBLEMS[cause] + (until ? `, until the limit resets at ${showMoment(until)}` : "");
}

function activityOf(state: State, lane: Lane, live: boolean): [LaneStatus["state"], string] {
  const [session, { turns }] = [state.sessions.get(lane.session ?? ""), state.settings.budget];
  if (lane.held !== undefined) return ["held", lane.held];
  if (!live) return ["idle", ""];
  if (session) {
    const measuring = [...state.evaluations.values()].some((one) => one.lane === lane.name);
    const turn = `turn ${session.turn}${turns ? ` of ${turns}` : ""}`;
    return ["working", `${turn}, ${session.agent}${measuring ? ", being measured" : ""}`];
  }
  if (!hasTurnsLeft(state, lane)) return ["idle", `it has used its ${count(lane.turns, "turn")}`];
  if (state.audit?.targets.includes(lane.name)) return ["paused", `under ${state.audit.id}`];
  if (isResting(state, lane)) return ["idle", "done, and resting until there is news for it"];
  if (lane.waitingOut) return ["waiting", waitText(lane.waitingOut)];
  if (isPreparing(state)) return ["idle", "waiting for the preparer's evaluator"];
  if (state.plan.waitingOut) return ["waiting", `waiting for the plan: ${waitText(state.plan.waitingOut)}`];
  if (state.policy && !state.baseline.measurement) return ["idle", "waiting for the baseline"];
  return ["idle", state.plan.done ? "" : "waiting for the plan"];
}

export function laneStatus(state: State, lane: Lane, live: boolean): LaneStatus {
  const [doing, activity] = activityOf(state, lane, live);
  return {
    name: lane.name,
    state: doing,
    activity,
    turns: lane.turns,
    mission: missionOf(state, lane)?.title ?? null,
    idea: ideaOf(lane) ?? null,
    best: state.best.get(lane.name)?.score ?? null,
    session: lane.session ?? null,
  };
}

/** Says so if the lane, or with none named every lane, will start no further turn. The text follows the word "But". */
export function noTurnAhead(state: State, name: string | undefined): string | undefined {
  const lanes = [...state.lanes.values()].filter((lane) => name === undefined || lane.name === name);
  if (lanes.some((lane) => hasTurnsLeft(state, { ...lane, turns: lane.turns + (lane.session ? 1 : 0) })))
    return undefined;
  const who = name ? `${name} has no further turn` : "no lane has a further turn";
  return `${who} within budget.turns. For more, once the run has ended: pfc run --resume ${state.id} -p budget.turns=MORE`;
}
