import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import compression from "compression";
import express, { type Router } from "express";
import * as routes from "../../api/view-routes.ts";
import { readRange } from "../../platform/files.ts";
import { LEDGER_REF } from "../../platform/git/ref-names.ts";
import { boundedDiff } from "../../platform/git/trees.ts";
import { bundled } from "../../platform/package.ts";
import { findReceipt, openLedger } from "../../receipts/ledger.ts";
import { findLane, findPull, missionOf } from "../../run/lookups.ts";
import type { PullRequest } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { pullStatus, statusOf } from "../../run/views/status.ts";
import type { LiveStatus } from "../../run/views/status-schema.ts";
import { NotFound } from "../../text/errors.ts";
import { printable } from "../../text/words.ts";
import type { Api } from "../api.ts";
import type { Auth } from "../auth.ts";
import { History } from "./history.ts";

const PAGE = 50;
const SHOWN_BYTES = 300_000;
const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

async function pullView({ state, git }: Runtime, pr: PullRequest): Promise<routes.PullView> {
  const status = pullStatus(state, pr);
  // What a merge changed is its step of main. Its own head is in main by then, and differs in nothing.
  const landed = state.moves.find((move) => move.pr === pr.id)?.commit;
  const diff = await boundedDiff(
    git,
    landed ? `${landed}^..${landed}` : `${state.main.commit}...${pr.commit}`,
    SHOWN_BYTES,
  );
  const measured = state.receipts.get(status.receipt ?? "");
  const receipt = measured && (await findReceipt(await openLedger(git, LEDGER_REF), measured.tree, measured.receipt));
  return { pr: status, diff: printable(diff), receipt: receipt ?? null };
}

export function viewRoutes(api: Api, run: Runtime, liveStatus: () => LiveStatus): void {
  const { state, folder } = run;
  const history = new History(run);
  api.router.use("/view", compression());

  api.on(routes.view, ({ after }, { caller }) => {
    const { points, recent, audits } = history.catchUp();
    const status = statusOf(state, liveStatus(), state.prs.slice(-PAGE));
    return {
      seq: points.seq,
      can_act: caller.role === "owner" && status.url !== null && status.state !== "ended",
      status,
      pr_count: state.prs.length,
      marks: points.all.slice(points.all.findLastIndex(({ seq }) => seq <= after) + 1),
      unfinished: points.unfinished(status.elapsed_ms),
      recent,
      audits: [...audits.values()].slice(-4 * PAGE).reverse(),
      integrations: state.integrations.slice(-4 * PAGE),
    };
  });

  api.on(routes.pullPage, ({ before }) =>
    state.prs.slice(Math.max(0, before - 1 - PAGE), Math.max(0, before - 1)).map((pr) => pullStatus(state, pr)),
  );
  api.on(routes.pullView, (_input, { id }) => pullView(run, findPull(state, id)));

  api.on(routes.laneView, (_input, { id }) => {
    const lane = findLane(state, id);
    return { mission: missionOf(state, lane) ?? null, turns: history.catchUp().turns.get(lane.name) ?? [] };
  });

  api.on(routes.evidence, (_input, { id }) => {
    const audit = history.catchUp().audits.get(id);
    if (!audit) throw new NotFound("There is no such audit.");
    const dir = folder.packet(audit.id, audit.revision);
    return Object.fromEntries(
      (existsSync(dir) ? readdirSync(dir) : []).map((name) => [name, printable(readFileSync(join(dir, name), "utf8"))]),
    );
  });

  api.on(routes.logPart, ({ from }, { id }) => {
    if (!/^[\w-]+\.\d+$/.test(id)) throw new NotFound("There is no such log.");
    const size = statSync(folder.log(id), { throwIfNoEntry: false })?.size ?? 0;
    const start = Math.max(from, size - SHOWN_BYTES);
    return {
      text: size > start ? printable(readRange(folder.log(id), start, size - start).toString()) : "",
      size,
      cut: start > from,
    };
  });
}

/** The page itself, and its files. */
export function dashboardPages(auth: Auth): Router {
  const router = express.Router();
  router.get(["/", "/app.js", "/app.css"], compression(), (request, response) => {
    if (typeof request.query.token === "string") return auth.signIn(request.query.token, response);
    auth.admit(request, "read");
    response
      .set("content-security-policy", POLICY)
      .sendFile(request.path === "/" ? "index.html" : request.path, { root: bundled("web") });
  });
  return router;
}
