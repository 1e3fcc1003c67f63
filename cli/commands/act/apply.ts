import { existsSync } from "node:fs";
import { join } from "node:path";
import { Git } from "../../../platform/git/git.ts";
import { listTree } from "../../../platform/git/trees.ts";
import type { Workspace } from "../../../run/events.ts";
import { findLane, workspaceCommit } from "../../../run/lookups.ts";
import type { State } from "../../../run/state.ts";
import { findRun, type RunFolder } from "../../../run/store/folder.ts";
import { liveStatusOf } from "../../../run/views/live-status.ts";
import { reportOf, runBranch } from "../../../run/views/report.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { count, listSome, shellQuote } from "../../../text/words.ts";
import { applyResult } from "../../../workspace/apply.ts";
import { applyOverReverted } from "../../../workspace/apply-revert.ts";
import { APPLIED_REF } from "../../../workspace/carry-over.ts";
import { inspectWorkspace } from "../../../workspace/inspect.ts";
import { printData } from "../../output.ts";
import { type RunOption, readState } from "../../reach.ts";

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
async function movedWorkspace({ workspace, baseline, id }: State, folder: RunFolder): Promise<Workspace> {
  const here = await inspectWorkspace(process.cwd());
  const files = (await listTree(new Git(folder.repo), baseline.tree)).slice(0, 100);
  if (2 * files.filter(({ path }) => existsSync(join(here.root, path))).length > files.length)
    return { ...here, submodules: workspace.submodules };
  throw new Refusal(`The workspace ${workspace.dir} is gone. If it has moved, run this there: pfc apply --run ${id}`);
}

export async function apply(options: RunOption & { lane?: string; only?: string[]; squash?: boolean }): Promise<void> {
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
  const since = async (from: string): ReturnType<typeof applyResult> =>
    applyResult(folder.repo, state.workspace, from, result.commit);
  const earlier = await git.resolve(APPLIED_REF);
  // The user's files may be at the baseline, at an earlier `pfc apply` of this run, or at the result of the run before.
  const starts = new Set([
    earlier && earlier !== result.commit ? earlier : workspaceCommit(state),
    workspaceCommit(state),
    state.baseline.commit,
  ]);
  const [first = "", ...others] = starts;
  const unreverted = options.lane ? undefined : await applyOverReverted(folder.repo, state);
  const applied =
    unreverted ??
    (await others
      .reduce((tried, from) => tried.catch(() => since(from)), since(first))
      .catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        const next =
          state.workspace.git && result.branch
            ? `Commit your changes and run: git merge ${result.branch}`
            : `Move your versions aside, or compare them with: git clone ${shellQuote(folder.repo)}`;
        throw new Refusal(`${error.message} ${next}`);
      }));
  await git.run(["update-ref", APPLIED_REF, result.commit]);
  printData(options, { ...applied, commit: result.commit }, ({ how, files }) => {
    if (how === "nothing") return "There is nothing to apply: the workspace has the result already.";
    return `${how === "fast-forward" ? "Your branch now has the result" : "The result is in your files, not committed"}. ${count(files.length, "file")} changed: ${listSome(files)}`;
  });
}
