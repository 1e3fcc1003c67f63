import type { Ending, NewEvent } from "../../run/events.ts";
import type { Lane, Reducers, Session, State } from "../../run/state.ts";
import type { Brief } from "../../run/team/brief.ts";
import { flag, number, positive } from "../../settings/types.ts";
import { count } from "../../text/words.ts";
import type { Clock, Flow } from "../flow.ts";
import { settingsReader } from "../flow.ts";
import { holdTroubled, isActive, isScoring, lanesOf, scoreNext } from "../lanes.ts";
import skill from "./rounds.md";

const SHARES = 3;

const settings = {
  rounds: number(1, 1e6, true).default(4).describe("How many rounds."),
  minutes: positive(1e6).optional().describe("No round starts after this many minutes."),
  early_stop: flag.default(true).describe("Stop when every lane says it is done in the same round."),
};
const ownSettings = settingsReader(settings);

const reducers: Reducers = {
  round_started(state, { round, lanes }): void {
    state.round = {
      number: round,
      of: ownSettings(state).rounds,
      turnsBefore: new Map(lanes.map((name) => [name, state.lanes.get(name)?.turns ?? 0])),
    };
  },

  run_resumed(state): void {
    if (state.round) state.round.of = ownSettings(state).rounds;
  },
};

function brief(state: State, { lane, turn = 1 }: Session): Partial<Brief> {
  const { round, notes } = state;
  if (!round || !lane) return {};
  const shares = notes.filter(
    ({ from, turn: of, share }) => share && from !== lane && of === round.turnsBefore.get(from),
  );
  return {
    round: {
      number: round.number,
      of: ownSettings(state).rounds,
      stance: turn % 2 === 1 ? "builder" : "skeptic",
      shares: shares.slice(-SHARES).map(({ from, share }) => `${from}: ${share}`),
    },
  };
}

function owesTurn(state: State, lane: Lane): boolean {
  return state.round?.turnsBefore.get(lane.name) === lane.turns && isActive(state, lane);
}

/** Scoring waits for every turn, so that no agent competes with a measurement. */
function turnsAreOver(state: State): boolean {
  return lanesOf(state).every((lane) => !lane.session && (state.stopping || !owesTurn(state, lane)));
}

function ending(state: State, clock: Clock): Ending | undefined {
  const { rounds, minutes, early_stop } = ownSettings(state);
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

function events(state: State, clock: Clock): NewEvent[] {
  const lanes = lanesOf(state);
  const holds = holdTroubled(lanes);
  if (holds.length > 0 || !turnsAreOver(state) || isScoring(state)) return holds;
  const scoring = scoreNext(state, lanes);
  const players = lanes.filter((lane) => isActive(state, lane)).map(({ name }) => name);
  if (scoring.length > 0 || state.stopping || players.length === 0 || ending(state, clock)) return scoring;
  return [{ type: "round_started", round: (state.round?.number ?? 0) + 1, lanes: players }];
}

/** A round is one turn in every active lane, and then one score for each. */
export const rounds: Flow = {
  name: "rounds",
  aliases: ["parallel-chase"],
  settings,
  traits: () => ({ gated: false, result: "branches", endsByItself: true }),
  reducers,
  brief,
  skill: () => skill,
  events,
  mayStart: owesTurn,
  ending,
};
