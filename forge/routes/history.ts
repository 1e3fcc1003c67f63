import PQueue from "p-queue";
import { answer } from "../../run/history/answer.ts";
import { IndexFile } from "../../run/history/index-file.ts";
import { catchUp } from "../../run/history/indexer.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Api } from "../api.ts";

/** `pfc history`. The index is brought up to date when it is asked, so a run that nobody searches pays nothing. */
export function historyRoutes({ router, auth }: Api, run: Runtime): void {
  const turns = new PQueue({ concurrency: 1 });
  let opened: IndexFile | undefined;
  router.get("/history", async (request, response) => {
    auth.admit(request, "share");
    opened ??= new IndexFile(run.folder.history);
    const index = opened;
    await turns.add(() => catchUp(index, run));
    const { data, text } = await answer(index, run.git, request.query);
    if (request.query.format === "text") response.type("text/plain").send(text);
    else response.json(data);
  });
}
