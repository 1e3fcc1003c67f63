import * as z from "zod/mini";
import { Git } from "../../../platform/git/git.ts";
import { openDatabase } from "../../../platform/sqlite.ts";
import { IndexFile } from "../../../run/history/index-file.ts";
import { best, search, show } from "../../../run/history/search.ts";
import type { RunFolder } from "../../../run/store/folder.ts";
import { readState } from "../../reach.ts";
import type { HistoryReader } from "./history.ts";

/** The history of a run that no server holds. Its journal is folded only if the index is behind it. */
export async function storedHistory(folder: RunFolder): Promise<HistoryReader> {
  const [index, git] = [new IndexFile(folder.history), new Git(folder.repo)];
  const [last] = z
    .tuple([z.number()])
    .parse(openDatabase(folder.journal).prepare("SELECT max(seq) FROM events").raw().get([]));
  if (index.progress().seq < last) {
    const [{ catchUp }, { Journal }] = await Promise.all([
      import("../../../run/history/indexer.ts"),
      import("../../../run/store/journal.ts"),
    ]);
    await catchUp(index, { state: await readState(folder), journal: new Journal(folder.journal), git });
  }
  return {
    search: (question) => search(index, question),
    show: (id) => show(index, git, id),
    best: (metric) => best(index, metric),
  };
}
