import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../../platform/files.ts";
import { tryLock } from "../../../platform/lock.ts";
import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { printData, table } from "../../output.ts";
import { type RunOption, readState } from "../../reach.ts";

async function cleanRun(folder: RunFolder): Promise<{ run_id: string; cleaned: boolean; note: string }> {
  const result = (cleaned: boolean, note: string): Awaited<ReturnType<typeof cleanRun>> => ({
    run_id: folder.id,
    cleaned,
    note,
  });
  const unlock = tryLock(folder.lock);
  if (!unlock) return result(false, "left alone: it is live");
  try {
    const { ended, lanes } = await readState(folder);
    if (!ended) return result(false, "left alone: it crashed, and its clones may hold work. Resume it first");
    const kept = [...lanes.values()]
      .filter(({ name, unsaved }) => unsaved && existsSync(join(folder.work, "lanes", name)))
      .map(({ name }) => name);
    if (kept.length === 0) {
      await removeTree(folder.work);
      return result(true, "clones and checkouts removed");
    }
    const others = readdirSync(join(folder.work, "lanes")).filter((name) => !kept.includes(name));
    for (const path of ["checkouts", ...others.map((name) => join("lanes", name))])
      await removeTree(join(folder.work, path));
    return result(true, `cleaned, but for ${kept.join(", ")}, whose last turn was not saved`);
  } finally {
    unlock();
  }
}

export async function clean(options: RunOption & { all?: boolean }): Promise<void> {
  const folders = options.run
    ? [findRun(options.run)]
    : (options.all ? allRuns() : runsAround(process.cwd())).map(folderOf);
  const results = await Promise.all(folders.map(cleanRun));
  printData(
    options,
    results,
    () =>
      table(results.map(({ run_id, note }) => [run_id, note])) ||
      "There are no runs here. For those of every directory: pfc clean --all",
  );
}
