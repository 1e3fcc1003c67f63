import { forgeAt } from "../../../forge/bridge/address.ts";
import { Upstream } from "../../../forge/bridge/upstream.ts";
import { inScratch } from "../../../platform/files.ts";
import { Git } from "../../../platform/git/git.ts";
import { workspaceCommit } from "../../../run/lookups.ts";
import type { Move, State } from "../../../run/state.ts";
import { findRun, pfcHome } from "../../../run/store/folder.ts";
import { runBranch } from "../../../run/views/report.ts";
import { showGain, showScore } from "../../../score/gain.ts";
import { messageOf, Refusal } from "../../../text/errors.ts";
import { type ChosenMerge, PickConflict, stackPicks, usersIdentity } from "../../../workspace/pick.ts";
import { joinObjects, openRemote, pushBranch, type Remote } from "../../../workspace/remote.ts";
import { printData, say } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { describePull, type Published, withoutLocalPaths } from "../../show/pull-description.ts";
import { readRun } from "../look/report.ts";
import { chosenMoves, measureCommit, picksOf } from "./picks.ts";

/**
 * The merges that make up the whole result. Reverted and displaced ones are left out, if the rest still add up to main.
 */
async function wholeResult(git: Git, state: State): Promise<ChosenMerge[]> {
  const { baseline, main, moves, removed, after } = state;
  const standing = await picksOf(
    git,
    state,
    moves.filter(({ commit, owner }) => !removed.has(commit) && !owner?.reverts),
  );
  const end = await stackPicks(git, baseline.commit, standing).then(
    ({ commit }) => git.treeOf(commit),
    () => undefined,
  );
  const every = async (): Promise<ChosenMerge[]> =>
    (await picksOf(git, state, moves)).map((pick) => ({
      ...pick,
      change: { from: `${pick.change.to}^`, to: pick.change.to },
    }));
  const inherited = {
    name: `run ${after?.run}`,
    change: { from: workspaceCommit(state), to: baseline.commit },
    message: `Take the result of pfc run ${after?.run}\n`,
  };
  return [...(after ? [inherited] : []), ...(end === main.tree ? standing : await every())];
}

/**
 * A choice of merges has never been measured without the others, so it is measured now, against the branch that it will
 * join.
 */
async function measuredGain(
  state: State,
  scratch: string,
  { tip, base }: Remote,
  commit: string,
): Promise<Pick<Published, "gain" | "evidence">> {
  say(`Measuring ${base}, and the chosen merges on top of it.`);
  const before = await measureCommit(state, scratch, tip);
  const { score } = await measureCommit(state, scratch, commit);
  const caveat =
    state.noise === "noisy" ? " The score is noisy, and each figure is the median of only a few runs." : "";
  return {
    gain: showGain(state.policy?.goal ?? "max", score, before.score),
    evidence: `These commits were measured together: ${showScore(before.score)} without them, and ${showScore(score)} with them.${caveat}`,
  };
}

export async function publish(options: RunOption & { only?: string[]; remote: string }): Promise<void> {
  const folder = findRun(options.run);
  const { state, data: report } = await readRun(folder);
  const { workspace } = state;
  if (!state.flow.gated)
    throw new Refusal(
      `The ${report.flow} flow has no merges to publish. Take its result with pfc apply, and commit that.`,
    );
  const only: Move[] | undefined = options.only && chosenMoves(state, options.only);
  const [remote, branch] = [await openRemote(workspace, options.remote), runBranch(state)];
  const published = await inScratch(async (scratch): Promise<Published> => {
    await joinObjects(scratch, folder.repo, workspace);
    const git = new Git(scratch, { env: await usersIdentity(workspace.root) });
    const picks = (await (only ? picksOf(git, state, only) : wholeResult(git, state))).map((pick) => ({
      ...pick,
      message: withoutLocalPaths(pick.message, state),
    }));
    const { commit, used } = await stackPicks(git, remote.tip, picks).catch((error: unknown) => {
      if (!(error instanceof PickConflict)) throw error;
      throw new Refusal(
        `Nothing was pushed: on ${remote.name}/${remote.base}, ${error.message}. It may need a merge that you left out, or work of yours that is not pushed yet.`,
      );
    });
    if (used.length === 0) throw new Refusal(`There is nothing to publish that ${remote.name}/${remote.base} lacks.`);
    const evidence =
      (await git.treeOf(commit)) === state.main.tree
        ? "This branch has exactly the files that were measured."
        : `That was measured on the files that the run started from, which differ from today's ${remote.base}.`;
    const gain = only
      ? await measuredGain(state, scratch, remote, commit)
      : { gain: report.gain_text ?? "unchanged", evidence };
    await pushBranch(scratch, folder.repo, workspace, remote, branch, commit);
    return {
      ...gain,
      whole: !only,
      merges: report.merges.filter((merge) => used.some(({ change }) => change.to === merge.commit)),
    };
  }, pfcHome());

  const words = describePull(state, report, published);
  const forge = forgeAt(remote.url, process.env);
  const upstream =
    forge && new Upstream(forge.settings, new Git(folder.repo), false, new AbortController().signal, () => forge.token);
  const url = await upstream?.keepPull({ head: branch, base: remote.base, ...words }).catch((error: unknown) => {
    throw new Refusal(`${branch} is pushed, but its pull request could not be opened: ${messageOf(error)}`);
  });
  say(
    `Pushed ${branch} to ${remote.name}.${url ? "" : " For pfc to open its pull request too, set GH_TOKEN, GH_ENTERPRISE_TOKEN or GITEA_TOKEN."}`,
  );
  printData(options, { branch, ...words, url: url ?? null }, ({ title, body }) => url ?? `${title}\n\n${body}`);
}
