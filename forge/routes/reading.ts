import { pipeline } from "node:stream/promises";
import * as lane from "../../api/lane-routes.ts";
import { live, status } from "../../api/owner-routes.ts";
import { seesAll, statusForLanes } from "../../run/audience.ts";
import { findPull } from "../../run/lookups.ts";
import { checkedArtifact } from "../../run/store/artifacts.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { pullDetails, statusOf } from "../../run/views/status/status.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { NotFound } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import type { Api } from "../api.ts";
import { eventStream } from "./events.ts";

/** The routes that only look, and that work on an ended run too. */
export function readingRoutes(api: Api, run: Runtime, liveStatus: () => LiveStatus): void {
  const { state, folder } = run;
  const { router, auth } = api;

  api.on(lane.me, (_input, { caller: { name, role } }) => ({
    name,
    role,
    run_id: state.id,
    known: [state.main.commit, state.baseline.commit],
    lfs: state.workspace.lfs,
  }));
  api.on(status, (_input, { caller }) => {
    const whole = statusOf(state, liveStatus());
    return seesAll(state.settings, caller) ? whole : statusForLanes(whole);
  });
  api.on(live, liveStatus);
  api.on(lane.listPulls, () => statusOf(state, liveStatus()).prs);
  api.on(lane.showPull, (_input, { id }) => pullDetails(state, findPull(state, id), liveStatus().line));

  router.get("/report", (request, response) => {
    auth.admit(request, "read");
    response.json(reportOf(state, liveStatus(), folder));
  });

  router.get("/artifacts/:id", async (request, response) => {
    auth.admit(request, "share");
    const path = await checkedArtifact(folder, request.params.id);
    response.type("application/octet-stream").sendFile(path, { dotfiles: "allow", cacheControl: false });
  });

  router.get("/deliverables/:id/patch", async (request, response) => {
    auth.admit(request, "share");
    const deliverable = state.deliverables.get(request.params.id);
    if (!deliverable)
      throw new NotFound(`There is no deliverable ${oneLine(request.params.id, 60)}. A report gives each one's id.`);
    // A failure breaks the connection, so that half a patch cannot pass for all of it.
    const diff = run.git.stream(["diff", "--binary", state.baseline.commit, deliverable.commit, "--"]);
    await pipeline(diff, response.type("text/plain"));
  });

  router.get("/events", eventStream(run, auth));
}
