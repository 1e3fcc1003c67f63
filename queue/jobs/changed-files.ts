import type { Session } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Brief } from "../../run/team/brief.ts";

// Which files each lane has changed and not yet merged. What a lane says that it is doing may be long out of date.

/** With more lanes than this, the lists would swamp a prompt. */
const MOST_LANES = 8;
const FILES_KEPT = 30;

export interface WorkSoFar {
  commit: string;
  uncommitted: string[];
}

/** What each turn under way had at its last checkpoint or evaluation. Once the turn ends, its save says more. */
const inTurn = new WeakMap<Session, WorkSoFar>();

export function noteWork(session: Session, work: WorkSoFar): void {
  inTurn.set(session, work);
}

export async function changedFiles({ state, git }: Runtime, name: string): Promise<string[]> {
  const lane = state.lanes.get(name);
  if (!lane || state.lanes.size > MOST_LANES) return [];
  const session = state.sessions.get(lane.session ?? "");
  const { commit = lane.saved?.commit, uncommitted = [] } = (session && inTurn.get(session)) ?? {};
  const range = `${state.main.commit}...${commit}`;
  const committed =
    commit && commit !== state.main.commit ? await git.ask(["diff", "--name-only", "--no-renames", "-z", range]) : "";
  return [...new Set([...(committed ?? "").split("\0"), ...uncommitted])].filter(Boolean).slice(0, FILES_KEPT);
}

export async function withChangedFiles(run: Runtime, brief: Brief): Promise<Brief> {
  if (brief.purpose !== "turn") return brief;
  const missions = brief.missions.map(async (other) => ({ ...other, files: await changedFiles(run, other.lane) }));
  return { ...brief, missions: await Promise.all(missions) };
}
