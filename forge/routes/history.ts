import PQueue from "p-queue";
import { listArtifacts } from "../../api/lane-routes.ts";
import { answer } from "../../run/history/answer.ts";
import { IndexFile } from "../../run/history/index-file.ts";
import { catchUp } from "../../run/history/indexer.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Api } from "../api.ts";

export type OpenHistory = () => Promise<IndexFile>;

/** The index is brought up to date when it is asked, so a run that nobody searches pays nothing. */
export function historyOf(run: Runtime): OpenHistory {
  const turns = new PQueue({ concurrency: 1 });
  let opened: IndexFile | undefined;
  return async () => {
    opened ??= new IndexFile(run.folder.history);
    const index = opened;
    await turns.add(() => catchUp(index, run));
    return index;
  };
}

/** `pfc history`, and the list of what lanes have shared. */
export function historyRoutes(api: Api, run: Runtime, history: OpenHistory): void {
  api.router.get("/history", async (request, response) => {
    api.auth.admit(request, "share");
    const { data, text } = await answer(await history(), run.git, request.query);
    if (request.query.format === "text") response.type("text/plain").send(text);
    else response.json(data);
  });

  api.on(listArtifacts, () =>
    [...run.state.artifacts.values()].map(({ id, bytes, name, lane, about = null }) => ({
      id,
      bytes,
      name,
      lane,
      about,
    })),
  );
}
