import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import compression from "compression";
import { PAGE } from "../../api/page-size.ts";
import * as routes from "../../api/view-routes.ts";
import { readRange } from "../../platform/files.ts";
import { fileDiffs } from "../../platform/git/file-diffs.ts";
import type { Lives } from "../../run/live.ts";
import { findLane, findPull, missionOf } from "../../run/lookups.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import type { Caller } from "../../run/store/tokens.ts";
import { curvesOfEvaluation, curvesOfLane, curvesOfPull } from "../../run/views/charts/curves.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { reviewOf } from "../../run/views/report/review.ts";
import { pullStatus } from "../../run/views/status/status.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { NotFound } from "../../text/errors.ts";
import { printable } from "../../text/words.ts";
import type { Api } from "../api.ts";
import { Past } from "./past.ts";
import { measurementView, pullList, pullView } from "./pulls.ts";
import type { ViewStreams } from "./streams.ts";
import { seriesOf, viewOf } from "./view.ts";

const LOG_BYTES = 300_000;
const DIFF_BYTES = 1_000_000;

export interface Viewed {
  run: Runtime;
  streams: ViewStreams;
  liveStatus(): LiveStatus;
  lives(): Lives;
  editsWhenEnded: boolean;
}

export function viewRoutes(api: Api, { run, streams, liveStatus, lives, editsWhenEnded }: Viewed): void {
  const { state, folder, git } = run;
  const past = new Past(run);
  const view = (after: number, caller: Caller): routes.View =>
    viewOf(state, past, liveStatus(), after, caller, editsWhenEnded);

  api.router.get("/view/stream", (request, response) => {
    api.auth.admit(request, "read");
    let { after } = routes.view.input.parse(request.query);
    streams.serve(run, response, () => {
      const next = view(after, api.auth.admit(request, "read"));
      after = next.seq;
      return next;
    });
  });
  api.router.use("/view", compression());

  api.on(routes.view, ({ after }, { caller }) => view(after, caller));
  api.on(routes.series, ({ metric }) => seriesOf(state, metric));
  api.on(routes.pullPage, ({ before }) =>
    state.prs.slice(Math.max(0, before - 1 - PAGE), Math.max(0, before - 1)).map((pr) => pullStatus(state, pr)),
  );
  api.on(routes.pullList, (query) => pullList(state, query));
  api.on(routes.pullView, (_input, { id }) => pullView(run, findPull(state, id), liveStatus().line));
  api.on(routes.pullCurves, (_input, { id }) => curvesOfPull(state, findPull(state, id), lives()));
  api.on(routes.laneCurves, (_input, { id }) => curvesOfLane(state, findLane(state, id).name, lives()));
  api.on(routes.evaluationCurves, (_input, { id }) => curvesOfEvaluation(state, Number(id), lives()));
  api.on(routes.measurement, (_input, { id }) => measurementView(run, Number(id)));
  api.on(routes.changes, ({ range }) => fileDiffs(git, range, DIFF_BYTES));

  api.on(routes.reviewPage, ({ from, step }) => {
    const review = reviewOf(state, reportOf(state, liveStatus(), folder), from, PAGE, step);
    if (step !== undefined && review.total === 0) throw new NotFound("There is no such step of main.");
    return review;
  });

  api.on(routes.laneView, ({ from }, { id }) => {
    const lane = findLane(state, id);
    return { mission: missionOf(state, lane) ?? null, ...past.catchUp().turnsOf(lane.name, from) };
  });

  api.on(routes.evidence, (_input, { id }) => {
    const audit = past.catchUp().audits.get(id);
    if (!audit) throw new NotFound("There is no such audit.");
    const dir = folder.packet(audit.id, audit.revision);
    return Object.fromEntries(
      (existsSync(dir) ? readdirSync(dir) : []).map((name) => [name, printable(readFileSync(join(dir, name), "utf8"))]),
    );
  });

  api.on(routes.logPart, ({ from }, { id }) => {
    if (!/^[\w-]+\.\d+$/.test(id)) throw new NotFound("There is no such log.");
    const size = statSync(folder.log(id), { throwIfNoEntry: false })?.size ?? 0;
    const start = Math.max(from, size - LOG_BYTES);
    return {
      text: size > start ? printable(readRange(folder.log(id), start, size - start).toString()) : "",
      size,
      cut: start > from,
    };
  });
}
