import type { Span } from "../platform/git/changes.ts";
import { hasChange, withChange } from "../platform/git/changes.ts";
import type { Git } from "../platform/git/git.ts";
import type { Revision } from "../receipts/statement.ts";
import type { PastStep } from "../run/lookups.ts";
import type { State } from "../run/state.ts";
import { changeOf } from "../run/steps.ts";

// The baseline of a run that starts after another: that run's main, and what the workspace has gained since.

/** The ref in a run's repository that says what `pfc apply` last brought into the workspace. */
export const APPLIED_REF = "refs/pfc/applied";

/** The steps that a revert took out of main, latest first, whether the owner asked for it or pfc found a fault. */
export function revertedSteps({ after, moves, removed }: State): { move: PastStep; reason: string }[] {
  return [...(after?.reverts ?? []), ...moves].reverse().flatMap((move) => {
    const removal = removed.get(move.commit);
    return removal?.how === "reverted" ? [{ move, reason: removal.reason }] : [];
  });
}

export function revertedSpans(git: Git, state: State): Promise<Span[]> {
  return Promise.all(revertedSteps(state).map(({ move }) => changeOf(git, move)));
}

export interface EarlierCommits {
  main: string;
  /** The workspace as that run found it. */
  found: string;
  applied?: string;
  /** The changes that the owner has reverted in that main. */
  reverted: Span[];
}

/** The commits at which the workspace and the old run's main may have diverged, the likeliest first. */
async function forkPoints(git: Git, { main, found, applied }: EarlierCommits, now: Revision): Promise<string[]> {
  const fork = await git.ask(["merge-base", main, now.commit]);
  if (fork && fork !== found && (await git.isAncestor(found, fork))) return [fork];
  // Uncommitted files and plain folders have no Git history to go by. The user may have kept, edited or undone a `pfc
  // apply`.
  if (!applied) return [found];
  return (await hasChange(git, { from: found, to: applied }, now.tree)) ? [applied, found] : [found, applied];
}

/**
 * `tree` without any of the reverted changes. It has such changes if the user applied or merged the run before the
 * revert.
 */
export async function withoutReverted(
  git: Git,
  { main, reverted }: EarlierCommits,
  tree: string,
): Promise<{ tree: string; conflicts: string[] }> {
  let left = { tree, conflicts: [] as string[] };
  for (const change of reverted) {
    if (!(await hasChange(git, change, left.tree)) || (await hasChange(git, change, main))) continue;
    left = await withChange(git, left.tree, { from: change.to, to: change.from });
    if (left.conflicts.length > 0) break;
  }
  return left;
}

export async function mergeWorkspace(
  git: Git,
  earlier: EarlierCommits,
  now: Revision,
): Promise<Revision | { conflicts: string[] }> {
  const { main } = earlier;
  const own = await withoutReverted(git, earlier, now.tree);
  let { conflicts } = own;
  if (conflicts.length > 0) return { conflicts };
  if (await git.isAncestor(main, now.commit)) {
    const commit =
      own.tree === now.tree
        ? now.commit
        : await git.commitTree(own.tree, [now.commit], "Take out what the owner reverted");
    return { commit, tree: own.tree };
  }
  for (const from of await forkPoints(git, earlier, now)) {
    const merged = await withChange(git, main, { from, to: own.tree });
    const { tree } = merged;
    conflicts = conflicts.length > 0 ? conflicts : merged.conflicts;
    if (merged.conflicts.length > 0) continue;
    const same =
      tree === (await git.treeOf(main)) &&
      (now.tree === (await git.treeOf(earlier.found)) || (await git.isAncestor(now.commit, main)));
    return {
      tree,
      commit: same
        ? main
        : await git.commitTree(tree, [main, now.commit], "Merge the workspace into the last run's main"),
    };
  }
  return { conflicts };
}
