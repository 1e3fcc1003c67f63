import type { Revision } from "../../../receipts/statement.ts";
import { gain, scoreBefore } from "../../../score/gain.ts";
import { judgeGuards, parseGuard } from "../../../score/guards/guards.ts";
import { showAgent } from "../../../settings/agents.ts";
import { milliseconds } from "../../../text/units.ts";
import { briefly, statusesOf } from "../../judging/checks.ts";
import { guardFactsOfMain } from "../../judging/metrics.ts";
import { judgingOf, startOf } from "../../judging/noise.ts";
import { measurementOf, measurementOfMain, outputOf, scoreOf } from "../../lookups.ts";
import { isUnsettled } from "../../refusal-cause.ts";
import type { PullRequest, State } from "../../state.ts";
import type { Standing } from "../../team/brief.ts";
import { standingFlags } from "../figures/evidence.ts";
import { confirmedOf, holdoutResultOf, type Result, resultBetween, resultOf } from "../figures/overall-gain.ts";
import { forLanes, WORKLOADS_SHOWN, workloadsOf } from "../figures/workloads.ts";
import { needsOf } from "./attention.ts";
import { countsOf, headlineOf } from "./headlines.ts";
import { laneStatus } from "./lanes.ts";
import { costUnknown, gaugesOf } from "./spending.ts";
import type { InLine, LiveStatus, PullDetails, PullStatus, Status } from "./status-schema.ts";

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

/** A pull request against the main that it was held to. With no verdict, only an exact score tells that. */
export function resultOfPull(state: State, pr: PullRequest): Result | undefined {
  const goal = state.policy?.goal ?? "max";
  const { score = null, verdict } = state.receipts.get(pr.receipt ?? "") ?? {};
  if (score !== null && verdict?.interval) return resultBetween(goal, scoreBefore(goal, score, verdict.gain), score);
  if (judgingOf(state).needsPartner && !verdict) return undefined;
  const tried = state.tried.get(pr.tree);
  const [before = null, own = null] =
    score === null
      ? [tried?.base, tried?.measurement.score]
      : [pr.landed ? scoreBefore(goal, score, verdict?.gain ?? 0) : measurementOfMain(state, pr.seq)?.score, score];
  return before === null || own === null ? undefined : resultBetween(goal, before, own);
}

export function outcomeOf(state: State, pr: PullRequest): string {
  if (state.removed.get(pr.landed ?? "")?.how === "reverted") return "reverted";
  if (pr.state !== "refused") return pr.state;
  if (isUnsettled(pr.cause)) return "undecided";
  return pr.cause === "worse" && resultOfPull(state, pr)?.gain === 0 ? "tied" : pr.state;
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
    gain_text: resultOfPull(state, pr)?.brief ?? "",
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

function guardsOfMain(state: State): Status["guards"] {
  const facts = guardFactsOfMain(state);
  // The main before a revert or an adoption is no standard: it may be the very cheat that was taken out.
  const isMerge = (state.moves.at(-1)?.how ?? "adoption") !== "adoption";
  return (facts ? judgeGuards(state.policy?.guards, facts) : []).map((result) =>
    isMerge || parseGuard(result.guard)?.reference !== "main"
      ? result
      : { ...result, limit: null, holds: true, text: "each merge is held to it, against the main before that merge" },
  );
}

export function statusOf(state: State, live: LiveStatus, prs: PullRequest[] = state.prs): Status {
  const { duration, cost, turns } = state.settings.budget;
  const best = state.flow.gated ? state.main.score : (leaderboard(state)[0]?.score ?? state.main.score);
  const holdoutOf = ({ tree }: Revision): number | null => state.holdouts.get(tree)?.score ?? null;
  const running = live.state === "running" || live.state === "stopping";
  const result = resultOf(state, best);
  const figures: Omit<Status, "headline"> = {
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
    cost_unknown: costUnknown(state),
    gauges: gaugesOf(state, live.elapsed_ms),
    budget: { duration_ms: duration ? milliseconds(duration) : null, cost_usd: cost ?? null, turns: turns ?? null },
    baseline: { commit: state.baseline.commit, score: state.baseline.measurement?.score ?? null },
    rescored: state.rescored ? { commit: state.rescored.commit, score: state.rescored.score } : null,
    rules: state.rules.map(({ id, lane, text }) => ({ id, lane: lane ?? null, text })),
    main: state.main,
    best,
    result,
    gain_text: result?.text ?? null,
    counts: countsOf(state),
    noisy: judgingOf(state).needsPartner,
    confirmed: confirmedOf(state),
    holdout: state.policy?.holdout
      ? { baseline: holdoutOf(startOf(state)), main: holdoutOf(state.main), result: holdoutResultOf(state) }
      : null,
    guards: guardsOfMain(state),
    flags: standingFlags(state).slice(-FLAGS_SHOWN),
    lanes: [...state.lanes.values()].map((lane) => laneStatus(state, lane, running)),
    prs: prs.map((pr) => pullStatus(state, pr, live.line)),
  };
  return { ...figures, headline: headlineOf(state, figures) };
}
