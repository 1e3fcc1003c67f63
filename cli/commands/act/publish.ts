import { addressOf, forgeAt, tokenAdvice } from "../../../forge/bridge/address.ts";
import { Upstream } from "../../../forge/bridge/upstream.ts";
import { inScratch } from "../../../platform/files.ts";
import { hasChange, withChange } from "../../../platform/git/changes.ts";
import { Git } from "../../../platform/git/git.ts";
import { changesBetween } from "../../../platform/git/trees.ts";
import { judgingOf } from "../../../run/judging/noise.ts";
import { workspaceCommit } from "../../../run/lookups.ts";
import type { State } from "../../../run/state.ts";
import { changeOf } from "../../../run/steps.ts";
import { findRun, pfcHome, type RunFolder } from "../../../run/store/folder.ts";
import { resultOf } from "../../../run/views/figures/overall-gain.ts";
import { runBranch } from "../../../run/views/report/report.ts";
import { showGain, showScore } from "../../../score/gain.ts";
import { messageOf, Refusal } from "../../../text/errors.ts";
import { inert } from "../../../text/forge-text.ts";
import { oneLine } from "../../../text/words.ts";
import { revertedSteps } from "../../../workspace/carry-over.ts";
import { forUser } from "../../../workspace/history.ts";
import { type ChosenMerge, PickConflict, stackPicks, usersIdentity } from "../../../workspace/pick.ts";
import { plainBaseline } from "../../../workspace/prepared.ts";
import {
  joinObjects,
  lastPublished,
  openRemote,
  pushBranch,
  type Remote,
  tipThere,
} from "../../../workspace/remote.ts";
import { isAboutTheRun } from "../../../workspace/uncommitted.ts";
import { printData, say } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { describePull, type Published, withoutLocalPaths } from "../../show/pull-description.ts";
import { readRun } from "../look/report.ts";
import {
  differingMain,
  type FlaggedOption,
  flaggedAmong,
  flaggedEarlier,
  lackedBy,
  requireConsent,
} from "./flagged.ts";
import { chosenMoves, measureCommit, picksOf } from "./picks.ts";

async function plainStep(git: Git, state: State, commit: string): Promise<ChosenMerge["change"]> {
  const to = await forUser(git, state, commit);
  return { from: `${to}^`, to };
}

/** The owner's reverts of changes that `commit` has, as when a team merged them before the owner saw the fault. */
async function revertsFor(git: Git, state: State, commit: string): Promise<ChosenMerge[]> {
  const reverts: ChosenMerge[] = [];
  // An earlier change may show only once a later one on the same lines is taken out.
  let tree = commit;
  for (const { move, reason } of revertedSteps(state)) {
    const { from, to } = await changeOf(git, move);
    if (!(await hasChange(git, { from, to }, tree)) || (await hasChange(git, { from, to }, state.main.tree))) continue;
    ({ tree } = await withChange(git, tree, { from: to, to: from }));
    const subject = `Revert "${oneLine(move.title)}"`;
    reverts.push({ name: subject, change: { from: to, to: from }, message: inert(`${subject}\n\n${reason}\n`) });
  }
  return reverts;
}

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
  // An adoption may have changed the preparer's files, which are not published.
  const own: ChosenMerge[] = [];
  for (const pick of end === main.tree ? standing : await every()) {
    const isAdoption = state.adoptions.some(({ commit }) => commit === pick.change.to);
    own.push(isAdoption ? { ...pick, change: await plainStep(git, state, pick.change.to) } : pick);
  }
  const inherited = {
    name: `run ${after?.run}`,
    change: { from: workspaceCommit(state), to: plainBaseline(state) },
    message: `Take the result of pfc run ${after?.run}\n`,
  };
  return [...(after ? [inherited] : []), ...own];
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
  const { score, before: paired } = await measureCommit(state, scratch, commit, undefined, tip);
  const before = paired ?? (await measureCommit(state, scratch, tip)).score;
  const caveat = judgingOf(state).needsPartner
    ? " The score is noisy, and each figure is the median of only a few runs."
    : "";
  return {
    gain: showGain(state.policy?.goal ?? "max", score, before),
    evidence: `These commits were measured together: ${showScore(before)} without them, and ${showScore(score)} with them.${caveat}`,
  };
}

/** What the run measured, and how far that holds for `commit`. */
async function evidenceOfRun(git: Git, state: State, { base }: Remote, commit: string): Promise<string> {
  const { before = null, score = null } = resultOf(state, state.main.score) ?? {};
  const scores = before === null ? "" : `It went from ${showScore(before)} to ${showScore(score)}. `;
  const differing = (await changesBetween(git, commit, await forUser(git, state, state.main.commit))).filter(
    ({ path }) => !isAboutTheRun(state.workspace, path),
  );
  return differing.length === 0
    ? `${scores}This branch has exactly the code that was measured.`
    : `${scores}That was measured on the files that the run started from, of which ${differing.length} ${differing.length === 1 ? "differs" : "differ"} from today's ${base}.`;
}

/** The forge behind the remote, or else what the user must set for pfc to reach it. */
async function forgeOf({ url }: Remote, folder: RunFolder): Promise<{ upstream?: Upstream; advice?: string }> {
  const address = await addressOf(url);
  const forge = address && forgeAt(address, process.env);
  if (!forge) return { advice: address && tokenAdvice(address) };
  const never = new AbortController().signal;
  return { upstream: new Upstream(forge.settings, new Git(folder.repo), false, never, () => forge.token) };
}

/** Whether a commit that was published has a reverted change. If Git has since dropped the commit, it may have. */
async function hasReverted(git: Git, state: State, commit: string): Promise<boolean> {
  const isKnown = await git.resolve(`${commit}^{commit}`);
  return (isKnown ? await revertsFor(git, state, commit) : revertedSteps(state)).length > 0;
}

/** Takes back a branch of which nothing is left to publish, because the owner has reverted it. */
async function withdraw(
  scratch: string,
  folder: RunFolder,
  state: State,
  remote: Remote,
  options: RunOption,
): Promise<void> {
  const [branch, git] = [runBranch(state), new Git(scratch)];
  const earlier = await lastPublished(folder.repo, remote);
  const stands = earlier !== undefined && (await hasReverted(git, state, earlier));
  if (!stands || !(await tipThere(state.workspace, remote, branch)))
    throw new Refusal(`There is nothing to publish that ${remote.name}/${remote.base} lacks.`);
  await pushBranch(scratch, folder.repo, state.workspace, remote, branch, remote.tip);
  const { upstream } = await forgeOf(remote, folder);
  const body = "Withdrawn: these changes were reverted after they were published.";
  const url = await upstream?.closePull(branch, body).catch((error: unknown) => {
    throw new Refusal(`${branch} is emptied, but its pull request could not be closed: ${messageOf(error)}`);
  });
  printData(
    options,
    { branch, withdrawn: true, url: url ?? null },
    () =>
      `You have reverted all that ${branch} added, so on ${remote.name} it now equals ${remote.base}. ${url ? `Closed ${url}` : "If its pull request is still open, close it."}`,
  );
}

export async function publish(options: RunOption & FlaggedOption & { only?: string[]; remote: string }): Promise<void> {
  const folder = findRun(options.run);
  const { state, data: report } = await readRun(folder);
  const { workspace } = state;
  if (!state.flow.gated)
    throw new Refusal(
      `The ${report.flow} flow has no merges to publish. Take its result with pfc apply, and commit that.`,
    );
  const only = options.only && chosenMoves(state, options.only);
  const [remote, branch] = [await openRemote(workspace, options.remote), runBranch(state)];
  const published = await inScratch(async (scratch): Promise<Published | undefined> => {
    await joinObjects(scratch, folder.repo, workspace);
    const git = new Git(scratch, { env: await usersIdentity(workspace.root) });
    const reverts = only ? [] : await revertsFor(git, state, remote.tip);
    const picks = [...reverts, ...(await (only ? picksOf(git, state, only) : wholeResult(git, state)))].map((pick) => ({
      ...pick,
      message: withoutLocalPaths(pick.message, state),
    }));
    const { commit, used } = await stackPicks(git, remote.tip, picks).catch((error: unknown) => {
      if (!(error instanceof PickConflict)) throw error;
      throw new Refusal(
        `Nothing was pushed: on ${remote.name}/${remote.base}, ${error.message}. It may need a merge that you left out, or work of yours that is not pushed yet.`,
      );
    });
    if ((await git.treeOf(commit)) === (await git.treeOf(remote.tip))) {
      if (only) throw new Refusal(`${remote.name}/${remote.base} has those merges already.`);
      await withdraw(scratch, folder, state, remote, options);
      return undefined;
    }

    const isUsed = (step: { commit: string }): boolean => used.some(({ change }) => change.to === step.commit);
    const inherited = { from: workspaceCommit(state), to: plainBaseline(state) };
    const flagged = [
      ...(only ? [] : await lackedBy(git, remote.tip, inherited, await flaggedEarlier(state))),
      ...flaggedAmong(state, (move) => isUsed(move) && (only !== undefined || !state.removed.has(move.commit))),
      ...(only ? [] : differingMain(state)),
    ];
    await requireConsent(flagged, options, "published");
    const gain = only
      ? await measuredGain(state, scratch, remote, commit)
      : {
          gain: report.gain_text ?? "unchanged",
          brief: report.result?.brief,
          evidence: await evidenceOfRun(git, state, remote, commit),
        };
    await pushBranch(scratch, folder.repo, workspace, remote, branch, commit);
    return { ...gain, whole: !only, merges: report.merges.filter(isUsed), reverts: reverts.map(({ name }) => name) };
  }, pfcHome());
  if (!published) return;

  const words = describePull(state, report, published);
  const { upstream, advice } = await forgeOf(remote, folder);
  const url = await upstream?.keepPull({ head: branch, base: remote.base, ...words }).catch((error: unknown) => {
    throw new Refusal(`${branch} is pushed, but its pull request could not be opened: ${messageOf(error)}`);
  });
  say(`Pushed ${branch} to ${remote.name}.${advice ? ` For pfc to open its pull request too, ${advice}.` : ""}`);
  printData(options, { branch, ...words, url: url ?? null }, ({ title, body }) => url ?? `${title}\n\n${body}`);
}
