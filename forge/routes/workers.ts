import * as routes from "../../api/worker-routes.ts";
import { slotCount } from "../../settings/settings.ts";
import type { Api } from "../api.ts";
import type { Engine } from "../server/engine.ts";

export function workerRoutes(api: Api, { run: { state }, dispatch, workers }: Engine): void {
  api.on(routes.present, (presence) => {
    workers.note(presence);
    return { run_id: state.id, lanes: state.lanes.size, eval_concurrency: slotCount(state.settings) };
  });
  api.on(routes.claim, ({ job, worker }) => dispatch.claim(job, worker));
  api.on(routes.signals, ({ heard, cancelled }, { id, left }) => dispatch.lease(id).listen(heard, cancelled, left));
  api.on(routes.progress, (progress, { id }) => dispatch.progress(id, progress));
  api.on(routes.finish, async (result, { id }) => {
    await dispatch.finish(id, result);
    return {};
  });
}
