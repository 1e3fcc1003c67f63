import { LANE_REFS } from "../platform/ref-names.ts";
import { count, shellQuote } from "../platform/text.ts";
import { gain, showGain, showScore } from "../receipts/gain.ts";
import type { RunFolder } from "./folder.ts";
import { isGated } from "./settings.ts";
import type { Lane, State } from "./state.ts";
import { leaderboard, statusOf } from "./status.ts";
import type { Status, Whereabouts } from "./status-schema.ts";

export interface MergeReport {
  commit: string;
  how: "merge" | "push" | "adoption";
  pr: number | null;
  lane: string | null;
  title: string;
  hypothesis: string;
  before: number;
  score: number;
  /** Positive is better. Under noise it is the estimate from fresh runs of both sides, with its 95% interval. */
  gain: number;
  interval: [number, number] | null;
  gain_text: string;
  receipt: string;
  files: string[];
  evaluator_files: string[];
  displaced: boolean;
}

export interface LaneReport {
  name: string;
  approach: string | null;
  branch: string | null;
  turns: number;
  merges: number;
  best: number | null;
  cost_usd: number;
  held: string | null;
  last_report: string | null;
}

export interface RunReport extends Omit<Status, "lanes" | "prs"> {
  gain_text: string | null;
  merges: MergeReport[];
  refused: { pr: number; lane: string; title: string; reason: string }[];
  lanes: LaneReport[];
  best_lane: { name: string; why: string } | null;
  costs: { lane: string; model: string; usd: number }[];
  /** The branch in the user's repository that follows main. */
  branch: string | null;
  commands: { purpose: string; command: string }[];
}

export function runBranch(state: State, lane = "lane-1"): string {
  return `pfc/${state.id}${lane === "lane-1" ? "" : `-${lane}`}`;
}

function mergesOf(state: State): MergeReport[] {
  const goal = state.policy?.goal ?? "max";
  const displaced = new Set(state.moves.flatMap((move) => move.displaced));
  return state.moves.map(({ commit, how, pr, lane, title, score, verdict, receipt, files, evaluator_files }, index) => {
    const before = state.moves[index - 1]?.score ?? state.baseline.measurement?.score ?? score;
    const gained = verdict?.gain ?? gain(goal, score, before);
    const interval = verdict?.interval ?? null;
    const range = interval ? `, 95% interval ${interval.map((end) => Number(end.toPrecision(3))).join(" to ")}` : "";
    const gain_text = showGain(goal, score, goal === "min" ? score + gained : score - gained) + range;
    const hypothesis = state.prs[(pr ?? 0) - 1]?.hypothesis ?? "";
    return {
      commit,
      how,
      pr: pr ?? null,
      lane: lane ?? null,
      title,
      hypothesis,
      before,
      score,
      gain: gained,
      interval,
      gain_text,
      receipt,
      files,
      evaluator_files,
      displaced: displaced.has(commit),
    };
  });
}

function branchOf(state: State, { name, saved }: Lane): string | null {
  if (state.settings.flow === "rounds") return saved ? runBranch(state, name) : null;
  const pushed = state.prs.findLast(({ lane, branch }) => lane === name && state.branches.has(branch));
  return pushed?.branch ?? (saved && saved.commit !== state.baseline.commit ? LANE_REFS + name : null);
}

function bestLane(state: State, merges: MergeReport[]): RunReport["best_lane"] {
  const wins = (lane: string | null): MergeReport[] =>
    merges.filter((merge) => merge.lane === lane && merge.how !== "adoption");
  const total = (lane: string | null): number => wins(lane).reduce((sum, merge) => sum + merge.gain, 0);
  const [winner] = [...new Set(merges.map(({ lane }) => lane))].sort((one, other) => total(other) - total(one));
  if (winner)
    return {
      name: winner,
      why: `its ${count(wins(winner).length, "merge")} gained ${showScore(total(winner))}, the most of any lane`,
    };
  if (isGated(state.settings)) return null;
  const [leader] = finalStandings(state);
  if (leader) return { name: leader.lane, why: `it ends with the best score, ${showScore(leader.score)}` };
  if (state.settings.flow !== "rounds") return { name: "lane-1", why: "its work is the workspace" };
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
  const spent = Object.keys(settings.budget).filter(
    (key) => ended?.reason === "budget" && ended.message.includes(`budget.${key}`),
  );
  const raise =
    spent.map((key) => ` -p budget.${key}=MORE`).join("") + (ended?.reason === "finished" ? " --rounds MORE" : "");
  const applies = moves.length > 0 || (settings.flow === "rounds" && winner);
  return [
    ...(applies ? [{ purpose: "Apply", command: `pfc apply --run ${id}` }] : []),
    ...(state.baseline.measurement
      ? [{ purpose: "Verify", command: `git clone ${shellQuote(folder.repo)} result && cd result && pfc verify` }]
      : []),
    { purpose: "Resume", command: `pfc ${lanes.size > 0 ? "run" : "serve"} --resume ${id}${raise}` },
  ];
}

export function reportOf(state: State, where: Whereabouts, folder: RunFolder): RunReport {
  const { lanes: _lanes, prs: _prs, ...status } = statusOf(state, where, []);
  const merges = mergesOf(state);
  const best_lane = bestLane(state, merges);
  const costs = [...state.spending.values()].map(({ payer, model, usd }) => ({ lane: payer, model, usd }));
  const standings = leaderboard(state);
  const { goal, best, baseline } = status;
  return {
    ...status,
    gain_text: goal && best !== null && baseline.score !== null ? showGain(goal, best, baseline.score) : null,
    merges,
    refused: state.decided
      .filter((pr) => pr.state === "refused")
      .map(({ id, lane, title, reason }) => ({ pr: id, lane, title, reason: reason ?? "" })),
    lanes: [...state.lanes.values()].map((lane) => ({
      name: lane.name,
      approach: lane.mission?.title ?? null,
      branch: branchOf(state, lane),
      turns: lane.turns,
      merges: merges.filter((merge) => merge.lane === lane.name).length,
      best: standings.find((one) => one.lane === lane.name)?.score ?? null,
      cost_usd: costs.filter((cost) => cost.lane === lane.name).reduce((sum, { usd }) => sum + usd, 0),
      held: lane.held ?? null,
      last_report: lane.report?.summary ?? null,
    })),
    best_lane,
    costs,
    branch: state.workspace.git && isGated(state.settings) && state.baseline.measurement ? runBranch(state) : null,
    commands: commandsOf(state, folder, best_lane?.name),
  };
}
