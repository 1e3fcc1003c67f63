import { milliseconds } from "../../text/units.ts";
import type { EventOf } from "../events.ts";
import { lacksCost } from "../lookups.ts";
import type { Lane, Session, State } from "../state.ts";
import { backoff, tell } from "./shared.ts";

// Turns that cost money and leave nothing behind.

/** In a flow whose lanes may only read and report, a turn that lasts this long is taken to have done so. */
const READING_MS = 60_000;
const LONGEST_PAUSE_MS = 600_000;

function leftSomething(state: State, lane: Lane, session: Session, { saved, report }: EventOf<"turn_ended">): boolean {
  const isNew = ({ seq, lane: by }: { seq: number; lane?: string }): boolean => by === lane.name && seq > session.seq;
  const isSaved = (earlier?: { tree: string }): boolean => earlier?.tree === saved?.tree;
  // A clone that has only followed main has not changed.
  const known = [lane.saved, state.baseline].some(isSaved) || state.moves.findLast(isSaved);
  // The measurements are in order, so the search ends where the turn began.
  const measured = state.measurements.findLast((one) => one.seq <= session.seq || isNew(one));
  const lists = [measured ? [measured] : [], state.prs, [...state.artifacts.values()]];
  if ((saved && !known) || lists.some((list) => list.findLast(isNew))) return true;
  if (state.flow.gated || !report) return false;
  const shares = report.share !== undefined && report.share !== lane.report?.share;
  return report.status === "done" || shares || state.elapsed - session.startedAt >= READING_MS;
}

/** Call before the lane takes in the turn's report and files. */
export function countEmptyTurn(state: State, lane: Lane, session: Session, event: EventOf<"turn_ended">): void {
  const paid = session.usd > 0 || lacksCost(event.metering ?? state.agents.get(session.agent)?.metering);
  if (!paid || event.outcome !== "ok") return;
  lane.emptyTurns = leftSomething(state, lane, session, event) ? 0 : lane.emptyTurns + 1;
  if (lane.emptyTurns < 2) return;
  const pause = backoff(lane.emptyTurns, milliseconds(state.settings.retry_pause), LONGEST_PAUSE_MS);
  lane.notBefore = state.elapsed + pause;
  tell(
    state,
    lane.name,
    `Your lane's last ${lane.emptyTurns} turns left no commit, measurement or changed file. Try something real, or report why you cannot.`,
  );
}
