import { join } from "node:path";
import { freeClones, freeOldSaves } from "../../../forge/server/free-space.ts";
import { tryLock } from "../../../platform/lock.ts";
import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { table } from "../../../text/words.ts";
import { printData } from "../../output.ts";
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
    const state = await readState(folder);
    if (!state.ended) return result(false, "left alone: it crashed, and its clones may hold work. Resume it first");
    const kept = await freeClones(folder, state);
    await freeOldSaves(folder, state);
    return result(
      true,
      kept.length > 0
        ? `cleaned, but for ${kept.join("; and ")}. See ${join(folder.work, "lanes")}`
        : "clones and checkouts removed, and old saves freed",
    );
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
