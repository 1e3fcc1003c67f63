import { existsSync } from "node:fs";
import { join } from "node:path";
import { inScratch } from "../../../platform/files.ts";
import { Git } from "../../../platform/git/git.ts";
import { listTree } from "../../../platform/git/trees.ts";
import type { Workspace } from "../../../run/events.ts";
import { findLane, workspaceCommit } from "../../../run/lookups.ts";
import type { Move, State } from "../../../run/state.ts";
import { findRun, pfcHome, type RunFolder } from "../../../run/store/folder.ts";
import { reportOf, runBranch } from "../../../run/views/report/report.ts";
import { liveStatusOf } from "../../../run/views/status/live-status.ts";
import { outsideTrees } from "../../../settings/settings.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { count, listSome, shellQuote } from "../../../text/words.ts";
import { type Applied, applyResult, Clash, ignoredInTheWay } from "../../../workspace/apply.ts";
import { applyOverReverted } from "../../../workspace/apply-revert.ts";
import { APPLIED_REF } from "../../../workspace/carry-over.ts";
import { forUser } from "../../../workspace/history.ts";
import { inspectWorkspace, userGit } from "../../../workspace/inspect.ts";
import { snapshotBeside } from "../../../workspace/pick.ts";
import { plainBaseline } from "../../../workspace/prepared.ts";
import { printData } from "../../output.ts";
import { type RunOption, readState } from "../../reach.ts";
import {
  differingMain,
  type Flagged,
  type FlaggedOption,
  flaggedAmong,
  flaggedEarlier,
  lackedBy,
  requireConsent,
} from "./flagged.ts";

/** The commit to apply, and its branch in the user's repository. Undefined when the workspace is the result. */
function resultOf(
  state: State,
  folder: RunFolder,
  chosen: string | undefined,
): { commit: string; branch?: string } | undefined {
  const branches = state.flow.result === "branches";
  if (!chosen && !branches)
    return state.flow.gated ? { commit: state.main.commit, branch: runBranch(state) } : undefined;
  const name = chosen ?? reportOf(state, liveStatusOf(folder, state), folder).best_lane?.name;
  if (!name) throw new Refusal("No lane is the clear winner. Choose one, as in: pfc apply --lane lane-1");
  const lane = findLane(state, name);
  if (!lane.saved) throw new Refusal(`${lane.name} has not finished a turn, so it has nothing to apply.`);
  return { commit: lane.saved.commit, branch: branches ? runBranch(state, lane.name) : undefined };
}

/** The current directory, if it is where the run's workspace has moved to. */
async function movedWorkspace(state: State, folder: RunFolder): Promise<Workspace> {
  const { workspace, id } = state;
  const here = await inspectWorkspace(process.cwd());
  const files = (await listTree(new Git(folder.repo), plainBaseline(state))).slice(0, 100);
  if (2 * files.filter(({ path }) => existsSync(join(here.root, path))).length > files.length)
    return { ...here, submodules: workspace.submodules };
  throw new Refusal(`The workspace ${workspace.dir} is gone. If it has moved, run this there: pfc apply --run ${id}`);
}

/** The commit of the run that the user's branch has merged, if it has merged one. */
async function mergedByUser(git: Git, state: State, branch: string | undefined): Promise<string | undefined> {
  const { workspace } = state;
  const merged = workspace.git && branch && (await userGit(workspace.root).ask(["merge-base", "HEAD", branch]));
  return merged && (await git.isAncestor(workspaceCommit(state), merged)) ? merged : undefined;
}

/** The flagged merges that applying `commit` would bring. `plain` is that commit as the user gets it. */
async function flaggedIn(folder: RunFolder, state: State, commit: string, plain: string): Promise<Flagged[]> {
  const steps = new Set(await new Git(folder.repo).list(["rev-list", commit, `^${state.baseline.commit}`]));
  const isTaken = (move: Move): boolean =>
    steps.has(move.commit) && (commit !== state.main.commit || !state.removed.has(move.commit));
  const flagged = [
    ...(await flaggedEarlier(state)),
    ...flaggedAmong(state, isTaken),
    ...differingMain(state).filter(({ move }) => isTaken(move)),
  ];
  if (flagged.length === 0) return [];
  return inScratch(async (scratch) => {
    const now = await snapshotBeside(scratch, folder.repo, state.workspace, outsideTrees(state.settings));
    return lackedBy(new Git(scratch), now.tree, { from: workspaceCommit(state), to: plain }, flagged);
  }, pfcHome());
}

async function withAdvice(
  { paths, message }: Clash,
  folder: RunFolder,
  state: State,
  branch: string | undefined,
): Promise<Refusal> {
  const ignored = await ignoredInTheWay(state.workspace, paths);
  if (ignored.length > 0)
    return new Refusal(
      `Nothing was applied, because the result would overwrite files of yours that Git ignores: ${listSome(ignored)}. Move them aside, and apply again.`,
    );
  // Merges that were taken with --only are other commits than main's, so Git would merge them a second time.
  const rest = await (await import("./apply-only.ts")).leftByOnly(state);
  if (rest.length > 0)
    return new Refusal(`${message} Commit your changes, and take the rest with: pfc apply --only ${rest.join(",")}`);
  return new Refusal(
    state.workspace.git && branch
      ? `${message} Commit your changes and run: git merge ${branch}`
      : `${message} Move your versions aside, or compare them with: git clone ${shellQuote(folder.repo)}`,
  );
}

export async function apply(
  options: RunOption & FlaggedOption & { lane?: string; only?: string[]; squash?: boolean },
): Promise<void> {
  if (options.only ? options.lane : options.squash)
    throw new UsageError("--squash goes with --only, and --lane with neither.");
  const folder = findRun(options.run);
  const state = await readState(folder);
  if (!existsSync(state.workspace.dir)) state.workspace = await movedWorkspace(state, folder);
  if (options.only) return (await import("./apply-only.ts")).applyOnly(folder, state, options.only, options);
  const result = resultOf(state, folder, options.lane);
  if (!result)
    return printData(
      options,
      { how: "nothing", files: [] },
      () => "Lane 1 works in the workspace, so the result is here already.",
    );
  const git = new Git(folder.repo);
  const commit = await forUser(git, state, result.commit);
  await requireConsent(await flaggedIn(folder, state, result.commit, commit), options, "applied");
  const starts = {
    taken: [await git.resolve(APPLIED_REF), await mergedByUser(git, state, result.branch)].flatMap((one) => one ?? []),
    // After an earlier run, the baseline has that run's result.
    offered: [plainBaseline(state)],
  };
  const write = async (): Promise<Applied> =>
    (options.lane ? undefined : await applyOverReverted(folder.repo, state, commit)) ??
    applyResult(folder.repo, state.workspace, workspaceCommit(state), commit, starts);
  const applied = await write().catch(async (error: unknown) => {
    throw error instanceof Clash ? await withAdvice(error, folder, state, result.branch) : error;
  });
  await git.run(["update-ref", APPLIED_REF, commit]);
  printData(options, { ...applied, commit }, ({ how, files }) => {
    if (how === "nothing") return "There is nothing to apply: the workspace has the result already.";
    return `${how === "fast-forward" ? "Your branch now has the result" : "The result is in your files, not committed"}. ${count(files.length, "file")} changed: ${listSome(files)}`;
  });
}
