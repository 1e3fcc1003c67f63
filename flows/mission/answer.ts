import type { Deliverable, NewEvent } from "../../run/events.ts";
import { activeIntegration, commitNamed, workspaceLane } from "../../run/lookups.ts";
import type { Audit, State } from "../../run/state.ts";
import { missionGiven } from "../../run/team/mission-given.ts";
import type { AuditAnswer, AuditVerdict } from "../../run/team/replies.ts";
import { oneLine } from "../../text/words.ts";
import type { Damage } from "../flow.ts";

const USUAL_PRIORITY = 50;

export function answerProblem(audit: Audit, answer: AuditAnswer): string | undefined {
  if (answer.audit_id !== audit.id || answer.revision !== audit.revision) {
    return `the answer must name audit_id "${audit.id}" and revision ${audit.revision}`;
  }
  const named = answer.lanes.map(({ lane }) => lane);
  const exact = named.length === audit.targets.length && audit.targets.every((lane) => named.includes(lane));
  return exact
    ? undefined
    : `the answer must give exactly one verdict for each of ${audit.targets.join(", ")}, and for no other lane`;
}

/** What is wrong with a `start_from` in the answer. */
export function startProblem(state: State, { lanes }: AuditAnswer): string | undefined {
  for (const verdict of lanes) {
    const id = missionGiven(verdict)?.start_from;
    if (id && verdict.lane === state.flow.workspaceLane)
      return `${verdict.lane} works in the owner's workspace, so its mission cannot have start_from`;
    if (id && !commitNamed(state, id))
      return `start_from names ${oneLine(id, 80)}, which is no commit or pull request of this run. Take an id from losers.json`;
  }
  return undefined;
}

function queue(
  deliverable: Deliverable,
  { integration }: Extract<AuditVerdict, { verdict: "accept" }>,
  damage: Damage,
): NewEvent {
  const { id, lane, title } = deliverable;
  const reason = damage.get(id);
  if (reason) return { type: "deliverable_refused", lane, deliverable: id, reason };
  const mission = {
    title: `Integrate "${title}" from ${lane}`,
    objective: integration?.objective ?? `Bring deliverable ${id} into the workspace, keeping what already works.`,
    success_criteria: integration?.success_criteria ?? [
      "The workspace has the deliverable's result, and its checks pass.",
    ],
  };
  return { type: "integration_queued", lane, deliverable, priority: integration?.priority ?? USUAL_PRIORITY, mission };
}

function consequences(state: State, verdict: AuditVerdict, damage: Damage): NewEvent[] {
  if (state.flow.gated || verdict.verdict === "continue") return [];
  if (verdict.lane === state.flow.workspaceLane) {
    const item = activeIntegration(state)?.deliverable;
    const result = verdict.verdict === "accept" ? "integrated" : "rejected";
    // A deliverable cannot have been integrated if lane 1 has had no turn since it was given that deliverable.
    const worked = workspaceLane(state)?.turns !== activeIntegration(state)?.turnsBefore;
    return item && worked
      ? [{ type: "integration_ended", deliverable: item.id, lane: item.lane, result, reason: verdict.reason }]
      : [];
  }
  const deliverable = state.lanes.get(verdict.lane)?.deliverable;
  return verdict.verdict === "accept" && deliverable ? [queue(deliverable, verdict, damage)] : [];
}

/** The events of a valid answer. They are journalled together, so a crash cannot part a verdict from its effect. */
export function decideAudit(state: State, { audit_id, revision, lanes }: AuditAnswer, damage: Damage): NewEvent[] {
  return [
    { type: "audit_decided", audit: audit_id, revision, lanes },
    ...lanes.flatMap((verdict) => consequences(state, verdict, damage)),
  ];
}
