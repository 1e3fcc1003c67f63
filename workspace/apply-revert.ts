import { inScratch } from "../platform/files.ts";
import { Git } from "../platform/git/git.ts";
import { workspaceCommit } from "../run/lookups.ts";
import type { State } from "../run/state.ts";
import { pfcHome } from "../run/store/folder.ts";
import { outsideTrees } from "../settings/settings.ts";
import { Refusal } from "../text/errors.ts";
import { listSome } from "../text/words.ts";
import type { Applied } from "./apply.ts";
import { applyResult } from "./apply.ts";
import { APPLIED_REF, mergeWorkspace, revertedSpans, withoutReverted } from "./carry-over.ts";
import { snapshotBeside } from "./pick.ts";

/**
 * Applies `main` to a workspace that has a change which the owner has since reverted. Main's own difference from the
 * baseline has no trace of that change, so it would stay. Undefined when the workspace has none.
 */
export async function applyOverReverted(repo: string, state: State, main: string): Promise<Applied | undefined> {
  const { workspace, settings } = state;
  const reverted = await revertedSpans(new Git(repo), state);
  if (reverted.length === 0) return undefined;
  const earlier = {
    main,
    found: workspaceCommit(state),
    applied: await new Git(repo).resolve(APPLIED_REF),
    reverted,
  };
  return inScratch(async (scratch) => {
    const git = new Git(scratch);
    const now = await snapshotBeside(scratch, repo, workspace, outsideTrees(settings));
    if ((await withoutReverted(git, earlier, now.tree)).tree === now.tree) return undefined;
    const merged = await mergeWorkspace(git, earlier, now);
    if ("conflicts" in merged)
      throw new Refusal(
        `Nothing was applied. Your files still have a change that you reverted, and your own edits to ${listSome(merged.conflicts)} are in the way. Take that change out by hand, and apply again.`,
      );
    // Only main itself may become the user's HEAD. Anything else is left in the files, for the user to commit.
    const commit =
      merged.tree === (await git.treeOf(main))
        ? main
        : await git.commitTree(merged.tree, [], "The workspace with the result");
    return applyResult(scratch, workspace, now.commit, commit);
  }, pfcHome());
}
