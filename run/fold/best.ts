import { gain } from "../../score/gain.ts";
import type { Measurement, Move, State } from "../state.ts";

// Each lane's best score.

/**
 * Takes `standing` as the lane's best if it is better. With `replace`, it is a more reliable measurement of the lane's
 * best tree.
 */
export function offerBest(state: State, lane: string, standing: Move | Measurement, replace = false): void {
  const { score, tree } = standing;
  const best = state.best.get(lane);
  if (score === null || !state.policy) return;
  if (!best || (replace && best.tree === tree) || gain(state.policy.goal, score, best.score ?? score) > 0)
    state.best.set(lane, standing);
}

/**
 * Gives up a lane's best, for its latest merge that main still has. Where the owner has made main worse than that
 * merge left it, main itself is the best tree that has the lane's work.
 */
export function withdrawBest(state: State, lane: string): void {
  const { moves, removed, rescored, policy } = state;
  const merge = moves.findLast(
    (move) => move.lane === lane && !removed.has(move.commit) && move.seq > (rescored?.seq ?? 0),
  );
  const later = state.adoptions.findLast(({ seq }) => seq > (merge?.seq ?? 0));
  if (!merge) state.best.delete(lane);
  else state.best.set(lane, later && gain(policy?.goal ?? "max", merge.score, later.score) > 0 ? later : merge);
}
