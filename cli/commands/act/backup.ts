import { backUp, restore as restoreRun } from "../../../run/store/backup.ts";
import { findRun } from "../../../run/store/folder.ts";
import { type JsonOption, printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";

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
  printData(options, { run_id: id }, () => `Run ${id} is restored. See it with: pfc status --run ${id}`);
}
