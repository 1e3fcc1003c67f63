import type { Draft, Ending } from "../../run/events.ts";
import type { Lane, State } from "../../run/state.ts";
import { count } from "../../text/words.ts";
import type { Clock, Flow } from "../flow.ts";
import { holdTroubled, isActive, isScoring, lanesOf, scoreNext } from "../lanes.ts";
import skill from "./rounds.md";

function owesTurn(state: State, lane: Lane): boolean {
  return state.round?.turnsBefore.get(lane.name) === lane.turns && isActive(state, lane);
}

/** Scoring waits for every turn, so that no agent competes with a measurement. */
function turnsAreOver(state: State): boolean {
  return lanesOf(state).every((lane) => !lane.session && (state.stopping || !owesTurn(state, lane)));
}

function ending(state: State, clock: Clock): Ending | undefined {
  const { rounds, minutes, early_stop } = state.settings;
  const played = state.round?.number ?? 0;
  const active = lanesOf(state).filter((lane) => lane.held === undefined);
  if (minutes && played > 0 && clock.reached(minutes * 60_000))
    return { reason: "budget", limit: "minutes", message: `Its ${count(minutes, "minute")} are used up.` };
  if (active.length === 0 || !turnsAreOver(state)) return undefined;
  if (played >= rounds)
    return { reason: "finished", limit: "rounds", message: `It has played its ${count(played, "round")}.` };
  const allDone = active.every(({ status }) => status === "done" || status === "deliverable_ready");
  return early_stop && allDone ? { reason: "finished", message: `Every lane was done in round ${played}.` } : undefined;
}

function events(state: State, clock: Clock): Draft[] {
  const lanes = lanesOf(state);
  const holds = holdTroubled(lanes);
  if (holds.length > 0 || !turnsAreOver(state) || isScoring(state)) return holds;
  const scoring = scoreNext(state, lanes);
  const players = lanes.filter((lane) => isActive(state, lane)).map(({ name }) => name);
  if (scoring.length > 0 || state.stopping || players.length === 0 || ending(state, clock)) return scoring;
  return [{ type: "round_started", round: (state.round?.number ?? 0) + 1, lanes: players }];
}

/** A round is one turn in every active lane, and then one score for each. */
export const rounds: Flow = { skill: () => skill, events, mayStart: owesTurn, ending };
