import { join } from "node:path";
import * as routes from "../../api/worker-routes.ts";
import { storeByHash } from "../../platform/hashed-files.ts";
import { slotCount } from "../../settings/settings.ts";
import type { Api } from "../api.ts";
import type { Engine } from "../server/engine.ts";

export function workerRoutes(api: Api, { run: { state, folder }, dispatch, workers }: Engine): void {
  api.on(routes.present, (presence) => {
    workers.note(presence);
    const { id, lanes, settings } = state;
    return { run_id: id, lanes: lanes.size, eval_concurrency: slotCount(settings), sandbox: settings.sandbox };
  });
  api.on(routes.claim, ({ job, worker }) => dispatch.claim(job, worker));
  api.on(routes.signals, ({ heard, cancelled }, { id, left }) => dispatch.lease(id).listen(heard, cancelled, left));
  api.on(routes.progress, (progress, { id }) => dispatch.progress(id, progress));
  api.router.post("/leases/:id/outputs", async (request, response) => {
    api.auth.admit(request, "work");
    const { outputs } = dispatch.lease(request.params.id);
    const limit = { bytes: state.settings.outputs_limit_mb * 2 ** 20, refusal: "it is over outputs_limit_mb" };
    response.json(
      await storeByHash(request, folder.outputs, limit, (id) => outputs.add(id) && join(folder.outputs, id)),
    );
  });
  api.on(routes.finish, async (result, { id }) => {
    await dispatch.finish(id, result);
    return {};
  });
}
