import { resolve } from "node:path";
import type { NewEvent } from "../../run/events.ts";
import { GATED, IN_WORKSPACE } from "../../run/flow-traits.ts";
import { EMPTY_TURNS_TO_HOLD, FAILURES_TO_HOLD } from "../../run/fold/shared.ts";
import { activeIntegration, workspaceLane } from "../../run/lookups.ts";
import type { Lane, Session, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Brief } from "../../run/team/brief.ts";
import { clip } from "../../text/words.ts";
import chaseSkill from "../chase/chase.md";
import type { Clock, Flow, Job } from "../flow.ts";
import gitPrSkill from "../git-pr/git-pr.md";
import { holdTroubled, isActive, lanesOf, scoreNext } from "../lanes.ts";
import { answerProblem, decideAudit, startProblem } from "./answer.ts";
import auditSkill from "./audit.md";
import { auditEvents } from "./audit.ts";
import { dueCauses } from "./causes.ts";
import { gatherEvidence } from "./evidence.ts";
import { ExternalStream } from "./external-stream.ts";
import { auditReducers } from "./fold.ts";
import integrationSkill from "./integration.md";
import missionSkill from "./mission.md";
import { MISSION_SETTINGS, missionSettings } from "./settings.ts";

/** A lane that fails again after this many audits of its failures is held: no verdict will mend it. */
const FAILURE_AUDITS = 2;
const REASONS_SHOWN = 24;

function isPaused(state: State, lane: Lane, clock: Clock): boolean {
  return [...(state.audit?.causes ?? []), ...dueCauses(state, clock)].some(({ targets }) =>
    targets.includes(lane.name),
  );
}

function nextIntegration(state: State, clock: Clock): NewEvent[] {
  const lane = workspaceLane(state);
  const [item] = state.integrations
    .filter((one) => one.state === "queued")
    .sort((one, other) => one.priority - other.priority);
  if (
    !item ||
    !lane ||
    lane.session ||
    activeIntegration(state) ||
    !isActive(state, lane) ||
    isPaused(state, lane, clock)
  )
    return [];
  return [{ type: "integration_started", deliverable: item.deliverable.id }];
}

function events(state: State, clock: Clock): NewEvent[] {
  const lanes = lanesOf(state);
  const scoring = state.flow.gated ? [] : scoreNext(state, lanes);
  if (scoring.length > 0 || state.stopping) return scoring;
  const holds = holdTroubled(
    lanes.filter(
      (lane) =>
        lane.cannotRun ||
        lane.emptyTurns >= EMPTY_TURNS_TO_HOLD ||
        (lane.failures >= FAILURES_TO_HOLD && lane.failureAudits >= FAILURE_AUDITS),
    ),
  );
  if (holds.length > 0) return holds;
  const audit = auditEvents(state, clock);
  return audit.length > 0 ? audit : nextIntegration(state, clock);
}

function mayGoOn(state: State, session: Session, clock: Clock): boolean {
  const { audit } = state;
  if (session.purpose === "audit") return session.revision === audit?.revision;
  if (session.interjectedAt === undefined || !audit?.targets.includes(session.lane ?? "")) return true;
  return !clock.reached(session.interjectedAt + missionSettings(state).interrupt_grace_seconds * 1000);
}

/** The coordinator starts once every target is between turns. */
function jobs({ audit, lanes }: State, clock: Clock): Job[] {
  if (
    !audit ||
    audit.session ||
    audit.targets.some((name) => lanes.get(name)?.session) ||
    !clock.reached(audit.notBefore)
  )
    return [];
  return [{ id: `${audit.id}.${audit.started + 1}`, kind: "session", purpose: "audit", queue: "turn", priority: 1 }];
}

function brief(state: State, { purpose, lane }: Session): Partial<Brief> {
  if (purpose !== "audit" || !state.audit)
    return lane === state.flow.workspaceLane ? { integration: activeIntegration(state)?.deliverable } : {};
  const { id, revision, targets, causes } = state.audit;
  const reasons = causes.slice(-REASONS_SHOWN).map(({ reason }) => clip(reason, 600));
  return { audit: { id, revision, targets, triggers: [...new Set(causes.map(({ trigger }) => trigger))], reasons } };
}

function attach(run: Runtime): (() => Promise<void>) | undefined {
  const path = missionSettings(run.state).external_events;
  const stream = path ? new ExternalStream(run, resolve(run.state.workspace.dir, path)) : undefined;
  return stream && ((): Promise<void> => stream.close());
}

/** Lanes work as in `chase` or, with an evaluator, as in `git-pr`. A coordinator audits them from time to time. */
export const mission: Flow = {
  name: "mission",
  aliases: ["parallel_flame_chase_mission"],
  settings: MISSION_SETTINGS,
  traits: (settings) => ({ ...(settings.eval === undefined ? IN_WORKSPACE : GATED), audits: true }),
  reducers: auditReducers,
  audits: {
    skill: auditSkill,
    timeout: (state) => missionSettings(state).audit_timeout,
    evidence: gatherEvidence,
    decide: (state, audit, answer, damage) =>
      answerProblem(audit, answer) ?? startProblem(state, answer) ?? decideAudit(state, answer, damage),
  },
  attach,
  brief,
  skill: ({ flow }) =>
    (flow.gated ? [gitPrSkill, missionSkill] : [chaseSkill, missionSkill, integrationSkill]).join("\n"),
  events,
  mayStart: (state, lane, clock) => !isPaused(state, lane, clock),
  mayGoOn,
  jobs,
  busy: ({ audit }) => audit !== undefined,
};
