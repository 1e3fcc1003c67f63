import { join } from "node:path";
import type { Workspace } from "./events.ts";
import { lfsStore, userGit } from "./workspace.ts";
import { copyLfsObjects } from "./workspace-import.ts";

/** Copies a commit into the user's repository and, when given, moves `branch` to it. */
export async function exportCommit(repo: string, workspace: Workspace, commit: string, branch?: string): Promise<void> {
  if (workspace.lfs) await copyLfsObjects(join(repo, "lfs", "objects"), await lfsStore(workspace.root));
  // Never forced, and Git leaves a checked-out branch alone, so nothing that the user did there is lost.
  const refspec = branch ? `${commit}:refs/heads/${branch}` : commit;
  await userGit(workspace.root)
    .with({ config: { "protocol.file.allow": "always" } })
    .run(["fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head", repo, refspec]);
}
