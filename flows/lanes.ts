import type { NewEvent } from "../run/events.ts";
import { EMPTY_TURNS_TO_HOLD, FAILURES_TO_HOLD } from "../run/fold/shared.ts";
import { hasTurnsLeft, isPending } from "../run/lookups.ts";
import type { Lane, State } from "../run/state.ts";
import { clip } from "../text/words.ts";

// Rules about lanes that several flows share.

export function lanesOf(state: State): Lane[] {
  return [...state.lanes.values()];
}

export function isActive(state: State, lane: Lane): boolean {
  return lane.held === undefined && hasTurnsLeft(state, lane);
}

export function worksInWorkspace({ flow }: State, lane: string | undefined): boolean {
  return lane !== undefined && lane === flow.workspaceLane;
}

/** Why a lane cannot go on by itself, if it cannot. */
function troubleOf(lane: Lane): string | undefined {
  if (lane.held !== undefined || lane.session) return undefined;
  if (lane.cannotRun) return `${lane.cannotRun.replace(/\.?$/, ".")} Then run: pfc release ${lane.name}`;
  if (lane.emptyTurns >= EMPTY_TURNS_TO_HOLD)
    return `${lane.emptyTurns} paid turns in a row left no commit, measurement or changed file. The last report: ${clip(lane.report?.summary ?? "", 300)}`;
  if (lane.failures >= FAILURES_TO_HOLD) return `${lane.failures} turns in a row failed. The last: ${lane.error}`;
  return lane.status === "blocked" ? `it reported that it is blocked: ${lane.report?.summary}` : undefined;
}

export function holdTroubled(lanes: Lane[]): NewEvent[] {
  return lanes.flatMap((lane): NewEvent[] => {
    const reason = troubleOf(lane);
    return reason ? [{ type: "lane_held", lane: lane.name, reason }] : [];
  });
}

/** Asks for the score of the first of `lanes` whose saved files have none yet. */
export function scoreNext(state: State, lanes: Lane[]): NewEvent[] {
  const lane = lanes.find(({ saved, scored }) => saved && saved.tree !== scored);
  if (!state.policy || !lane?.saved) return [];
  const { commit, tree } = lane.saved;
  return [
    {
      type: "evaluation_requested",
      evaluation: state.lastEvaluation + 1,
      purpose: "score",
      commit,
      tree,
      lane: lane.name,
    },
  ];
}

export function isScoring(state: State): boolean {
  return isPending(state, "leaderboard");
}
