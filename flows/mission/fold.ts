import { giveMission } from "../../run/fold/sessions.ts";
import { addNote, FAILURES_TO_HOLD, release, tell, withLane } from "../../run/fold/shared.ts";
import { commitNamed, workspaceLane } from "../../run/lookups.ts";
import type { Reducers } from "../../run/state.ts";
import { type Lane, noAttempts, type State } from "../../run/state.ts";
import { missionGiven } from "../../run/team/mission-given.ts";
import { type AuditVerdict, boundedMission } from "../../run/team/replies.ts";

const EVIDENCE_KEPT = 50;

function restartClock(state: State, lane: Lane): void {
  Object.assign(lane, { missionSince: state.elapsed, quietTurns: 0, status: undefined });
}

function closeAudit(state: State): void {
  const { causes = [], targets = [] } = state.audit ?? {};
  const answered = new Set(causes.map(({ key }) => key));
  state.requests = state.requests.filter(({ key }) => !answered.has(key));
  if (causes.some(({ trigger }) => trigger === "periodic")) state.portfolioAt = state.elapsed;
  for (const name of targets) withLane(state, name, (lane) => restartClock(state, lane));
  state.audit = undefined;
}

function applyVerdict(state: State, lane: Lane, verdict: AuditVerdict): void {
  const mission = missionGiven(verdict);
  release(state, lane);
  if (lane.failures >= FAILURES_TO_HOLD) Object.assign(lane, { failures: 0, failureAudits: lane.failureAudits + 1 });
  if (mission) {
    giveMission(state, lane, mission);
    Object.assign(lane, { startFrom: commitNamed(state, mission.start_from ?? ""), bestLoser: undefined });
  }
  if (verdict.verdict === "continue") lane.exhausted = false;
  if (verdict.verdict !== "continue") lane.deliverable = undefined;
  tell(state, lane.name, `The coordinator's verdict on your lane is ${verdict.verdict}: ${verdict.reason}`);
}

export const auditReducers: Reducers = {
  run_resumed(state, { seq }): void {
    if (state.taskChangedAt !== seq) return;
    const targets = [...state.lanes.keys()];
    state.requests.push({ key: `objective:${seq}`, trigger: "objective", targets, reason: "The task has changed." });
  },

  review_requested(state, { seq, targets, reason }): void {
    state.requests.push({ key: `review:${seq}`, trigger: "review", targets, reason });
  },

  external_event(state, { seq, id, kind, summary, evidence, lanes }): void {
    state.external.ids.add(id);
    state.evidence = [...state.evidence.slice(1 - EVIDENCE_KEPT), { seq, lanes, summary, evidence }];
    addNote(state, {
      from: "external",
      summary: `${kind}${lanes.length > 0 ? ` (${lanes.join(", ")})` : ""}: ${summary}`,
    });
    if (kind === "progress") return;
    const targets = lanes.length > 0 ? lanes : [...state.lanes.keys()];
    state.requests.push({
      key: `external:${seq}`,
      trigger: kind === "review_requested" ? "review" : "outcome",
      targets,
      reason: `External ${kind}: ${summary}`,
    });
  },

  external_read(state, { path, position }): void {
    Object.assign(state.external, { path, position });
  },

  audit_opened(state, { audit: id, revision, causes, targets, seq }): void {
    state.audits++;
    state.audit = { ...noAttempts(), id, revision, causes, targets, seq, restarts: 0 };
  },

  audit_revised(state, { revision, causes, targets, seq }): void {
    const { audit } = state;
    if (!audit) return;
    if (state.sessions.get(audit.session ?? "")?.revision === audit.revision) audit.restarts++;
    Object.assign(audit, { revision, causes: [...audit.causes, ...causes], targets, seq });
  },

  audit_decided(state, { lanes }): void {
    for (const verdict of lanes) withLane(state, verdict.lane, (lane) => applyVerdict(state, lane, verdict));
    state.abandoned = undefined;
    closeAudit(state);
  },

  audit_abandoned(state, { audit, reason }): void {
    state.abandoned = { audit, reason };
    closeAudit(state);
  },

  deliverable_refused(state, { lane, deliverable, reason }): void {
    tell(state, lane, `Deliverable ${deliverable} was refused: ${reason}`);
  },

  integration_queued(state, { deliverable, priority, mission }): void {
    state.integrations.push({ deliverable, priority, mission: boundedMission(mission), state: "queued" });
  },

  integration_started(state, { deliverable }): void {
    const item = state.integrations.find((one) => one.deliverable.id === deliverable);
    if (item) Object.assign(item, { state: "active", turnsBefore: workspaceLane(state)?.turns });
    withLane(state, state.flow.workspaceLane, (lane) => restartClock(state, lane));
  },

  integration_ended(state, { deliverable, result, reason }): void {
    const item = state.integrations.find((one) => one.deliverable.id === deliverable);
    if (item) Object.assign(item, { state: result, reason });
    tell(state, undefined, `Deliverable ${deliverable} was ${result}: ${reason}`);
  },
};
