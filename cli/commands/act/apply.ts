import { Git } from "../../../platform/git/git.ts";
import { findLane } from "../../../run/lookups.ts";
import type { State } from "../../../run/state.ts";
import { findRun, type RunFolder } from "../../../run/store/folder.ts";
import { liveStatusOf } from "../../../run/views/live-status.ts";
import { reportOf, runBranch } from "../../../run/views/report.ts";
import { Refusal } from "../../../text/errors.ts";
import { count, listSome, shellQuote } from "../../../text/words.ts";
import { applyResult } from "../../../workspace/apply.ts";
import { printData } from "../../output.ts";
import { type RunOption, readState } from "../../reach.ts";

const APPLIED = "refs/pfc/applied";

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

export async function apply(options: RunOption & { lane?: string }): Promise<void> {
  const folder = findRun(options.run);
  const state = await readState(folder);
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
  const earlier = await git.resolve(APPLIED);
  // The user may have kept an earlier apply, or undone it.
  const applied = await (earlier && earlier !== result.commit
    ? since(earlier).catch(() => since(state.baseline.commit))
    : since(state.baseline.commit)
  ).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    const next =
      state.workspace.git && result.branch
        ? `Commit your changes and run: git merge ${result.branch}`
        : `Move your versions aside, or compare them with: git clone ${shellQuote(folder.repo)}`;
    throw new Refusal(`${error.message} ${next}`);
  });
  await git.run(["update-ref", APPLIED, result.commit]);
  printData(options, { ...applied, commit: result.commit }, ({ how, files }) => {
    if (how === "nothing") return "There is nothing to apply: the workspace has the result already.";
    return `${how === "fast-forward" ? "Your branch now has the result" : "The result is in your files, not committed"}. ${count(files.length, "file")} changed: ${listSome(files)}`;
  });
}
