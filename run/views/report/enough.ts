import { gain, percent } from "../../../score/gain.ts";
import { count, short } from "../../../text/words.ts";
import { startingScore, workspaceCommit } from "../../lookups.ts";
import type { Move, State } from "../../state.ts";
import { courseOf } from "../figures/overall-gain.ts";
import { nameOf } from "./merges.ts";

// A night's last merges often gain little and add many lines, which someone must then read and keep.

const ENOUGH = 0.95;

export interface Enough {
  commit: string;
  /** Of the whole gain. */
  share: number;
  command: string;
  text: string;
}

function linesAdded(moves: Move[]): number | undefined {
  return moves.every(({ lines }) => lines) ? moves.reduce((sum, { lines }) => sum + (lines?.added ?? 0), 0) : undefined;
}

/** The earliest step of main that has 95% of the whole gain, unless that is main itself. */
export function enoughOf(state: State): Enough | null {
  const { policy, moves, removed, adoptions, baseline } = state;
  const [start, course] = [startingScore(state), courseOf(state)];
  // The command puts merges on the owner's files, so it cannot bring an adoption, or what an earlier run gained.
  const onlyMerges = adoptions.every(({ owner }) => owner?.reverts) && workspaceCommit(state) === baseline.commit;
  if (!policy || start === null || !onlyMerges) return null;
  const whole = gain(policy.goal, course.at(-1)?.score ?? start, start);
  const gone = new Set<string>();
  const held: Move[] = [];
  for (const { move, score } of whole > 0 ? course.slice(0, -1) : []) {
    for (const commit of [...move.displaced, ...(move.owner?.reverts?.commits ?? [])]) gone.add(commit);
    if (move.how !== "adoption") held.push(move);
    const share = gain(policy.goal, score, start) / whole;
    if (share < ENOUGH) continue;
    const taken = held.filter(({ commit }) => !gone.has(commit));
    const later = moves.filter(({ seq, how, commit }) => seq > move.seq && how !== "adoption" && !removed.has(commit));
    if (later.length === 0 || taken.some(({ commit }) => removed.get(commit)?.how === "reverted")) continue;
    const command = `pfc apply --run ${state.id} --only ${taken.map(({ pr, commit }) => pr ?? short(commit)).join(",")}`;
    const lines = linesAdded(later);
    const rest = `${count(later.length, "later merge")}${lines === undefined ? "" : `, which add ${count(lines, "line")}`}`;
    const text = `Main had ${percent(Math.min(1, share))} of the gain at ${nameOf(move)}. To leave out ${rest}: ${command}`;
    return { commit: move.commit, share, command, text };
  }
  return null;
}
