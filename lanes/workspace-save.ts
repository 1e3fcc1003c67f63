import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import type { WorkerEnvironment } from "../machine/environment.ts";
import { Git } from "../platform/git/git.ts";
import { clearGitLocks } from "../platform/git/locks.ts";
import { fetchCommit, originConfig, sendCommit } from "../platform/git/origin.ts";
import type { Saved } from "../run/events.ts";
import { excludesFor } from "../workspace/import.ts";
import { snapshotTree } from "./snapshot.ts";

/** Saves the workspace through a repository of pfc's own, so the user's index, HEAD, stash and config are never used. */
export async function saveWorkspace(
  order: SessionOrder,
  environment: WorkerEnvironment,
  previous: Saved | undefined,
): Promise<Saved> {
  const { workspace, settings, brief } = order;
  const gitDir = join(environment.dir, "workspace.git");
  const excludes = join(gitDir, "excludes");
  // Each save's parent is main, not the save before, so that old saves can be deleted.
  const parent = brief.main.commit;
  const config = { "core.excludesFile": excludes, ...originConfig(environment.origin, workspace.lfs) };
  const git = new Git(workspace.root, { env: { GIT_DIR: gitDir, GIT_WORK_TREE: workspace.root }, config });
  await mkdir(gitDir, { recursive: true });
  await clearGitLocks(gitDir);
  await new Git(gitDir).run(["init", "--quiet", "--bare"]);
  await writeFile(excludes, excludesFor(workspace, settings.link));
  await fetchCommit(git, environment.origin.url, parent);
  await git.run(["read-tree", "--reset", parent]);
  const { tree, left: found } = await snapshotTree(git, order);
  const left = found.length > 0 ? found : undefined;
  if (tree === previous?.tree) return { ...previous, left };
  const commit =
    tree === (await git.treeOf(parent))
      ? parent
      : await git.commitTree(tree, [parent], `Save the workspace after turn ${brief.turn}`);
  await sendCommit(git, environment.origin, commit, previous ? [parent, previous.commit] : [parent], workspace.lfs);
  return { commit, tree, head: commit, left };
}
