import type { Revision } from "../../receipts/statement.ts";
import { gain } from "../../score/gain.ts";
import { judgeGuards } from "../../score/guards.ts";
import { showAgent } from "../../settings/agents.ts";
import { milliseconds, showMoment } from "../../text/units.ts";
import type { Standing } from "../brief.ts";
import { briefly, statusesOf } from "../checks.ts";
import type { ProviderProblem } from "../events.ts";
import { guardFactsOfMain } from "../judging.ts";
import { ideaOf, isResting, lacksCost, measurementOf, missionOf, outputOf, scoreOf } from "../lookups.ts";
import { startOf } from "../noise.ts";
import { isUnsettled } from "../refusal-cause.ts";
import type { Lane, PullRequest, State } from "../state.ts";
import { needsOf } from "./attention.ts";
import { standingFlags } from "./evidence.ts";
import { confirmedOf, overallGain } from "./overall-gain.ts";
import type { InLine, LaneStatus, LiveStatus, PullDetails, PullStatus, Status } from "./status-schema.ts";
import { forLanes, WORKLOADS_SHOWN, workloadsOf } from "./workloads.ts";

const FLAGS_SHOWN = 100;

const WAITS: Record<InLine["waits_for"], string> = {
  baseline: "the baseline",
  ahead: "the pull requests ahead of it",
  slot: "a free evaluation slot",
  measurement: "its measurement, which is running",
  review: "the reviewer",
  owner: "the owner's change of main, which goes first",
  decision: "its decision to be recorded",
};

export function outcomeOf({ removed }: State, { state, cause, reason, landed = "" }: PullRequest): string {
  if (removed.get(landed)?.how === "reverted") return "reverted";
  if (state !== "refused") return state;
  // A refusal's words are all that every format keeps of its verdict.
  return isUnsettled(cause)
    ? "undecided"
    : cause === "worse" && /^[^\n]*, no change/.test(reason ?? "")
      ? "tied"
      : state;
}

export function pullStatus(state: State, pr: PullRequest, line: InLine[] = []): PullStatus {
  const { id, lane, branch, reason, title, hypothesis, commit } = pr;
  const place = pr.state === "ready" ? line.findIndex((one) => one.pr === id) : -1;
  const waits = line[place]?.waits_for;
  const removal = state.removed.get(pr.landed ?? "");
  return {
    id,
    lane,
    branch,
    state: pr.state,
    score: scoreOf(state, pr),
    reason,
    title,
    hypothesis,
    commit,
    receipt: pr.receipt ?? measurementOf(state, pr)?.receipt ?? null,
    outcome: outcomeOf(state, pr),
    cause: pr.cause ?? null,
    reverted: removal?.how === "reverted" ? removal.reason : null,
    place: waits ? place + 1 : null,
    waits_for: waits ? WAITS[waits] : null,
    checks: briefly(pr.checks ?? line[place]?.checks ?? statusesOf(state)),
  };
}

export function pullDetails(state: State, pr: PullRequest, line: InLine[] = []): PullDetails {
  const status = pullStatus(state, pr, line);
  const measurement = state.receipts.get(status.receipt ?? "");
  return {
    ...status,
    output: outputOf(state, measurement),
    workloads: forLanes(state, () => workloadsOf(state, measurement), WORKLOADS_SHOWN),
  };
}

/** Each lane's best measurement, best first. */
export function leaderboard(state: State): Standing[] {
  const goal = state.policy?.goal ?? "max";
  return [...state.best]
    .flatMap(([lane, { score, commit, receipt }]) => (score === null ? [] : [{ lane, score, commit, receipt }]))
    .sort((one, other) => gain(goal, other.score, one.score));
}

const PROVIDER_PROBLEMS: Record<ProviderProblem["cause"], string> = {
  limit: "rate-limited by its provider",
  outage: "its provider cannot be reached, and is tried again",
  login_clash: "another process is refreshing its login",
  login_expired: "its login has expired",
  spent: "its provider is out of credits",
  wrong_model: "its agent runs another model than the one named",
};

function waitText({ cause, until }: ProviderProblem): string {
  return PROVIDER_PROBLEMS[cause] + (until ? `, until the limit resets at ${showMoment(until)}` : "");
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
  if (isResting(state, lane)) return { state: "idle", activity: "done, and resting until there is news for it" };
  if (lane.waitingOut) return { state: "waiting", activity: waitText(lane.waitingOut) };
  if (state.plan.waitingOut)
    return { state: "waiting", activity: `waiting for the plan: ${waitText(state.plan.waitingOut)}` };
  if (state.policy && !state.baseline.measurement) return { state: "idle", activity: "waiting for the baseline" };
  return { state: "idle", activity: state.plan.done ? "" : "waiting for the plan" };
}

function guardsOfMain(state: State): Status["guards"] {
  const facts = guardFactsOfMain(state);
  return facts ? judgeGuards(state.policy?.guards, facts) : [];
}

export function statusOf(state: State, live: LiveStatus, prs: PullRequest[] = state.prs): Status {
  const { duration, cost, turns } = state.settings.budget;
  const best = state.flow.gated ? state.main.score : (leaderboard(state)[0]?.score ?? state.main.score);
  const holdoutOf = ({ tree }: Revision): number | null => state.holdouts.get(tree)?.score ?? null;
  const running = live.state === "running" || live.state === "stopping";
  return {
    run_id: state.id,
    label: state.settings.label ?? null,
    attention: needsOf(state, live).map(({ key: _, ...entry }) => entry),
    cast: [...new Set(Object.values(state.cast).map(showAgent))],
    flow: state.settings.flow,
    gated: state.flow.gated,
    audited: state.flow.audits ?? false,
    ...live,
    task: state.task,
    message: (state.ended ?? state.stopping)?.message ?? null,
    goal: state.policy?.goal ?? null,
    cost_usd: Number(state.cost.toFixed(6)),
    cost_unknown: [...state.agents].flatMap(([agent, { metering }]) => (lacksCost(metering) ? [agent] : [])),
    budget: { duration_ms: duration ? milliseconds(duration) : null, cost_usd: cost ?? null, turns: turns ?? null },
    baseline: { commit: state.baseline.commit, score: state.baseline.measurement?.score ?? null },
    rescored: state.rescored ? { commit: state.rescored.commit, score: state.rescored.score } : null,
    rules: state.rules.map(({ id, lane, text }) => ({ id, lane: lane ?? null, text })),
    main: state.main,
    best,
    gain_text: overallGain(state, best),
    noisy: state.noise === "noisy",
    confirmed: confirmedOf(state),
    holdout: state.policy?.holdout ? { baseline: holdoutOf(startOf(state)), main: holdoutOf(state.main) } : null,
    guards: guardsOfMain(state),
    flags: standingFlags(state).slice(-FLAGS_SHOWN),
    lanes: [...state.lanes.values()].map((lane) => ({
      name: lane.name,
      ...activityOf(state, lane, running),
      turns: lane.turns,
      mission: missionOf(state, lane)?.title ?? null,
      idea: ideaOf(lane) ?? null,
      best: state.best.get(lane.name)?.score ?? null,
      session: lane.session ?? null,
    })),
    prs: prs.map((pr) => pullStatus(state, pr, live.line)),
  };
}
