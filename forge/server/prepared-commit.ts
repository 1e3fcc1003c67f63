import { posix } from "node:path";
import type { Git } from "../../platform/git/git.ts";
import { listTree, withEntries } from "../../platform/git/trees.ts";
import type { Revision } from "../../receipts/statement.ts";
import { filesUnder, HOLDOUT_FOLDER, PREPARED_FOLDER, type PreparedFiles } from "../../run/prepare/preparation.ts";

/** `from` with a preparer's files, apart from the holdout's. A file that the owner has there already stays as it is. */
export async function preparedCommit(git: Git, from: string, dir: string, files: PreparedFiles): Promise<Revision> {
  const folder = posix.join(dir, PREPARED_FOLDER);
  const owners = new Set((await listTree(git, from, "--", folder)).map(({ path }) => path));
  const entries = [];
  for (const [name, { base64, executable }] of Object.entries(filesUnder(files, HOLDOUT_FOLDER, false))) {
    const path = posix.join(folder, name);
    if (owners.has(path)) continue;
    const id = await git.run(["hash-object", "-w", "--stdin"], Buffer.from(base64, "base64"));
    entries.push({ path, id, mode: executable ? "100755" : "100644" });
  }
  const tree = await withEntries(git, from, entries);
  return { commit: await git.commitTree(tree, [from], "Add the evaluator that the preparer wrote"), tree };
}
