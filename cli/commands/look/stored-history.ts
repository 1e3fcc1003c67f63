import * as z from "zod";
import { Git } from "../../../platform/git/git.ts";
import { openDatabase } from "../../../platform/sqlite.ts";
import { answer } from "../../../run/history/answer.ts";
import { IndexFile } from "../../../run/history/index-file.ts";
import type { RunFolder } from "../../../run/store/folder.ts";
import { readState } from "../../reach.ts";

/** The history of a run that no server holds. Its journal is folded only if the index is behind it. */
export async function askStored(folder: RunFolder, question: object): ReturnType<typeof answer> {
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
  return answer(index, git, question);
}
