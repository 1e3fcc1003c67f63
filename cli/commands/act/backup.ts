import { backUp, restore as restoreRun } from "../../../run/store/backup.ts";
import { findRun } from "../../../run/store/folder.ts";
import { rewindBranches } from "../../../workspace/branches.ts";
import { type JsonOption, printData, warn } from "../../output.ts";
import type { RunOption } from "../../reach.ts";
import { readState } from "../../reach.ts";

export async function backup(file: string, options: RunOption): Promise<void> {
  const folder = findRun(options.run);
  await backUp(folder, file);
  printData(
    options,
    { run_id: folder.id, file },
    () => `Run ${folder.id} is in ${file}. It holds the signing key, so keep it private.`,
  );
}

export async function restore(file: string, options: JsonOption): Promise<void> {
  const { id } = await restoreRun(file);
  const folder = findRun(id);
  const kept = await rewindBranches(folder.repo, await readState(folder), warn);
  printData(options, { run_id: id, kept }, () =>
    [
      `Run ${id} is restored. See it with: pfc status --run ${id}`,
      ...kept.map(
        (branch) => `Your repository had commits from after this backup. They are now on the branch ${branch}.`,
      ),
    ].join("\n"),
  );
}
