// Makes the commit that the probe runs on.

import { posix } from "node:path";
import type { ProbeOrder } from "../../api/orders.ts";
import type { Git } from "../../platform/git/git.ts";
import { listTree, withEntries } from "../../platform/git/trees.ts";
import type { Policy } from "../../receipts/policy.ts";
import { openFiles, reachedFiles } from "../../receipts/protection.ts";
import { PREPARED_FOLDER } from "../../run/prepare/preparation.ts";
import { listSome } from "../../text/words.ts";

/** No language, shell or data format can read this, and it has no number that could pass for a score. */
const SPOILED = ')( pfc has spoiled this file on purpose, to see whether anything notices }{ "\n';

/** A child of `commit` in which every file that lanes may change is spoiled, or why there can be none. */
export async function probeOrder(git: Git, commit: string, policy: Policy): Promise<ProbeOrder | string> {
  const [entries, open] = await Promise.all([listTree(git, commit), openFiles(git, commit, policy)]);
  const isOpen = new Set(open);
  // Links and Git's own files are left alone, since the checkout itself goes by them.
  const spoiled = entries.filter(
    ({ path, mode }) => isOpen.has(path) && mode.startsWith("100") && !posix.basename(path).startsWith(".git"),
  );
  const paths = entries.map(({ path }) => path);
  const named = reachedFiles(policy, paths)
    .map((path) => posix.relative(`/${policy.dir}`, `/${path}`))
    .filter((path) => !path.startsWith(`${PREPARED_FOLDER}/`));
  if (spoiled.length === 0)
    return [
      `There is no file left that lanes may change${named.length > 0 ? `: the commands name ${listSome(named, 4)}, and what a command names is protected` : ""}.`,
      `Name the code to improve in pfc.yaml, as with the line paths: [${named[0] ?? "src"}]`,
      "If the project has no code yet, set probe: false.",
    ].join("\n");
  const id = await git.run(["hash-object", "-w", "--stdin"], SPOILED);
  const tree = await withEntries(
    git,
    commit,
    spoiled.map((entry) => ({ ...entry, id })),
  );
  const files = listSome(
    spoiled.map(({ path }) => path),
    4,
  );
  return { commit: await git.commitTree(tree, [commit], "Spoil every open file, for the probe"), files, named };
}
