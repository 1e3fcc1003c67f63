import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Router } from "express";
import * as z from "zod";
import { API } from "../api/route.ts";
import type { Runtime } from "../run/store/runtime.ts";
import type { Tokens } from "../run/store/tokens.ts";
import type { LiveStatus } from "../run/views/status/status-schema.ts";
import { describeIssues, messageOf, NotFound, Refusal, TooLarge, UsageError } from "../text/errors.ts";
import { Api } from "./api.ts";
import { Auth, HttpError } from "./auth.ts";
import { dashboardPages, refusalPage } from "./dashboard/pages.ts";
import { viewRoutes } from "./dashboard/routes.ts";
import type { ViewStreams } from "./dashboard/streams.ts";
import { gitHttp } from "./git-http.ts";
import { lfs } from "./lfs.ts";
import { metrics } from "./metrics.ts";
import { historyOf, historyRoutes } from "./routes/history.ts";
import { laneRoutes } from "./routes/lanes.ts";
import { outputRoutes } from "./routes/outputs.ts";
import { ownerRoutes } from "./routes/owner.ts";
import type { AsOwner } from "./routes/passed-on.ts";
import { passedOnRoutes } from "./routes/passed-on.ts";
import { readingRoutes } from "./routes/reading.ts";
import { workerRoutes } from "./routes/workers.ts";
import type { Engine } from "./server/engine.ts";

export interface Forge {
  run: Runtime;
  tokens: Tokens;
  /** Left out for a run that is only being looked at. */
  engine?: Engine;
  asOwner?: AsOwner;
  streams: ViewStreams;
  webhooks?: Router;
  liveStatus(): LiveStatus;
}

const WithStatus = z.object({ status: z.int().min(400).max(499) });

function statusFor(error: unknown): number {
  if (error instanceof UsageError || error instanceof z.ZodError) return 400;
  if (error instanceof NotFound) return 404;
  if (error instanceof TooLarge) return 413;
  return error instanceof Refusal ? 409 : (WithStatus.safeParse(error).data?.status ?? 500);
}

function answerErrors({ log }: Runtime): ErrorRequestHandler {
  return (error: unknown, request, response, _next) => {
    if (response.headersSent || response.destroyed) return void response.end();
    const status = statusFor(error);
    const message = error instanceof z.ZodError ? describeIssues(error) : messageOf(error);
    if (status === 500) log.error({ err: error, path: request.path }, "a request failed");
    // Git asks for credentials only after this challenge. A browser would put up a password box.
    if (status === 401 && !request.get("sec-fetch-mode")) response.set("www-authenticate", 'Basic realm="pfc"');
    // Git shows a plain-text answer to its user.
    if (request.path.startsWith(API)) response.status(status).json({ error: message });
    else if (request.get("accept")?.includes("text/html"))
      response.status(status).type("html").send(refusalPage(status, message));
    else response.status(status).type("text/plain").send(`pfc: ${message}\n`);
  };
}

function logRequests({ log }: Runtime): RequestHandler {
  return (request, response, next) => {
    // Only the path is logged, since a query may hold a token. A lease's id is a secret too, and its calls are very
    // frequent.
    const { method, path } = request;
    const started = performance.now();
    response.set({
      "x-content-type-options": "nosniff",
      "referrer-policy": "same-origin",
      "cache-control": "no-store",
    });
    if (!/^\/(healthz|metrics|api\/v1\/(leases|workers|view|live))/.test(path)) {
      response.on("close", () =>
        log.info({ method, path, status: response.statusCode, ms: Math.round(performance.now() - started) }, "request"),
      );
    }
    next();
  };
}

export function createApp({ run, tokens, engine, asOwner, streams, webhooks, liveStatus }: Forge): Express {
  const auth = new Auth(tokens, run.state.settings, run.state.id);
  const api = new Api(auth);
  readingRoutes(api, run, liveStatus);
  viewRoutes(api, {
    run,
    streams,
    liveStatus,
    lives: () => engine?.loop.lives() ?? new Map(),
    editsWhenEnded: asOwner !== undefined,
  });
  if (asOwner) passedOnRoutes(api, asOwner);
  const history = historyOf(run);
  historyRoutes(api, run, history);
  outputRoutes(api, run);
  if (engine) for (const routes of [laneRoutes, ownerRoutes, workerRoutes]) routes(api, engine, history);

  const app = express().disable("x-powered-by").disable("etag");
  app.use(logRequests(run));
  app.get("/healthz", (_request, response) => void response.json({ ok: true }));
  if (webhooks) app.use("/webhooks", webhooks);
  app.use(auth.sameSite);
  app.use(API, api.router);
  app.use(dashboardPages(auth));
  app.get("/metrics", metrics(run, auth, liveStatus));
  if (run.state.workspace.lfs) app.use("/repo.git/info/lfs/objects", lfs(run, auth));
  app.use("/repo.git", gitHttp(run, auth, engine));
  app.use((request) => {
    auth.admit(request, "share");
    throw new HttpError(
      404,
      engine || request.method === "GET" ? "There is no such route." : "This run has ended, so it can only be read.",
    );
  });
  return app.use(answerErrors(run));
}
