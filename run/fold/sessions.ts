import { milliseconds } from "../../text/units.ts";
import { clip } from "../../text/words.ts";
import type { EventOf } from "../events.ts";
import type { Attempts, Lane, Reducers, Session, State } from "../state.ts";
import { boundedMission, boundedReport, type Mission } from "../team/replies.ts";
import { closeSession, freeAgents, noteMetering, recordOf } from "./attempts.ts";
import { countEmptyTurn } from "./empty-turns.ts";
import { countRefusedWrite } from "./refused-writes.ts";
import { addNote, backoff, OWNER, release, withLane } from "./shared.ts";

/** A coordinator's answer and its two repairs. */
export const TRIES_PER_COORDINATOR = 3;

function open(state: State, attempts: Attempts | undefined, session: Omit<Session, "seq" | "startedAt" | "usd">): void {
  state.sessions.set(session.id, { ...session, seq: state.seq, startedAt: state.elapsed, usd: 0 });
  if (!attempts) return;
  attempts.session = session.id;
  attempts.started++;
}

/** What the lane meant to do next was for its old mission, and so goes with that. */
export function giveMission(state: State, lane: Lane, mission: Mission): void {
  Object.assign(lane, { mission: boundedMission(mission), missionAt: state.seq, exhausted: false });
  lane.report &&= { ...lane.report, next_step: undefined };
}

function takeReport(state: State, lane: Lane, event: EventOf<"turn_ended">): void {
  const report = event.report ? boundedReport(event.report) : lane.checkpoint;
  lane.checkpoint = undefined;
  lane.status = event.report?.status;
  if (event.deliverable) {
    lane.deliverable = event.deliverable;
    state.deliverables.set(event.deliverable.id, event.deliverable);
  }
  if (!report) return;
  lane.report = report;
  const { status } = lane;
  if (status === "no_result")
    state.deadEnds.push({ seq: event.seq, lane: lane.name, turn: event.turn, summary: clip(report.summary, 300) });
  if (status === "no_result" || (status === "done" && state.flow.gated)) lane.exhausted = true;
  const summary = event.report ? report.summary : `(checkpoint of a turn that did not finish) ${report.summary}`;
  addNote(state, {
    from: lane.name,
    turn: event.turn,
    status: report.status,
    summary,
    share: report.share,
    deliverable: event.deliverable,
  });
}

export const sessionReducers: Reducers = {
  session_started(state, { session, purpose, role, agent, metering }): void {
    noteMetering(state, agent, metering);
    const revision = purpose === "audit" ? state.audit?.revision : undefined;
    if (purpose === "review") state.reviewsStarted++;
    open(state, state[purpose], { id: session, purpose, role, agent, revision });
  },

  session_ended(state, event): void {
    const { purpose } = state.sessions.get(event.session) ?? {};
    const audit = purpose === "audit";
    const attempts = state[purpose === undefined || purpose === "turn" ? "plan" : purpose];
    const before = attempts?.failures;
    closeSession(state, attempts, event);
    // A session that pfc itself ended, as with `pfc stop --now`, is no failure of the reviewer's.
    if (purpose === "review" && state.review && event.outcome !== "ok" && event.outcome !== "interrupted")
      state.review.unanswered++;
    if (audit && attempts && attempts.failures !== before && attempts.failures % TRIES_PER_COORDINATOR === 0) {
      attempts.notBefore =
        state.elapsed +
        backoff(attempts.failures / TRIES_PER_COORDINATOR, milliseconds(state.settings.retry_pause), 60_000);
      attempts.error = undefined;
    }
  },

  planned(state, { lanes, policy, groundwork, one_file }): void {
    Object.assign(state.plan, { done: true, groundwork, one_file });
    state.policy = policy ?? state.policy;
    state.portfolioAt = state.elapsed;
    state.gainAt = state.elapsed;
    for (const { lane: name, mission } of lanes) {
      withLane(state, name, (lane) => {
        giveMission(state, lane, mission);
        Object.assign(lane, { missionSince: state.elapsed, quietTurns: 0 });
      });
    }
  },

  plan_rejected(state, { reason }): void {
    Object.assign(state.plan, { done: false, failures: state.plan.failures + 1, error: reason });
    state.policy = undefined;
    state.baseline.error = undefined;
  },

  turn_started(state, { session, lane, role, agent, turn, metering }): void {
    noteMetering(state, agent, metering);
    open(state, state.lanes.get(lane), { id: session, purpose: "turn", role, agent, lane, turn });
  },

  turn_ended(state, event): void {
    const session = state.sessions.get(event.session);
    withLane(state, event.lane, (lane) => {
      const counts = closeSession(state, lane, event);
      // A `cmd` program that reports no cost is most often a script, whose turns are free.
      if (session && (session.usd > 0 || state.cast[session.role]?.cli !== "cmd"))
        countEmptyTurn(state, lane, session, event);
      countRefusedWrite(state, "turns", event.refused_write);
      takeReport(state, lane, event);
      lane.saved = event.saved ?? lane.saved;
      lane.unsaved = !event.saved;
      if (event.saved) lane.startFrom = undefined;
      if (event.outcome === "login_failed") lane.cannotRun = `${session?.agent} could not log in: ${event.error}`;
      if (!counts) return;
      lane.turns = event.turn;
      lane.notBefore = Math.max(lane.notBefore, state.elapsed + state.settings.rest_seconds * 1000);
      if (session) recordOf(state, session.agent).turns++;
      if (event.outcome !== "ok" || !session) return;
      Object.assign(lane, { failures: 0, failureAudits: 0, seen: session.seq });
      if (lane.status !== "blocked") state.heldEndings = 0;
      if (lane.status === "progress" && (lane.progressAt ?? 0) < session.seq) lane.quietTurns++;
    });
  },

  checkpoint_saved(state, { lane: name, report }): void {
    withLane(state, name, (lane) => Object.assign(lane, { checkpoint: boundedReport(report) }));
  },

  spent(state, { session: id, payer, model, usd }): void {
    const key = `${payer} ${model}`;
    const session = state.sessions.get(id);
    for (const account of session ? [session, recordOf(state, session.agent)] : []) account.usd += usd;
    state.cost += usd;
    state.spending.set(key, { payer, model, usd: (state.spending.get(key)?.usd ?? 0) + usd });
  },

  interjected(state, { session: id }): void {
    const session = state.sessions.get(id);
    if (session) session.interjectedAt ??= state.elapsed;
  },

  steered(state, { lane, text, rule }): void {
    addNote(state, { from: OWNER, to: lane, summary: text, rule });
    if (rule === undefined) return;
    state.rules.push({ id: rule, lane, text });
    state.lastRule = rule;
  },

  rule_dropped(state, { rule }): void {
    state.rules = state.rules.filter(({ id }) => id !== rule);
    state.notes = state.notes.filter((note) => note.rule !== rule);
  },

  lane_held(state, { lane: name, reason }): void {
    withLane(state, name, (lane) => Object.assign(lane, { held: reason }));
  },

  lane_released(state, { lane: name }): void {
    freeAgents(state);
    withLane(state, name, (lane) => release(state, lane));
  },
};
