import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { innerPaths } from "../../platform/files.ts";
import { Git, PLAIN_FETCH } from "../../platform/git/git.ts";
import { KEPT_REF, SUBMODULE_REFS } from "../../platform/git/ref-names.ts";
import { changesBetween, everTracked } from "../../platform/git/trees.ts";
import { copyDatabase } from "../../platform/sqlite.ts";
import { touchesEvaluator } from "../../receipts/path-rules.ts";
import { policyDigest } from "../../receipts/policy.ts";
import type { Revision } from "../../receipts/statement.ts";
import type { Inheritance, Workspace } from "../../run/events.ts";
import { IndexFile } from "../../run/history/index-file.ts";
import { catchUp } from "../../run/history/indexer.ts";
import { revertedMoves, workspaceCommit } from "../../run/lookups.ts";
import type { State } from "../../run/state.ts";
import type { RunFolder } from "../../run/store/folder.ts";
import { Journal } from "../../run/store/journal.ts";
import { lessonsOf } from "../../run/views/report/lessons.ts";
import { withSuite } from "../../score/reading/sample.ts";
import { policyOf, type Settings } from "../../settings/settings.ts";
import { Refusal, UsageError } from "../../text/errors.ts";
import { listSome, shellQuote } from "../../text/words.ts";
import { ignoredInTheWay } from "../../workspace/apply.ts";
import { APPLIED_REF, mergeWorkspace, revertedSpans } from "../../workspace/carry-over.ts";
import { forUser } from "../../workspace/history.ts";
import { copyLfsObjects } from "../../workspace/import.ts";
import { plainBaseline, withPrepared } from "../../workspace/prepared.ts";
import { commitsInUse, keepCommits } from "./free-space.ts";

// `--after`: what a new run takes from an earlier one. The earlier one is only read.

export interface EarlierRun {
  folder: RunFolder;
  state: State;
}

async function copyCommits(git: Git, { folder, state }: EarlierRun, more: string[]): Promise<void> {
  const named = [state.main.commit, workspaceCommit(state), KEPT_REF, ...more, ...commitsInUse(state)];
  const commits = await new Git(folder.repo).list(
    ["rev-list", "--no-walk", "--ignore-missing", "--stdin"],
    `${named.join("\n")}\n`,
  );
  await copyFrom(git, folder.repo, commits);
}

/** Copies commits from another run's repository, with the submodules and large files that they need. */
export async function copyFrom(git: Git, repo: string, commits: string[]): Promise<void> {
  await git.run(
    [...PLAIN_FETCH, "--update-shallow", "--stdin", repo],
    `${[...commits, `+${SUBMODULE_REFS}*:${SUBMODULE_REFS}*`].join("\n")}\n`,
  );
  await keepCommits(git, commits);
  await copyLfsObjects(join(repo, "lfs", "objects"), join(git.dir, "lfs", "objects"));
}

async function requireNeverSeen(git: Git, { hidden }: Settings, { subdir }: Workspace, run: string): Promise<void> {
  for (const path of innerPaths(hidden)) {
    if (await everTracked(git, posix.join(subdir, path)))
      throw new UsageError(
        `hidden names ${path}, which a commit of run ${run} holds, so lanes could fetch it. Use new data at another path.`,
      );
  }
}

async function copyHistory(into: RunFolder, { folder, state }: EarlierRun, otherPolicy: boolean): Promise<void> {
  if (existsSync(folder.history)) copyDatabase(folder.history, into.history);
  const index = new IndexFile(into.history);
  await catchUp(index, { state, journal: new Journal(folder.journal), git: new Git(folder.repo) });
  index.handOver(state.id, otherPolicy);
}

/** The new run keeps the evaluator that a preparer wrote for the earlier one, in a commit of its own. */
async function stillPrepared(git: Git, earlier: State, merged: Revision): Promise<Revision> {
  const tree = await withPrepared(git, earlier, merged.commit);
  if (tree === merged.tree) return merged;
  const parents = [merged.commit, earlier.main.commit];
  return { tree, commit: await git.commitTree(tree, parents, `Keep the evaluator of run ${earlier.id}`) };
}

async function conflictOf(
  { state, folder }: EarlierRun,
  workspace: Workspace,
  main: string,
  files: string[],
): Promise<Refusal> {
  const changed = await changesBetween(new Git(folder.repo), workspaceCommit(state), main);
  const ignored = await ignoredInTheWay(
    workspace,
    changed.map(({ path }) => path),
  );
  const aside = ignored.length > 0 ? `move your ignored ${listSome(ignored)} aside, ` : "";
  const next = workspace.git
    ? `Commit your changes, ${aside}run git fetch ${shellQuote(folder.repo)} ${main} && git merge FETCH_HEAD, resolve that, and start again.`
    : `Move your versions aside, run pfc apply --run ${state.id}, make your changes again, and start again.`;
  return new Refusal(
    `Nothing was started: the workspace and main of run ${state.id} have both changed ${listSome(files)}. ${next}`,
  );
}

/** Fills the new run's repository and history. `imported` is the workspace, which that repository has already. */
export async function inherit(
  folder: RunFolder,
  earlier: EarlierRun,
  settings: Settings,
  workspace: Workspace,
  imported: Revision,
): Promise<{ baseline: Revision; after: Inheritance }> {
  const git = new Git(folder.repo);
  const { state } = earlier;
  const applied = await new Git(earlier.folder.repo).resolve(APPLIED_REF);
  const main = await forUser(new Git(earlier.folder.repo), state, state.main.commit);
  await copyCommits(git, earlier, [state.baseline.commit, main, ...(applied ? [applied] : [])]);
  await requireNeverSeen(git, settings, workspace, state.id);
  const found = state.flow.workspaceLane ? plainBaseline(state) : workspaceCommit(state);
  const reverted = await revertedSpans(git, state);
  const merged = await mergeWorkspace(git, { main, found, applied, reverted }, imported);
  if ("conflicts" in merged) throw await conflictOf(earlier, workspace, main, merged.conflicts);
  const baseline = await stillPrepared(git, state, merged);
  await keepCommits(git, [imported.commit]);

  // What pfc itself adds to a policy does not change what a score means.
  const { default_protect, same_timed } = state.policy ?? {};
  const asked = policyOf(settings, workspace.subdir, state.strict);
  const policy = asked && { ...asked, default_protect, same_timed };
  const changed = (await changesBetween(git, state.main.tree, baseline.tree)).map(({ path }) => path);
  const same =
    policy &&
    state.policy &&
    policyDigest(withSuite(policy, state.policy.suite)) === policyDigest(state.policy) &&
    !touchesEvaluator(policy, changed);
  const other_policy = state.policy !== undefined && !same;
  await copyHistory(folder, earlier, other_policy);
  // Reverts are inherited by commit, since a pull request's number would mean another one in the new run.
  const reverts = revertedMoves(state).map(({ move: { commit, title, how, displaced }, reason }) => ({
    commit,
    title,
    how,
    displaced,
    reason,
  }));
  return {
    baseline,
    after: {
      run: state.id,
      workspace: imported.commit,
      unprepared: baseline === merged ? undefined : merged.commit,
      other_policy,
      rules: state.rules,
      reverts,
      ...lessonsOf(state),
    },
  };
}
