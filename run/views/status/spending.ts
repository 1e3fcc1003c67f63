import { dollars, milliseconds, showCost, showDuration } from "../../../text/units.ts";
import { lacksCost } from "../../lookups.ts";
import type { State } from "../../state.ts";
import type { Gauge } from "./status-schema.ts";

/** The agents whose spending the run's cost lacks. Until its first turn ends, a `cmd` program may yet report nothing. */
export function costUnknown({ agents, cast, sessions }: State): string[] {
  const untold = [...sessions.values()].flatMap(({ role, agent, turn }) =>
    turn && cast[role]?.cli === "cmd" ? [agent] : [],
  );
  return [...agents].flatMap(([agent, { metering, usd, turns }]) =>
    lacksCost(metering) || (usd === 0 && turns === 0 && untold.includes(agent)) ? [agent] : [],
  );
}

/** What the run has used, beside each limit that would end it. */
export function gaugesOf(state: State, elapsed: number): Gauge[] {
  const { settings, cost, round, lanes } = state;
  const { duration, cost: allowed, turns } = settings.budget;
  const gauge = (name: Gauge["name"], used: number, limit: number | undefined, show: (n: number) => string): Gauge => ({
    name,
    used: show(used),
    limit: limit === undefined ? null : show(limit),
    share: limit ? Math.min(1, used / limit) : null,
  });
  const unknown = costUnknown(state).length > 0;
  // The run ends when its slowest lane has had its turns.
  const going = [...lanes.values()].filter(({ held }) => held === undefined);
  const taken = Math.min(...(going.length > 0 ? going : [...lanes.values()]).map((lane) => lane.turns));
  return [
    gauge("Time", elapsed, duration ? milliseconds(duration) : undefined, showDuration),
    {
      ...gauge("Cost", cost, allowed, dollars),
      ...(unknown && (cost > 0 ? { used: showCost(cost, true) } : { used: "unknown", share: null })),
    },
    ...(turns !== undefined && lanes.size > 0 ? [gauge("Turns a lane", taken, turns, String)] : []),
    ...(round ? [gauge("Round", round.number, round.of, String)] : []),
  ];
}
