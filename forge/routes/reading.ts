import { once } from "node:events";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import * as lane from "../../api/lane-routes.ts";
import { status } from "../../api/owner-routes.ts";
import { eventForLanes, seesAll, statusForLanes } from "../../run/audience.ts";
import { findPull } from "../../run/lookups.ts";
import { getArtifact } from "../../run/store/artifacts.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { reportOf } from "../../run/views/report.ts";
import { pullStatus, statusOf } from "../../run/views/status.ts";
import type { LiveStatus } from "../../run/views/status-schema.ts";
import { NotFound } from "../../text/errors.ts";
import { oneLine } from "../../text/words.ts";
import { type Api, whenLeft } from "../api.ts";

const After = z.coerce.number().int().nonnegative().default(0);
const KEEP_ALIVE_MS = 20_000;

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
  api.on(lane.listPulls, () => statusOf(state, liveStatus()).prs);
  api.on(lane.showPull, (_input, { id }) => pullStatus(state, findPull(state, id), liveStatus().line));

  router.get("/report", (request, response) => {
    auth.admit(request, "read");
    response.json(reportOf(state, liveStatus(), folder));
  });

  router.get("/artifacts/:id", async (request, response) => {
    auth.admit(request, "share");
    response.type("application/octet-stream").send(await getArtifact(folder, request.params.id));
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

  // Server-sent events. They are read back from the journal, so a slow client costs no memory.
  router.get("/events", async (request, response) => {
    auth.admit(request, "share");
    const left = whenLeft(response);
    let last = After.parse(request.get("last-event-id") ?? request.query.after);
    response.set({ "content-type": "text/event-stream", "x-accel-buffering": "no" }).write("retry: 1000\n\n");
    const keepAlive = setInterval(() => response.write(":\n\n"), KEEP_ALIVE_MS);
    try {
      const follow = request.query.follow !== "false";
      do {
        if (follow) await run.until(() => state.seq > last, left);
        const all = seesAll(state.settings, auth.admit(request, "share"));
        for (const whole of run.journal.read(last)) {
          last = whole.seq;
          const event = all ? whole : eventForLanes(whole);
          if (event && !response.write(`id: ${last}\ndata: ${JSON.stringify(event)}\n\n`))
            await once(response, "drain", { signal: left });
        }
      } while (follow);
      response.end();
    } finally {
      clearInterval(keepAlive);
    }
  });
}
