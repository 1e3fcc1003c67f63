import { freeClones, freeOldSaves, type KeptClone, keptText } from "../../../forge/server/free-space.ts";
import { tryLock } from "../../../platform/lock.ts";
import { allRuns, findRun, folderOf, type RunFolder, runsAround } from "../../../run/store/folder.ts";
import { count, table } from "../../../text/words.ts";
import { printData } from "../../output.ts";
import { type RunOption, readState } from "../../reach.ts";

interface Cleaned {
  run_id: string;
  cleaned: boolean;
  note: string;
  kept: KeptClone[];
}

async function cleanRun(folder: RunFolder, force = false): Promise<Cleaned> {
  const result = (cleaned: boolean, note: string, kept: KeptClone[] = []): Cleaned => ({
    run_id: folder.id,
    cleaned,
    note,
    kept,
  });
  const unlock = tryLock(folder.lock);
  if (!unlock) return result(false, "left alone: it is live");
  try {
    const state = await readState(folder);
    if (!state.ended) return result(false, "left alone: it crashed, and its clones may hold work. Resume it first");
    const kept = await freeClones(folder, state, force);
    await freeOldSaves(folder, state);
    const note =
      kept.length > 0
        ? `checkouts removed and old saves freed, but ${count(kept.length, "clone")} kept`
        : "clones and checkouts removed, and old saves freed";
    return result(true, note, kept);
  } finally {
    unlock();
  }
}

export async function clean(options: RunOption & { all?: boolean; force?: boolean }): Promise<void> {
  const folders = options.run
    ? [findRun(options.run)]
    : (options.all ? allRuns() : runsAround(process.cwd())).map(folderOf);
  const results = await Promise.all(folders.map((folder) => cleanRun(folder, options.force)));
  printData(
    options,
    results,
    () =>
      [
        table(results.map(({ run_id, note }) => [run_id, note])),
        ...results.flatMap(({ run_id, kept }) => kept.map((clone) => keptText(clone, run_id))),
      ].join("\n") || "There are no runs here. For those of every directory: pfc clean --all",
  );
}
