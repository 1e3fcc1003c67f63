import { gain } from "../receipts/gain.ts";
import type { Standing } from "./brief.ts";
import { missionOf, scoreOf } from "./lookups.ts";
import { isGated } from "./settings.ts";
import type { Lane, PullRequest, State } from "./state.ts";
import type { LaneStatus, PullStatus, Status, Whereabouts } from "./status-schema.ts";
import { milliseconds } from "./units.ts";

export function pullStatus(state: State, pr: PullRequest): PullStatus {
  const { id, lane, branch, reason, title, hypothesis, commit } = pr;
  const receipt = pr.receipt ?? state.trees.get(pr.tree)?.receipt ?? null;
  return { id, lane, branch, state: pr.state, score: scoreOf(state, pr), reason, title, hypothesis, commit, receipt };
}

/** Each lane's best measurement, best first. */
export function leaderboard(state: State): Standing[] {
  const goal = state.policy?.goal ?? "max";
  return [...state.best]
    .flatMap(([lane, { score, commit, receipt }]) => (score === null ? [] : [{ lane, score, commit, receipt }]))
    .sort((one, other) => gain(goal, other.score, one.score));
}

function activityOf(state: State, lane: Lane, live: boolean): Pick<LaneStatus, "state" | "activity"> {
  const session = state.sessions.get(lane.session ?? "");
  if (lane.held !== undefined) return { state: "held", activity: lane.held };
  if (!live) return { state: "idle", activity: "" };
  if (session) {
    const measuring = [...state.evaluations.values()].some((one) => one.lane === lane.name);
    return {
      state: "working",
      activity: `turn ${session.turn}, ${session.agent}${measuring ? ", being measured" : ""}`,
    };
  }
  if (state.audit?.targets.includes(lane.name)) return { state: "paused", activity: `under ${state.audit.id}` };
  if (lane.rateLimits > 0) return { state: "waiting", activity: "rate-limited by its provider" };
  if (state.policy && !state.baseline.measurement) return { state: "idle", activity: "waiting for the baseline" };
  return { state: "idle", activity: state.plan.done ? "" : "waiting for the plan" };
}

export function statusOf(state: State, where: Whereabouts, prs: PullRequest[] = state.prs): Status {
  const { duration, cost, turns } = state.settings.budget;
  const live = where.state === "running" || where.state === "stopping";
  return {
    run_id: state.id,
    flow: state.settings.flow,
    ...where,
    task: state.task,
    message: (state.ended ?? state.stopping)?.message ?? null,
    goal: state.policy?.goal ?? null,
    cost_usd: Number(state.cost.toFixed(6)),
    budget: { duration_ms: duration ? milliseconds(duration) : null, cost_usd: cost ?? null, turns: turns ?? null },
    baseline: { commit: state.baseline.commit, score: state.baseline.measurement?.score ?? null },
    main: state.main,
    best: isGated(state.settings) ? state.main.score : (leaderboard(state)[0]?.score ?? state.main.score),
    lanes: [...state.lanes.values()].map((lane) => ({
      name: lane.name,
      ...activityOf(state, lane, live),
      turns: lane.turns,
      mission: missionOf(state, lane)?.title ?? null,
      best: state.best.get(lane.name)?.score ?? null,
      session: lane.session ?? null,
    })),
    prs: prs.map((pr) => pullStatus(state, pr)),
  };
}
