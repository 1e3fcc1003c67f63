import { LANE_REFS } from "../../../platform/git/ref-names.ts";
import type { Outputs } from "../../../receipts/statement.ts";
import { gain, showScore } from "../../../score/gain.ts";
import { roleOf, showAgent } from "../../../settings/agents.ts";
import { FIRST_LANE } from "../../../settings/settings.ts";
import { shellQuote } from "../../../text/words.ts";
import type { EndReason } from "../../events.ts";
import { type BehaviourOfMain, behaviourOf } from "../../judging/same.ts";
import { measurementOfMain, slotTimeOffered, workspaceCommit } from "../../lookups.ts";
import { isSpare } from "../../purposes.ts";
import type { RefusalCause } from "../../refusal-cause.ts";
import type { Lane, State } from "../../state.ts";
import type { RunFolder } from "../../store/folder.ts";
import { type Workload, workloadsOfMain } from "../figures/workloads.ts";
import { leaderboard, statusOf } from "../status/status.ts";
import type { LiveStatus, Status } from "../status/status-schema.ts";
import type { AgentReport } from "./agents.ts";
import { agentsOf } from "./agents.ts";
import { type Enough, enoughOf } from "./enough.ts";
import { climbsOf, type Loser, losersByLane } from "./losers.ts";
import type { MergeReport } from "./merges.ts";
import { earnsCredit, gainOf, mergesOf, mostGained } from "./merges.ts";

export interface LaneReport {
  name: string;
  approach: string | null;
  branch: string | null;
  turns: number;
  merges: number;
  /** In the score's own unit. */
  gain: number;
  best: number | null;
  cost_usd: number;
  /** False when one of its agents' spending is not known. */
  cost_complete: boolean;
  held: string | null;
  last_report: string | null;
}

export interface RunReport extends Omit<Status, "lanes" | "prs"> {
  merges: MergeReport[];
  /** A suite's workloads: the worse ones, then the largest changes. `change` and its 95% interval are shares of `baseline`. */
  workloads: (Omit<Workload, "before" | "after"> & { baseline: number; main: number })[];
  /** What main's evaluation left in `PFC_OUT`. */
  outputs: Outputs["files"];
  /** Null in a run that compares no behaviour. */
  behaviour: Pick<BehaviourOfMain, "inputs" | "timed_runs" | "left_out" | "differs"> | null;
  /** An earlier step of main that has nearly all of the gain. */
  enough: Enough | null;
  /** The pull requests that are still ready, as after `pfc stop --now`. */
  waiting: { pr: number; lane: string; title: string }[];
  refused: { pr: number; lane: string; title: string; reason: string; cause: RefusalCause | null }[];
  did_not_work: { lane: string; ideas: Loser[] }[];
  /** Work that is behind main, and was still getting better. */
  climbing: Loser[];
  /** The run that this one was started after. */
  after: string | null;
  /** Why it ended, as a code, and the setting that did it. */
  ended: { reason: EndReason; limit: string | null } | null;
  /** The share of the slots' time that was used, and how long all lanes waited: for a slot, and for decisions. */
  evaluator: { slots: number; busy: number; slot_wait_ms: number; decision_wait_ms: number } | null;
  lanes: LaneReport[];
  agents: AgentReport[];
  best_lane: { name: string; why: string } | null;
  costs: { lane: string; model: string; usd: number }[];
  /** The branch in the user's repository that follows main. */
  branch: string | null;
  commands: { purpose: string; command: string }[];
}

export function runBranch(state: State, lane: string = FIRST_LANE): string {
  return `pfc/${state.id}${lane === FIRST_LANE ? "" : `-${lane}`}`;
}

function evaluatorUse(state: State, now: number): RunReport["evaluator"] {
  const { policy, usage, slots, evaluations } = state;
  if (!policy) return null;
  const running = [...evaluations.values()].reduce(
    (sum, one) => sum + (one.running && !isSpare(one) ? now - one.since : 0),
    0,
  );
  const busy = Math.min(1, (usage.used + running) / Math.max(1, slotTimeOffered(state, now)));
  return { slots, busy: Number(busy.toFixed(3)), slot_wait_ms: usage.slotWait, decision_wait_ms: usage.decisionWait };
}

function branchOf(state: State, { name, saved }: Lane): string | null {
  if (state.flow.result === "branches") return saved ? runBranch(state, name) : null;
  const pushed = state.prs.findLast(({ lane, branch }) => lane === name && state.branches.has(branch));
  return pushed?.branch ?? (saved && saved.commit !== state.baseline.commit ? LANE_REFS + name : null);
}

function bestLane(state: State, merges: MergeReport[]): RunReport["best_lane"] {
  const winner = mostGained(merges);
  if (winner) return winner;
  if (state.flow.gated) return null;
  const [leader] = finalStandings(state);
  if (leader) return { name: leader.lane, why: `it ends with the best score, ${showScore(leader.score)}` };
  if (state.flow.workspaceLane) return { name: state.flow.workspaceLane, why: "its work is the workspace" };
  const done = [...state.lanes.values()].find(({ status }) => status === "done" || status === "deliverable_ready");
  return done
    ? { name: done.name, why: "nothing was scored, and it is the first lane that reports a finished result" }
    : null;
}

/** The scores of what the lanes hold now, best first. A lane's best may be a state that it has since left. */
export function finalStandings(state: State): { lane: string; score: number }[] {
  const goal = state.policy?.goal ?? "max";
  return [...state.lanes.values()]
    .flatMap(({ name, saved }) => {
      const score = state.trees.get(saved?.tree ?? "")?.score ?? null;
      return score === null ? [] : [{ lane: name, score }];
    })
    .sort((one, other) => gain(goal, other.score, one.score));
}

function commandsOf(state: State, folder: RunFolder, winner: string | undefined): RunReport["commands"] {
  const { id, settings, ended, lanes, moves } = state;
  // Format 1 did not record which limit it was, so there every budget is named.
  const budgets = ended?.reason === "budget" ? Object.keys(settings.budget).map((key) => `budget.${key}`) : [];
  const done = ended?.reason === "finished" && !ended.limit;
  const limits = ended?.limit ? [ended.limit] : done && !state.flow.rests ? ["rounds"] : budgets;
  const raise = limits
    .map((limit) => (limit === "rounds" || limit === "minutes" ? ` --${limit} MORE` : ` -p ${limit}=MORE`))
    .join("");
  const wake = done && state.flow.rests ? `pfc steer --run ${id} --once "WHAT NEXT" && ` : "";
  const start = `pfc ${lanes.size > 0 ? "run" : "serve"}`;
  const applies =
    moves.length > 0 ||
    (state.flow.gated && workspaceCommit(state) !== state.baseline.commit) ||
    (state.flow.result === "branches" && winner);
  return [
    ...(applies ? [{ purpose: "Apply", command: `pfc apply --run ${id}` }] : []),
    ...(moves.length > 0 && state.workspace.git ? [{ purpose: "Publish", command: `pfc publish --run ${id}` }] : []),
    ...(measurementOfMain(state)?.for_owner?.outputs
      ? [{ purpose: "Outputs", command: `pfc outputs main --run ${id} -o outputs` }]
      : []),
    ...(state.baseline.measurement
      ? [{ purpose: "Verify", command: `git clone ${shellQuote(folder.repo)} result && cd result && pfc verify` }]
      : []),
    { purpose: "Resume", command: `${wake}${start} --resume ${id}${raise}` },
    { purpose: "Build on it", command: `${start} --after ${id}` },
  ];
}

export function workloadsIn({ workloads }: RunReport): Workload[] {
  return workloads.map(({ baseline, main, ...row }) => ({ ...row, before: baseline, after: main }));
}

export function reportOf(state: State, live: LiveStatus, folder: RunFolder): RunReport {
  const { lanes: _lanes, prs: _prs, ...status } = statusOf(state, live, []);
  const merges = mergesOf(state);
  const best_lane = bestLane(state, merges);
  const costs = [...state.spending.values()].map(({ payer, model, usd }) => ({ lane: payer, model, usd }));
  const standings = leaderboard(state);
  const [enough, behaviour] = [enoughOf(state), behaviourOf(state)];

  return {
    ...status,
    headline: [...status.headline, ...(enough ? [{ code: "enough", text: enough.text, tone: null } as const] : [])],
    enough,
    behaviour: behaviour
      ? {
          inputs: behaviour.inputs,
          timed_runs: behaviour.timed_runs,
          left_out: behaviour.left_out,
          differs: behaviour.differs,
        }
      : null,
    waiting: [...state.ready.values()].map(({ pr: { id, lane, title } }) => ({ pr: id, lane, title })),
    evaluator: evaluatorUse(state, live.elapsed_ms),
    merges,
    workloads: workloadsOfMain(state).map(({ before, after, ...row }) => ({ ...row, baseline: before, main: after })),
    outputs: measurementOfMain(state)?.for_owner?.outputs?.files ?? [],
    refused: state.decided
      .filter((pr) => pr.state === "refused")
      .map(({ id, lane, title, reason, cause }) => ({
        pr: id,
        lane,
        title,
        reason: reason ?? "",
        cause: cause ?? null,
      })),
    lanes: [...state.lanes.values()].map((lane) => ({
      name: lane.name,
      approach: lane.mission?.title ?? null,
      branch: branchOf(state, lane),
      turns: lane.turns,
      merges: merges.filter((merge) => merge.lane === lane.name && earnsCredit(merge)).length,
      gain: gainOf(merges, (merge) => merge.lane === lane.name),
      best: standings.find((one) => one.lane === lane.name)?.score ?? null,
      cost_usd: costs.filter((cost) => cost.lane === lane.name).reduce((sum, { usd }) => sum + usd, 0),
      cost_complete: [1, 2].every((turn) => {
        const agent = state.cast[roleOf(lane.name, turn)];
        return turn > lane.started || !agent || !status.cost_unknown.includes(showAgent(agent));
      }),
      held: lane.held ?? null,
      last_report: lane.report?.summary ?? null,
    })),
    agents: agentsOf(state, merges),
    did_not_work: losersByLane(state),
    climbing: climbsOf(state),
    after: state.after?.run ?? null,
    ended: state.ended ? { reason: state.ended.reason, limit: state.ended.limit ?? null } : null,
    best_lane,
    costs,
    branch: state.workspace.git && state.flow.gated && state.baseline.measurement ? runBranch(state) : null,
    commands: commandsOf(state, folder, best_lane?.name),
  };
}
