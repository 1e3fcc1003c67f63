import PQueue from "p-queue";
import * as z from "zod";
import { IndexFile } from "../../run/history/index-file.ts";
import { catchUp } from "../../run/history/indexer.ts";
import { best, search, show } from "../../run/history/search.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Api } from "../api.ts";

const text = z.string().max(4000, "may have 4,000 characters at most").optional();
const Query = z.object({
  words: text,
  lane: text,
  outcome: text,
  file: text,
  limit: z.coerce.number().optional(),
  id: text,
  metric: text,
});

/** `pfc history`. The index is brought up to date when it is asked, so a run that nobody searches pays nothing. */
export function historyRoutes({ router, auth }: Api, run: Runtime): void {
  const turns = new PQueue({ concurrency: 1 });
  let opened: IndexFile | undefined;
  const serve = (path: string, answer: (index: IndexFile, query: z.infer<typeof Query>) => unknown): void => {
    router.get(path, async (request, response) => {
      auth.admit(request, "share");
      const query = Query.parse(request.query);
      opened ??= new IndexFile(run.folder.history);
      const index = opened;
      await turns.add(() => catchUp(index, run));
      response.json(await answer(index, query));
    });
  };
  serve("/history", search);
  serve("/history/entry", (index, { id = "" }) => show(index, run.git, id));
  serve("/history/best", (index, { metric }) => best(index, metric));
}
