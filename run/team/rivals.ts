import type { State } from "../state.ts";

// Lanes that race designs for the whole problem.

/** Whether a lane grows a design of its own beside main's. That ends while main has the lane's latest merge. */
export function keepsOwnLine({ lanes, moves, removed, flow }: State, name: string | undefined): boolean {
  const lane = lanes.get(name ?? "");
  if (!flow.gated || !lane?.mission?.rival || lane.exhausted) return false;
  const merge = moves.findLast((move) => move.lane === lane.name && move.seq > (lane.missionAt ?? 0));
  return !merge || removed.get(merge.commit)?.how === "displaced";
}

/** Whether a clone with no unmerged work is moved to main. No design can land without the owner's latest change. */
export function followsMain(state: State, name = ""): boolean {
  const ownerStepped = (state.adoptions.at(-1)?.seq ?? 0) > (state.lanes.get(name)?.seen ?? 0);
  return state.flow.gated && (ownerStepped || !keepsOwnLine(state, name));
}
