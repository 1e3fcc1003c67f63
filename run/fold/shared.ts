import { clip } from "../../text/words.ts";
import type { Lane, Note, State } from "../state.ts";

export const PFC = "pfc";
export const OWNER = "owner";
export const FAILURES_TO_HOLD = 2;
export const EMPTY_TURNS_TO_HOLD = 5;
const NOTES_KEPT = 1000;

export function addNote(state: State, note: Omit<Note, "seq">): void {
  state.notes.push({ ...note, seq: state.seq, summary: clip(note.summary, 4000) });
  if (state.notes.length < 2 * NOTES_KEPT) return;
  // The owner's notes are never dropped, since a held lane may read them much later.
  state.notes = state.notes.filter(({ from }, index) => from === OWNER || index >= NOTES_KEPT).slice(-1.5 * NOTES_KEPT);
}

export function tell(state: State, to: string | undefined, summary: string): void {
  addNote(state, { from: PFC, to, summary });
}

export function backoff(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(longestMs, firstMs * 2 ** (attempt - 1));
}

/** Gives a held lane one more try: its next failure holds it again. */
export function release(state: State, lane: Lane): void {
  lane.cannotRun = undefined;
  if (lane.held === undefined) return;
  lane.held = undefined;
  lane.status = undefined;
  lane.failures = Math.min(lane.failures, FAILURES_TO_HOLD - 1);
  lane.emptyTurns = Math.min(lane.emptyTurns, EMPTY_TURNS_TO_HOLD - 1);
  lane.missionSince = state.elapsed;
}

export function withLane(state: State, name: string | undefined, change: (lane: Lane) => void): void {
  const lane = state.lanes.get(name ?? "");
  if (lane) change(lane);
}
