import type { Git } from "../platform/git/git.ts";
import { type Change, changesBetween, withEntries } from "../platform/git/trees.ts";
import type { State } from "../run/state.ts";

// The files that a preparer put in the baseline belong to the run. They are taken out of whatever goes to the user,
// and added to any tree of the user's that the run's evaluator must measure.

/** The baseline without the preparer's files. Undefined if neither this run nor an earlier one has prepared any. */
export function unprepared({ after, prepared }: State): string | undefined {
  return after?.unprepared ?? prepared?.from;
}

/** The baseline as the user gets it. */
export function plainBaseline(state: State): string {
  return unprepared(state) ?? state.baseline.commit;
}

export async function preparedFiles(git: Git, state: State): Promise<Change[]> {
  const from = unprepared(state);
  return from ? changesBetween(git, from, state.baseline.commit) : [];
}

/** The tree of a user's commit, with main's version of each prepared file that the user has not written themselves. */
export async function withPrepared(git: Git, state: State, commit: string): Promise<string> {
  const files = await preparedFiles(git, state);
  if (files.length === 0) return git.treeOf(commit);
  const untouched = new Map(files.map(({ path, oldId }) => [path, oldId]));
  const lacking = (await changesBetween(git, commit, state.main.commit)).filter(
    ({ path, oldId }) => untouched.get(path) === oldId,
  );
  return withEntries(git, commit, lacking);
}
