import * as z from "zod";
import { gain } from "../receipts/gain.ts";
import type { Standing } from "./brief.ts";
import { FLOWS, isGated } from "./settings.ts";
import { type Lane, missionOf, type PullRequest, type State, scoreOf } from "./state.ts";
import { milliseconds } from "./units.ts";

const score = z.number().nullable();

export const PullStatus = z.object({
  id: z.int(),
  lane: z.string(),
  branch: z.string(),
  state: z.enum(["draft", "ready", "merged", "refused", "replaced", "closed"]),
  score,
  reason: z.string().nullable(),
  title: z.string(),
  hypothesis: z.string(),
  commit: z.string(),
  receipt: z.string().nullable(),
});
export type PullStatus = z.infer<typeof PullStatus>;

export const LaneStatus = z.object({
  name: z.string(),
  state: z.enum(["idle", "working", "waiting", "paused", "held"]),
  turns: z.int(),
  mission: z.string().nullable(),
  activity: z.string(),
  best: score,
  session: z.string().nullable(),
});
export type LaneStatus = z.infer<typeof LaneStatus>;

/** What only the place and the live server know. */
export const Whereabouts = z.object({
  state: z.enum(["running", "stopping", "ended", "crashed"]),
  dir: z.string(),
  url: z.string().nullable(),
  git_url: z.string().nullable(),
  repo: z.string(),
  key: z.string(),
  elapsed_ms: z.number(),
  workers: z.array(z.object({ name: z.string(), jobs: z.array(z.string()), running: z.array(z.string()) })),
  warnings: z.array(z.string()),
});
export type Whereabouts = z.infer<typeof Whereabouts>;

export const Status = z.object({
  run_id: z.string(),
  flow: z.enum(FLOWS),
  ...Whereabouts.shape,
  task: z.string(),
  message: z.string().nullable(),
  goal: z.enum(["min", "max"]).nullable(),
  cost_usd: z.number(),
  budget: z.object({ duration_ms: score, cost_usd: score, turns: score }),
  baseline: z.object({ commit: z.string(), score }),
  main: z.object({ commit: z.string(), tree: z.string(), score }),
  /** Main's score under the gate; otherwise the best lane's. */
  best: score,
  lanes: z.array(LaneStatus),
  prs: z.array(PullStatus),
});
export type Status = z.infer<typeof Status>;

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
