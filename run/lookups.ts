import { sealsEvaluator } from "../receipts/policy.ts";
import type { Settings } from "../settings/settings.ts";
import { NotFound, Refusal } from "../text/errors.ts";
import { listSome, oneLine, short } from "../text/words.ts";
import { LeftOut, type Metering } from "./events.ts";
import { OWNER } from "./fold/shared.ts";
import { isCurrent } from "./judging/context.ts";
import type { PurposeTraits } from "./purposes.ts";
import { feeds } from "./purposes.ts";
import type { Integration, Lane, Measurement, Move, Note, PullRequest, State } from "./state.ts";
import type { Mission } from "./team/replies.ts";

export function verdictKey(tree: string, mainTree: string | undefined): string {
  return `${tree}:${mainTree ?? ""}`;
}

/** A tree's successful measurement in the current context. A tree that has only failed may be measured again. */
export function scoreKnown(state: State, tree: string): Measurement | undefined {
  const known = state.trees.get(tree);
  return known && !known.failure && isCurrent(state, known) ? known : undefined;
}

/** The measurement of a pull request's own tree or, where that was not fit to measure, of its merge with main. */
export function measurementOf(state: State, { tree }: PullRequest): Measurement | undefined {
  return state.trees.get(tree) ?? state.tried.get(tree)?.measurement;
}

/** The measurement that put main where it is, or where it was just `before` an event. */
export function measurementOfMain(state: State, before = Number.POSITIVE_INFINITY): Measurement | undefined {
  return (
    state.receipts.get(state.moves.findLast(({ seq }) => seq < before)?.receipt ?? "") ?? state.baseline.measurement
  );
}

/** The end of what a run printed, as lanes may see it. Null beside hidden data. */
export function outputOf({ policy }: State, measurement: Measurement | undefined): string | null {
  const own = measurement?.kind === "custom" && !measurement.verdict;
  return policy && sealsEvaluator(policy) && !own ? null : (measurement?.for_owner?.output ?? null);
}

/** The score that today's compare with: the baseline's, or main's just after the owner last changed the evaluator. */
export function startingScore({ rescored, baseline }: State): number | null {
  return rescored?.score ?? baseline.measurement?.score ?? null;
}

export function showMove({ pr, commit, title }: Pick<Move, "pr" | "commit" | "title">): string {
  return `${pr ? `#${pr}` : short(commit)} "${oneLine(title, 80)}"`;
}

/** Enough of a step of main to name it and to find its change. It may be an earlier run's. */
export type PastStep = Pick<Move, "pr" | "commit" | "title" | "how" | "displaced">;

/** The steps of main that the owner has reverted, oldest first. */
export function revertedMoves({ moves, removed, adoptions, after }: State): { move: PastStep; reason: string }[] {
  return [...(after?.reverts ?? []), ...(adoptions.length > 0 ? moves : [])].flatMap((move) => {
    const removal = removed.get(move.commit);
    // What pfc itself took out may come back once it is mended. The seed that showed its fault keeps it out until then.
    return removal?.how === "reverted" && !removal.by_pfc ? [{ move, reason: removal.reason }] : [];
  });
}

/** Whether an evaluation whose result has this use is waiting or running. */
export function isPending({ evaluations }: State, use: PurposeTraits["feeds"]): boolean {
  return [...evaluations.values()].some((one) => feeds(one, use));
}

export function slotTimeOffered({ usage, slots }: State, now: number): number {
  return usage.offered + slots * (now - usage.countedTo);
}

/** The lane that writes in the user's workspace, if the flow has one. */
export function workspaceLane({ lanes, flow }: State): Lane | undefined {
  return lanes.get(flow.workspaceLane ?? "");
}

export function hasTurnsLeft({ settings }: State, lane: Lane): boolean {
  return lane.turns < (settings.budget.turns ?? Number.POSITIVE_INFINITY);
}

/** Whether a lane has reported `done`, and nothing has come since that it must act on. */
export function isResting({ flow, notes }: State, lane: Lane): boolean {
  const isNews = ({ seq, from, to, deliverable }: Note): boolean =>
    seq > lane.seen &&
    (to ? to === lane.name : from === OWNER || (deliverable !== undefined && lane.name === flow.workspaceLane));
  return flow.rests === true && lane.status === "done" && !lane.session && !notes.some(isNews);
}

/** The commit that has the workspace's own files as the run found them. */
export function workspaceCommit({ after, prepared, baseline }: State): string {
  return after?.workspace ?? prepared?.from ?? baseline.commit;
}

export function activeIntegration(state: State): Integration | undefined {
  return state.integrations.find((item) => item.state === "active");
}

/** The mission that a lane works on now. Lane 1 sets its own aside while it integrates. */
export function missionOf(state: State, lane: Lane): Mission | undefined {
  return (lane.name === state.flow.workspaceLane && activeIntegration(state)?.mission) || lane.mission;
}

export function scoreOf(state: State, pr: PullRequest): number | null {
  return pr.score ?? measurementOf(state, pr)?.score ?? null;
}

export function findPull({ prs }: State, id: string): PullRequest {
  const pr = prs[Number(id.replace(/^#/, "")) - 1];
  if (!pr) throw new NotFound(`There is no pull request ${oneLine(id, 40)}. See: pfc pr list`);
  return pr;
}

/** Takes `lane-2`, `lane_2` and `2` alike. */
export function findLane({ lanes }: State, name: string): Lane {
  const lane = lanes.get(
    name
      .trim()
      .toLowerCase()
      .replace(/^(lane[-_ ]?)?/, "lane-"),
  );
  if (!lane)
    throw new NotFound(
      `There is no lane ${oneLine(name, 40)}. ${lanes.size > 0 ? `The lanes are lane-1 to lane-${lanes.size}.` : "This run has none."}`,
    );
  return lane;
}

export function changesEvaluator({ how, owner, evaluator_files }: Move): boolean {
  // Format 1 did not record this, and there the evaluator's own files are the only sign.
  return how === "adoption" && (owner?.rescores ?? evaluator_files.length > 0);
}

/** The step of main that a pull request's number names, or for a direct push, the start of its commit. */
export function findMerge(state: State, name: string, verb: "revert" | "apply"): Move {
  const byCommit =
    /^[0-9a-f]{7,40}$/i.test(name) && state.moves.find(({ commit }) => commit.startsWith(name.toLowerCase()));
  const pr = byCommit ? undefined : findPull(state, name);
  const move = byCommit || state.moves.find((one) => one.pr === pr?.id);
  if (!move)
    throw new Refusal(`Pull request #${pr?.id} is ${pr?.state}, so main has nothing of it to ${verb}. See: pfc report`);
  if (move.how === "adoption")
    throw new Refusal(
      `${short(move.commit)} is your own adoption or revert. To change it, run pfc adopt on the files that you want.`,
    );
  if (state.removed.get(move.commit)?.how === "reverted") throw new Refusal(`${showMove(move)} is reverted already.`);
  return move;
}

export function lacksCost(metering: Metering | undefined): boolean {
  return metering === "partial" || metering === "none";
}

/** Says which files a save left out. Both the lane and the owner get this text. */
export function leftOutText(left: LeftOut[], { save_limit_mb }: Settings): string {
  const reasons = {
    size: `over save_limit_mb, ${save_limit_mb}`,
    history: "a nested repository's history",
    unreadable: "unreadable",
  };
  return LeftOut.shape.why.options
    .map((why) => ({ why, paths: left.filter((one) => one.why === why).map(({ path }) => path) }))
    .flatMap(({ why, paths }) => (paths.length > 0 ? [`${listSome(paths, 5)} (${reasons[why]})`] : []))
    .join("; ");
}

/** What a lane says that it is working on, or will take up next. */
export function ideaOf({ checkpoint, report }: Lane): string | undefined {
  const words = checkpoint ? checkpoint.next_step || checkpoint.summary : report?.next_step;
  return words ? oneLine(words, 120) : undefined;
}

/** The commit of an entry in this run's history: `pr-4`, `baseline`, `main`, or the start of a commit's id. */
export function commitNamed({ prs, ideas, moves, baseline, main }: State, name: string): string | undefined {
  const id = name.trim().toLowerCase();
  const pr = /^(?:#|pr[-\s#]*)?(\d{1,6})$/.exec(id)?.[1];
  if (pr) return prs[Number(pr) - 1]?.commit;
  if (id === "baseline") return baseline.commit;
  if (id === "main") return main.commit;
  const commits = [...ideas.keys(), ...[...prs, ...moves, baseline].map(({ commit }) => commit)];
  return id.length >= 7 ? commits.find((commit) => commit.startsWith(id)) : undefined;
}

/** Whether `pfc run` exits with 1. */
export function hasFailed({ ended }: State): boolean {
  return ended?.reason === "error" || ended?.reason === "held";
}
