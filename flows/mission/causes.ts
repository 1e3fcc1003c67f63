import type { Cause, Trigger } from "../../run/events.ts";
import { FAILURES_TO_HOLD } from "../../run/fold/shared.ts";
import { activeIntegration, missionOf } from "../../run/lookups.ts";
import type { Lane, State } from "../../run/state.ts";
import { HOUR } from "../../text/units.ts";
import { clip, count } from "../../text/words.ts";
import type { Clock } from "../flow.ts";
import { isActive, lanesOf } from "../lanes.ts";
import { missionSettings } from "./settings.ts";

function laneCauses(state: State, lane: Lane, everyone: string[], clock: Clock): Cause[] {
  const { name, status, failures, quietTurns, missionSince } = lane;
  const mission = missionOf(state, lane);
  const hours = mission?.deadline_hours ?? missionSettings(state).mission_deadline_hours;
  const patience = mission?.max_turns_without_outcome ?? missionSettings(state).max_turns_without_outcome;
  const integrated =
    name === state.flow.workspaceLane &&
    activeIntegration(state) &&
    (status === "deliverable_ready" || status === "done");
  const causes: Cause[] = [];
  const raise = (trigger: Trigger, reason: string, targets = [name]): void => {
    causes.push({ key: `${trigger}:${name}`, trigger, targets, reason: clip(`${name} ${reason}`, 600) });
  };
  if (status && status !== "progress")
    raise("outcome", `reported ${status}: ${lane.report?.summary}`, integrated ? everyone : [name]);
  if (failures >= FAILURES_TO_HOLD) raise("failure", `failed ${failures} turns in a row. The last: ${lane.error}`);
  if (quietTurns >= patience)
    raise(
      "stall",
      `took ${count(quietTurns, "turn")} without an outcome, a merge, or a tree that beats its earlier ones.`,
    );
  if (isActive(state, lane) && clock.reached(missionSince + hours * HOUR))
    raise("deadline", `has used its mission's ${count(hours, "hour")}.`);
  return causes;
}

/** Every reason for an audit that holds now, whether or not the open audit has taken it up. */
export function dueCauses(state: State, clock: Clock): Cause[] {
  const lanes = lanesOf(state).filter((lane) => lane.held === undefined);
  const everyone = lanes.map(({ name }) => name);
  const causes = [...state.requests, ...lanes.flatMap((lane) => laneCauses(state, lane, everyone, clock))];
  const interval = missionSettings(state).global_audit_hours;
  if (
    interval !== null &&
    lanes.some((lane) => isActive(state, lane)) &&
    clock.reached(state.portfolioAt + interval * HOUR)
  ) {
    causes.push({
      key: "periodic",
      trigger: "periodic",
      targets: everyone,
      reason: `The portfolio is audited every ${count(interval, "hour")}.`,
    });
  }
  return causes;
}
