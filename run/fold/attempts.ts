import { milliseconds } from "../../text/units.ts";
import type { EventOf } from "../events.ts";
import { type Hitch, Metering } from "../events.ts";
import type { Attempts, State } from "../state.ts";
import { backoff } from "./shared.ts";

// What a session's end means for the next try.

/** So many sessions that were cut short count as one that failed. */
export const CUTS_PER_FAILURE = 3;
const LONGEST_WAIT_MS = { limit: 15 * 60_000, other: 60_000 };

export function recordOf(state: State, agent: string): NonNullable<ReturnType<State["agents"]["get"]>> {
  const record = state.agents.get(agent) ?? { turns: 0, usd: 0 };
  state.agents.set(agent, record);
  return record;
}

export function noteMetering(state: State, agent: string, metering: Metering | undefined): void {
  const record = recordOf(state, agent);
  record.metering = Metering.options.findLast((one) => one === metering || one === record.metering);
}

function waitOut(state: State, attempts: Attempts, hitch: Hitch = { cause: "limit" }): void {
  // An outage can end at any moment, and asking costs nothing.
  const longest = LONGEST_WAIT_MS[hitch.cause === "limit" ? "limit" : "other"];
  const pause = backoff(++attempts.rateLimits, milliseconds(state.settings.retry_pause), longest);
  attempts.notBefore = state.elapsed + Math.max(pause, hitch.retry_ms ?? 0);
  attempts.hitch = hitch;
  // A lane that waits for its provider tries nothing, so its share of that time uses up no patience.
  state.gainAt += (attempts.notBefore - state.elapsed) / Math.max(1, state.lanes.size);
}

/** Ends a session. Returns whether it used up a try, as one that is merely waited out does not. */
export function closeSession(
  state: State,
  attempts: Attempts | undefined,
  event: EventOf<"turn_ended" | "session_ended">,
): boolean {
  const { outcome, error, hitch } = event;
  const { agent = "", purpose, usd = 0 } = state.sessions.get(event.session) ?? {};
  state.sessions.delete(event.session);
  if (agent) noteMetering(state, agent, event.metering);
  if (outcome === "ok") state.proven.add(agent);
  const neverWorked = !state.proven.has(agent) && !(purpose === "turn" && hitch?.cause === "login_expired");
  if (outcome === "login_failed" && purpose !== "review" && neverWorked)
    state.loginFailure = `${agent} could not log in: ${error}`;
  if (attempts?.session !== event.session) return false;
  attempts.session = undefined;
  if (outcome !== "rate_limited") Object.assign(attempts, { rateLimits: 0, hitch: undefined, error });
  if (outcome === "ok") attempts.cutShort = 0;
  if (outcome === "failed" || (outcome === "login_failed" && purpose !== "turn")) attempts.failures++;
  // An interrupted turn counts as a turn. Nothing else would bound a plan or an audit.
  if (outcome === "interrupted" && purpose !== "turn") attempts.cutShort++;
  if (outcome !== "rate_limited") return outcome !== "login_failed";
  const paid = usd > 0 || hitch?.worked === true;
  if (paid) attempts.rateLimits = 0;
  waitOut(state, attempts, hitch);
  if (!paid || ++attempts.cutShort % CUTS_PER_FAILURE !== 0) return false;
  attempts.failures++;
  attempts.error = `its provider cut ${attempts.cutShort} paid sessions short in a row, the last with: ${error}`;
  return true;
}
