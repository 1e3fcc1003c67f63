import type { Cause, NewEvent } from "../../run/events.ts";
import { CUTS_PER_FAILURE } from "../../run/fold/attempts.ts";
import { TRIES_PER_COORDINATOR } from "../../run/fold/sessions.ts";
import type { Audit, State } from "../../run/state.ts";
import { clip } from "../../text/words.ts";
import type { Clock } from "../flow.ts";
import { holdTroubled, lanesOf } from "../lanes.ts";
import { dueCauses } from "./causes.ts";

/**
 * New evidence restarts an audit's coordinator. After this many restarts, further evidence waits for the next audit.
 */
export const MOST_RESTARTS = 2;
export const MOST_COORDINATORS = 3;

const CHECKPOINT_NOW =
  "Your lane is about to be audited, and this session will be closed shortly. Start nothing new. Save a report with `pfc checkpoint`, then end your turn. Your files are kept.";

function scope(
  state: State,
  earlier: Cause[],
  causes: Cause[],
): Pick<Extract<NewEvent, { type: "audit_opened" }>, "triggers" | "targets" | "causes"> {
  const all = [...earlier, ...causes];
  return {
    causes,
    triggers: [...new Set(all.map(({ trigger }) => trigger))],
    targets: [...state.lanes.keys()].filter((lane) => all.some(({ targets }) => targets.includes(lane))),
  };
}

function hasNewEvidence(state: State, audit: Audit): boolean {
  const concerns = (lanes: string[]): boolean =>
    lanes.length === 0 || lanes.some((lane) => audit.targets.includes(lane));
  const external = state.evidence.some(({ seq, lanes }) => seq > audit.seq && concerns(lanes));
  const move = state.moves.findLast(({ lane }) => audit.targets.includes(lane ?? ""));
  return external || (move?.seq ?? 0) > audit.seq;
}

function interjections(state: State, audit: Audit): NewEvent[] {
  return [...state.sessions.values()]
    .filter(({ lane, interjectedAt }) => audit.targets.includes(lane ?? "") && interjectedAt === undefined)
    .map(({ id }) => ({ type: "interjected", session: id, text: CHECKPOINT_NOW }));
}

/** Gives up an audit that no coordinator has answered. Lanes in trouble are held, and the rest carry on. */
function abandon(state: State, { id, revision, targets, failures, cutShort, error }: Audit): NewEvent[] {
  const holds = holdTroubled(lanesOf(state).filter(({ name }) => targets.includes(name)));
  return [
    ...holds,
    {
      type: "audit_abandoned",
      audit: id,
      revision,
      reason: `${Math.max(failures, cutShort)} coordinator sessions gave no valid answer.${error ? ` The last: ${clip(error, 500)}` : ""}`,
    },
  ];
}

/** Opens, revises or gives up the audit. There is one at a time. */
export function auditEvents(state: State, clock: Clock): NewEvent[] {
  const { audit } = state;
  const taken = new Set(audit?.causes.map(({ key }) => key));
  const causes = dueCauses(state, clock).filter(({ key }) => !taken.has(key));
  if (!audit) {
    return causes.length > 0
      ? [{ type: "audit_opened", audit: `audit-${state.audits + 1}`, revision: 1, ...scope(state, [], causes) }]
      : [];
  }
  if (
    audit.failures >= MOST_COORDINATORS * TRIES_PER_COORDINATOR ||
    audit.cutShort >= MOST_RESTARTS + 2 * CUTS_PER_FAILURE
  )
    return abandon(state, audit);
  if (audit.restarts < MOST_RESTARTS && (causes.length > 0 || hasNewEvidence(state, audit))) {
    return [
      { type: "audit_revised", audit: audit.id, revision: audit.revision + 1, ...scope(state, audit.causes, causes) },
    ];
  }
  return interjections(state, audit);
}
