import type { SessionResult } from "../api/orders.ts";
import type { Deliverable, NewEvent, Saved } from "../run/events.ts";
import type { Session, State } from "../run/state.ts";
import { nextActor } from "../run/team/actors.ts";
import { AuditAnswer, Plan, parseReply, Report, Review } from "../run/team/replies.ts";
import { type Agent, ORCHESTRATOR, PREPARER, REVIEWER, showAgent } from "../settings/agents.ts";
import { policyOf } from "../settings/settings.ts";
import { clip, listSome } from "../text/words.ts";
import { PLAN_TRIES } from "./ending.ts";
import type { Damage, Job } from "./flow.ts";
import { worksInWorkspace } from "./lanes.ts";
import { preparerEvents } from "./prepare/sessions.ts";
import { flowOf } from "./registry.ts";

// How a session's start and its result become events.

export function agentOf(state: State, role: string): Agent {
  const agent = state.cast[role];
  if (!agent) throw new Error(`no agent fills the role ${role}`);
  return agent;
}

export function startEvent(
  state: State,
  { id, purpose, lane = "" }: Extract<Job, { kind: "session" }>,
  worker: string,
  isUnmetered: (agent: Agent) => boolean = () => false,
): NewEvent {
  const own = state.lanes.get(lane);
  const turn = (own?.turns ?? 0) + 1;
  const role = own
    ? nextActor(state, own).role
    : purpose === "review"
      ? REVIEWER
      : purpose === "prepare"
        ? PREPARER
        : ORCHESTRATOR;
  const agent = agentOf(state, role);
  const metering = isUnmetered(agent) ? ("none" as const) : undefined;
  const start = { session: id, role, agent: showAgent(agent), worker, metering };
  return purpose === "turn"
    ? { type: "turn_started", lane, turn, ...start }
    : { type: "session_started", purpose, ...start };
}

export function needsEvaluator(state: State): boolean {
  return state.flow.gated && !state.policy;
}

function planProblem(state: State, { lanes, evaluator, groundwork }: Plan): string | undefined {
  const names = [...state.lanes.keys()];
  if (lanes.length !== names.length || !names.every((name) => lanes.some(({ lane }) => lane === name))) {
    return `the plan must give exactly one mission to each of ${listSome(names, 64)}`;
  }
  if (groundwork && !names.includes(groundwork.lane)) return `the groundwork must go to one of ${listSome(names, 64)}`;
  if (needsEvaluator(state) && !evaluator) return "the plan must name the evaluator, since the user gave no --eval";
  const distinct = new Set(lanes.map(({ mission }) => `${mission.title}\n${mission.objective}`.toLowerCase()));
  // A plan that gives two lanes the same mission is refused, except on the last try, when a poor plan is better than
  // none.
  const lastTry = state.plan.failures === PLAN_TRIES - 1;
  return distinct.size < names.length && !lastTry
    ? "two lanes have the same mission, and each needs a really different one"
    : undefined;
}

function planned(state: State, { evaluator, ...plan }: Plan): NewEvent {
  if (!evaluator || !needsEvaluator(state)) return { type: "planned", ...plan };
  const { settings } = state;
  const protect = [...settings.protect, ...(evaluator.protect ?? []).filter((glob) => glob.trim() !== "")];
  const named = {
    ...settings,
    eval: evaluator.eval,
    goal: settings.goal ?? evaluator.goal,
    metric: settings.primary ? undefined : (settings.metric ?? evaluator.metric),
    protect,
  };
  return { type: "planned", ...plan, policy: policyOf(named, state.workspace.subdir, state.strict) };
}

function deliverableOf(
  state: State,
  { lane = "", turn }: Session,
  report: Report,
  saved: Saved | undefined,
): Deliverable | undefined {
  const offered =
    report.deliverable ??
    (report.status === "deliverable_ready" ? { title: report.summary, integration_notes: "" } : undefined);
  if (!offered || !saved || state.flow.gated || worksInWorkspace(state, lane)) return undefined;
  const artifacts = [...new Set(report.deliverable?.artifacts)];
  return {
    id: `${lane}-turn-${turn}`,
    lane,
    commit: saved.commit,
    title: clip(offered.title, 200),
    integration_notes: clip(offered.integration_notes, 6000),
    artifacts,
  };
}

function endEvent(
  session: Session,
  { outcome, error, saved, hitch, metering, refused_write }: Omit<SessionResult, "kind">,
  more: { report?: Report; deliverable?: Deliverable } = {},
): NewEvent {
  const end = { session: session.id, role: session.role, outcome, error: error && clip(error, 3000), hitch, metering };
  const { lane, turn } = session;
  return lane && turn
    ? { type: "turn_ended", lane, turn, ...end, saved, refused_write, ...more }
    : { type: "session_ended", ...end };
}

/** The events of a reply, or what is wrong with it. */
function accept(state: State, session: Session, result: SessionResult, damage: Damage): NewEvent[] | string {
  const text = result.reply ?? "";
  if (session.purpose === "turn") {
    const read = parseReply(Report, text);
    if ("error" in read) return read.error;
    const unknown = read.reply.deliverable?.artifacts?.filter((id) => !state.artifacts.has(id)) ?? [];
    if (unknown.length > 0)
      return `the deliverable names artifacts that pfc artifact put never stored: ${listSome(unknown)}`;
    return [
      endEvent(session, result, {
        report: read.reply,
        deliverable: deliverableOf(state, session, read.reply, result.saved),
      }),
    ];
  }
  if (session.purpose === "plan") {
    const read = parseReply(Plan, text);
    return "error" in read
      ? read.error
      : (planProblem(state, read.reply) ?? [endEvent(session, result), planned(state, read.reply)]);
  }
  if (session.purpose === "review" && state.review) {
    const read = parseReply(Review, text);
    if ("error" in read) return read.error;
    const { pr, work } = state.review;
    const reason = clip(read.reply.reason.trim(), 2000) || "It gave no reason.";
    return [endEvent(session, result), { type: "merge_reviewed", pr, work, verdict: read.reply.verdict, reason }];
  }
  const { audits } = flowOf(state);
  if (!audits || !state.audit || state.audit.revision !== session.revision) {
    return [endEvent(session, { outcome: "interrupted", error: "new evidence made its answer stale" })];
  }
  const read = parseReply(AuditAnswer, text);
  const decided = "error" in read ? read.error : audits.decide(state, state.audit, read.reply, damage);
  return typeof decided === "string" ? decided : [endEvent(session, result), ...decided];
}

export function endEvents(
  state: State,
  session: Session,
  result: SessionResult,
  damage: Damage = new Map(),
): NewEvent[] {
  if (session.purpose === "prepare") {
    const { events, error } = preparerEvents(state, result);
    return [endEvent(session, error ? { ...result, outcome: "failed", error } : result), ...events];
  }
  if (result.outcome !== "ok") return [endEvent(session, result)];
  const accepted = accept(state, session, result, damage);
  return typeof accepted === "string"
    ? [endEvent(session, { ...result, outcome: "failed", error: accepted })]
    : accepted;
}

/** Ends a session whose worker or server is gone. */
export function lostEvent(session: Session, error: string): NewEvent {
  return endEvent(session, { outcome: "interrupted", error });
}
