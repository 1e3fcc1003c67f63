import { showAgent } from "../../settings/agents.ts";
import { milliseconds } from "../../text/units.ts";
import { clip } from "../../text/words.ts";
import type { EventOf } from "../events.ts";
import { Metering, type ProviderProblem } from "../events.ts";
import type { AgentRecord, Attempts, Session, State } from "../state.ts";
import { hasTwoProviders, nextActor, providerKey } from "../team/actors.ts";
import { backoff } from "./shared.ts";

// What a session's end means for the next try.

/** This many sessions that the provider cut short count as one failed session. */
export const CUTS_PER_FAILURE = 3;
const LONGEST_WAIT_MS = { limit: 15 * 60_000, other: 60_000 };

export function recordOf(state: State, agent: string): AgentRecord {
  const record = state.agents.get(agent) ?? { turns: 0, usd: 0 };
  state.agents.set(agent, record);
  return record;
}

export function noteMetering(state: State, agent: string, metering: Metering | undefined): void {
  const record = recordOf(state, agent);
  record.metering = Metering.options.findLast((one) => one === metering || one === record.metering);
}

/** A `cmd` program whose reply has no cost may have given one in a checkpoint, or in another turn. */
function meteringOf(state: State, { role, agent, usd }: Session, metering: Metering | undefined): Metering | undefined {
  if (!metering || state.cast[role]?.cli !== "cmd") return metering;
  return usd > 0 ? undefined : recordOf(state, agent).usd > 0 ? "partial" : metering;
}

/** The owner has acted, so every agent gets another try. */
export function freeAgents({ agents }: State): void {
  for (const record of agents.values()) Object.assign(record, { held: undefined, limitedUntil: undefined });
}

/** The records of all agents that draw on the same account as this role's. */
function sharingProvider(state: State, role: string): AgentRecord[] {
  const own = state.cast[role];
  const all = Object.values(state.cast).filter((agent) => own && providerKey(agent) === providerKey(own));
  return [...new Set(all.map((agent) => recordOf(state, showAgent(agent))))];
}

/**
 * Holds an agent whose provider is out of credits, or that used the wrong model. Waiting mends neither, and the lane is
 * not at fault.
 */
function holdAgent(state: State, attempts: Attempts, session: Session, { cause }: ProviderProblem, error = ""): void {
  const held =
    cause === "spent" ? `The provider of ${session.agent} is spent: ${clip(error, 500)}` : `${session.agent}: ${error}`;
  for (const record of cause === "spent" ? sharingProvider(state, session.role) : [recordOf(state, session.agent)])
    record.held = { code: cause === "spent" ? "provider_spent" : "wrong_model", text: held };
  const lane = state.lanes.get(session.lane ?? "");
  if (session.purpose === "plan" || session.purpose === "prepare") state.agentFailure = held;
  else if (!lane) Object.assign(attempts, { failures: attempts.failures + 1, error: held });
  else if (Number.isFinite(nextActor(state, lane).readyAt)) lane.notBefore = nextActor(state, lane).readyAt;
  else lane.cannotRun = held;
}

function waitOut(
  state: State,
  attempts: Attempts,
  session: Session,
  problem: ProviderProblem = { cause: "limit" },
): void {
  // An outage can end at any moment, and asking costs nothing.
  const longest = LONGEST_WAIT_MS[problem.cause === "limit" ? "limit" : "other"];
  const after = (tries: number): number =>
    state.elapsed + Math.max(backoff(tries, milliseconds(state.settings.retry_pause), longest), problem.retry_ms ?? 0);
  attempts.notBefore = after(++attempts.rateLimits);
  const lane = state.lanes.get(session.lane ?? "");
  if (lane && hasTwoProviders(state, lane)) {
    const limits = (recordOf(state, session.agent).limits ?? 0) + 1;
    for (const record of sharingProvider(state, session.role))
      Object.assign(record, { limits, limitedUntil: after(limits) });
    lane.notBefore = nextActor(state, lane).readyAt;
  }
  attempts.waitingOut = attempts.notBefore > state.elapsed ? problem : undefined;
  // Time that a lane waits for its provider does not count toward `patience`. With three lanes, one lane's wait counts
  // as a third.
  state.gainAt += (attempts.notBefore - state.elapsed) / Math.max(1, state.lanes.size);
}

/** Ends a session. Returns whether it counts as a try. One that only has to wait for its provider does not. */
export function closeSession(
  state: State,
  attempts: Attempts | undefined,
  event: EventOf<"turn_ended" | "session_ended">,
): boolean {
  const { outcome, error, hitch } = event;
  const session = state.sessions.get(event.session);
  const { agent = "", purpose, usd = 0 } = session ?? {};
  state.sessions.delete(event.session);
  if (session) noteMetering(state, agent, meteringOf(state, session, event.metering));
  if (outcome === "ok") state.proven.add(agent);
  if (outcome === "ok" && agent) recordOf(state, agent).limits = 0;
  const neverWorked = !state.proven.has(agent) && !(purpose === "turn" && hitch?.cause === "login_expired");
  if (outcome === "login_failed" && purpose !== "review" && neverWorked)
    state.agentFailure = `${agent} could not log in: ${error}`;
  if (!session || attempts?.session !== event.session) return false;
  attempts.session = undefined;
  if (hitch?.cause === "spent" || hitch?.cause === "wrong_model") {
    holdAgent(state, attempts, session, hitch, error);
    return false;
  }
  // A preparer that was cut off has yet to mend what pfc found in its last try.
  const why = purpose === "prepare" && outcome === "interrupted" ? attempts.error : error;
  if (outcome !== "rate_limited") Object.assign(attempts, { rateLimits: 0, waitingOut: undefined, error: why });
  if (outcome === "ok") attempts.cutShort = 0;
  if (outcome === "failed" || (outcome === "login_failed" && purpose !== "turn")) attempts.failures++;
  // An interrupted turn counts against `budget.turns`. No budget limits plans and audits in that way, so they are
  // counted here.
  if (outcome === "interrupted" && purpose !== "turn") attempts.cutShort++;
  if (outcome !== "rate_limited") return outcome !== "login_failed";
  const paid = usd > 0 || hitch?.worked === true;
  if (paid) attempts.rateLimits = 0;
  waitOut(state, attempts, session, hitch);
  if (!paid || ++attempts.cutShort % CUTS_PER_FAILURE !== 0) return false;
  attempts.failures++;
  attempts.error = `its provider cut ${attempts.cutShort} paid sessions short in a row, the last with: ${error}`;
  return true;
}
