import { join } from "node:path";
import { Git, PLAIN_FETCH } from "../platform/git/git.ts";
import type { Workspace } from "../run/events.ts";
import { copyLfsObjects } from "./import.ts";
import { lfsStore, userGit } from "./inspect.ts";

/** Copies a commit into the user's repository and, when given, moves `branch` to it. */
export async function exportCommit(repo: string, workspace: Workspace, commit: string, branch?: string): Promise<void> {
  if (workspace.lfs) await copyLfsObjects(join(repo, "lfs", "objects"), await lfsStore(workspace));
  const tip = branch && (await userGit(workspace.root).resolve(`refs/heads/${branch}`));
  if (tip === commit) return;
  // Forced only over a commit that came from the run, so nothing that the user added to the branch is lost.
  const force = tip && (await new Git(repo).resolve(`${tip}^{commit}`)) ? "+" : "";
  const refspec = branch ? `${force}${commit}:refs/heads/${branch}` : commit;
  await userGit(workspace.root)
    .with({ config: { "protocol.file.allow": "always" } })
    .run([...PLAIN_FETCH, "--no-prune", repo, refspec]);
}
