import { OWNER } from "../run/fold/shared.ts";
import { metricsOf } from "../run/judging/metrics.ts";
import { judgingOf, noiseOf } from "../run/judging/noise.ts";
import { ideaOf, missionOf, revertedMoves, showMove } from "../run/lookups.ts";
import { givenByOwner } from "../run/prepare/preparation.ts";
import type { Lane, Note, Session, State } from "../run/state.ts";
import { type Brief, SMALL_SUITE } from "../run/team/brief.ts";
import { keepsOwnLine } from "../run/team/rivals.ts";
import { overallGain } from "../run/views/figures/overall-gain.ts";
import { forLanes, workloadsOfMain } from "../run/views/figures/workloads.ts";
import { climbsOf, lostIdeas } from "../run/views/report/losers.ts";
import { leaderboard } from "../run/views/status/status.ts";
import { MOST_WORKLOADS } from "../score/patterns.ts";
import { REVIEWER } from "../settings/agents.ts";
import { milliseconds, showDuration } from "../text/units.ts";
import { clip } from "../text/words.ts";
import { isActive, lanesOf } from "./lanes.ts";
import planSkill from "./plan.md";
import prepareSkill from "./prepare/prepare.md";
import { flowOf } from "./registry.ts";
import reviewSkill from "./review.md";
import { needsEvaluator } from "./sessions.ts";
import { hasPlanner } from "./unplanned.ts";

// These keep a prompt the same size however long the run.
const REPORTS = 24;
const REPORT_LENGTH = 1200;
const TRIED = 20;
const GAINS = 10;
const WORKLOADS = 6;
const ARTIFACTS = 5;
const CLIMBS = 3;

const REVERTS = 100;

/** When there are too many notes, the owner's come first, then those for this lane, then deliverables. */
function urgency({ from, to, deliverable }: Note): number {
  return from === OWNER ? 3 : to ? 2 : deliverable ? 1 : 0;
}

function unseenNotes(state: State, lane: Lane | undefined): { chosen: Note[]; omitted: number } {
  const unseen = state.notes.filter(
    ({ seq, from, to }) => !lane || (seq > lane.seen && from !== lane.name && (!to || to === lane.name)),
  );
  const chosen = unseen
    .toSorted((one, other) => urgency(other) - urgency(one) || other.seq - one.seq)
    .slice(0, REPORTS);
  return { chosen: chosen.sort((one, other) => one.seq - other.seq), omitted: unseen.length - chosen.length };
}

function reportsOf(state: State, notes: Note[]): Brief["reports"] {
  return notes.map((note) => {
    const { from, turn, status, summary, share, deliverable } = note;
    return {
      lane: from,
      turn,
      status,
      summary: urgency(note) >= 2 ? summary : clip(summary, REPORT_LENGTH),
      // The rounds flow shows shared lines in a section of its own, with a smaller limit.
      share: state.round ? undefined : share,
      deliverable: deliverable && {
        ...deliverable,
        integration_notes: clip(deliverable.integration_notes, REPORT_LENGTH),
        artifacts: deliverable.artifacts.slice(0, 8),
      },
    };
  });
}

function revertsOf(state: State): Brief["reverts"] {
  const byReason = new Map<string, string[]>();
  for (const { move, reason } of revertedMoves(state))
    byReason.set(reason, [...(byReason.get(reason) ?? []).slice(-GAINS), showMove(move)]);
  return [...byReason].slice(-REVERTS).map(([reason, what]) => ({ what, reason }));
}

/** The latest decided pull requests and measured losers, up to a fixed number in all. */
function triedOf(state: State, notes: Note[], gains: Brief["gains"]): Pick<Brief, "tried" | "losers"> {
  const { removed } = state;
  const [decided, lost] = [state.decided.slice(-TRIED), lostIdeas(state).slice(-TRIED)];
  const from =
    [...decided, ...lost]
      .map(({ seq }) => seq)
      .sort((one, other) => one - other)
      .at(-TRIED) ?? 0;
  const losers = lost
    .filter(({ seq }) => seq >= from)
    .map(({ seq: _, why, ...loser }) => ({
      ...loser,
      why: loser.outcome === "failed" ? "it has no score" : clip(why, 300),
    }));
  const tried = decided
    .filter(({ seq }) => seq >= from)
    .map(({ id, lane, title, hypothesis, state, reason, cause, landed = "" }) => {
      const removal = removed.get(landed);
      const howRemoved = {
        reverted:
          removal?.how === "reverted" && removal.by_pfc
            ? "pfc took it out, as it behaves differently. A mended version may land"
            : "the owner reverted it",
        discarded: "the owner took it out",
        displaced: "a later merge displaced it",
      };
      return {
        pr: id,
        lane,
        title,
        hypothesis: clip(hypothesis, 300),
        undecided: cause === "undecided",
        state,
        repeated: notes.some(({ pr }) => pr === id) || gains.some(({ commit }) => commit === landed),
        reason: removal ? `but ${howRemoved[removal.how]}` : clip(reason ?? "", 300),
      };
    });
  return { tried, losers };
}

function workloadsBrief(state: State): Brief["workloads"] {
  const { rows = [], total = 0 } = forLanes(state, () => workloadsOfMain(state), MOST_WORKLOADS) ?? {};
  const moved = rows.filter(({ change }) => Math.abs(change ?? 0) >= 0.02);
  return total > 0
    ? {
        slowest: rows
          .toSorted((one, other) => other.after - one.after)
          .slice(0, total <= SMALL_SUITE ? total : WORKLOADS),
        moved: moved.slice(0, WORKLOADS),
        total,
      }
    : undefined;
}

function exhaustionOf({ exhausted, report }: Lane): Brief["exhausted"] {
  if (!exhausted) return undefined;
  return report?.status === "no_result" || report?.status === "done" ? "now" : "earlier";
}

function mergesUnderMission({ moves }: State, lane: Lane): number {
  return moves.filter(({ lane: by, seq }) => by === lane.name && seq > (lane.missionAt ?? 0)).length;
}

function otherMissions(state: State, lane: Lane | undefined): Brief["missions"] {
  return lanesOf(state).flatMap((other) => {
    const title = missionOf(state, other)?.title;
    const active = isActive(state, other);
    return title && other !== lane
      ? [{ lane: other.name, title, over: other.exhausted || !active, idea: active ? ideaOf(other) : undefined }]
      : [];
  });
}

/** The plan's groundwork, while lanes should still leave it to the one that builds it. */
function openGroundwork(state: State): Brief["groundwork"] {
  const { groundwork } = state.plan;
  const builder = state.lanes.get(groundwork?.lane ?? "");
  const building = builder && isActive(state, builder) && !builder.exhausted && !mergesUnderMission(state, builder);
  return building ? groundwork : undefined;
}

function budgetLeft(state: State, lane: Lane | undefined): Brief["budget"] {
  const { duration, cost, turns } = state.settings.budget;
  const { turn_timeout } = state.settings;
  const left = duration ? Math.max(0, milliseconds(duration) - state.elapsed) : Number.POSITIVE_INFINITY;
  return {
    turn_timeout: left < milliseconds(turn_timeout) ? showDuration(left) : turn_timeout,
    time_left: duration && showDuration(left),
    usd_left: cost && Number(Math.max(0, cost - state.cost).toFixed(2)),
    turns_left:
      turns && (lane ? turns - lane.turns - 1 : turns - Math.min(turns, ...lanesOf(state).map((one) => one.turns))),
  };
}

/** The file that `paths` names, where it names just one. */
function onlyFileOf({ policy }: State): string | undefined {
  const [path = "", ...more] = policy?.paths ?? [];
  return more.length === 0 && /^[^*?[{]+\.\w+$/.test(path) ? path : undefined;
}

function underReview({ prs, review }: State): Brief["review"] {
  const pr = prs[(review?.pr ?? 0) - 1];
  return pr && { pr: pr.id, lane: pr.lane, title: pr.title, hypothesis: pr.hypothesis };
}

export function briefOf(state: State, session: Session): Brief {
  const { purpose, role, turn } = session;
  const lane = state.lanes.get(session.lane ?? "");
  const { chosen, omitted } = unseenNotes(state, lane);
  const gains = state.moves
    .filter(({ commit, owner }) => !state.removed.has(commit) && !owner?.reverts)
    .slice(-GAINS)
    .map(({ commit, title, score, lane: by }) => ({ commit, title, score, lane: by }));
  const { run = "", other_policy = false, worked = [], lost = [] } = state.after ?? {};
  const opensRun = purpose === "plan" || (purpose === "turn" && turn === 1 && !hasPlanner(state));
  return {
    purpose,
    flow: state.settings.flow,
    gated: state.flow.gated,
    task: state.task,
    lanes: [...state.lanes.keys()],
    role,
    lane: lane?.name,
    turn,
    mission: (lane && missionOf(state, lane)) ?? null,
    landed: lane && mergesUnderMission(state, lane),
    own_line: keepsOwnLine(state, lane?.name),
    missions: otherMissions(state, lane),
    groundwork: openGroundwork(state),
    one_file: state.plan.one_file ?? onlyFileOf(state),
    artifacts: [...state.artifacts.values()]
      .flatMap(({ id, lane: by, name, about }) => (about ? [{ id, lane: by, name, about }] : []))
      .slice(-ARTIFACTS),
    climbing: climbsOf(state).slice(-CLIMBS),
    gpus: state.settings.devices.length > 0,
    policy: state.policy,
    needs_evaluator: needsEvaluator(state),
    prepare:
      purpose === "prepare"
        ? { given: givenByOwner(state.ownSettings), earlier: state.prepare.reply?.settings }
        : undefined,
    noisy: judgingOf(state).needsPartner,
    noise: noiseOf(state),
    gain_text: overallGain(
      state,
      state.flow.gated ? state.main.score : (leaderboard(state)[0]?.score ?? state.main.score),
    ),
    baseline: { commit: state.baseline.commit, score: state.baseline.measurement?.score ?? null },
    rescored: state.rescored?.score,
    rules: state.rules.flatMap(({ lane: only, text }) =>
      !only || only === lane?.name ? [text] : lane ? [] : [`For ${only}: ${text}`],
    ),
    reverts: revertsOf(state),
    main: { commit: state.main.commit, score: state.main.score },
    metrics: metricsOf(state, state.main.tree),
    workloads: workloadsBrief(state),
    give_up: state.settings.give_up,
    reviewed: state.cast[REVIEWER] !== undefined,
    review: purpose === "review" ? underReview(state) : undefined,
    submodules: state.workspace.submodules,
    leaderboard: leaderboard(state).slice(0, GAINS),
    partner_report: lane?.report,
    previous_error: (purpose === "turn" ? lane : state[purpose])?.error,
    reports: reportsOf(state, chosen),
    reports_omitted: omitted,
    ...triedOf(state, chosen, gains),
    gains,
    exhausted: lane && exhaustionOf(lane),
    after: state.after && { run, other_policy, ...(opensRun ? { worked, lost } : { worked: [], lost: [] }) },
    budget: budgetLeft(state, lane),
    ...flowOf(state).brief?.(state, session),
  };
}

export function skillOf(state: State, { purpose }: Session): string {
  return purpose === "turn"
    ? flowOf(state).skill(state)
    : { prepare: prepareSkill, plan: planSkill, audit: flowOf(state).audits?.skill ?? "", review: reviewSkill }[
        purpose
      ];
}
