import type { Readable } from "node:stream";
import express, { type Request, type Response, type Router } from "express";
import { clearGitLocks, STALE_LOCK_MS } from "../platform/git/locks.ts";
import { killNow } from "../platform/strays.ts";
import type { Runtime } from "../run/store/runtime.ts";
import { LIMITS } from "../settings/limits.ts";
import { messageOf } from "../text/errors.ts";
import { requireAtMost } from "./api.ts";
import { type Auth, HttpError } from "./auth.ts";
import { FetchQueue } from "./fetch-queue.ts";
import type { Engine } from "./server/engine.ts";

const SERVICES = ["git-upload-pack", "git-receive-pack"];

/** Turns a CGI program's header block into the response's, and streams the rest. */
function relay(output: Readable, response: Response): void {
  let head = Buffer.alloc(0);
  const onData = (chunk: Buffer): void => {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return;
    for (const line of head.toString("latin1", 0, end).split("\r\n")) {
      const [name = "", value = ""] = line.split(/: (.*)/);
      if (name === "Status") response.status(Number.parseInt(value, 10));
      else response.setHeader(name, value);
    }
    response.write(head.subarray(end + 4));
    output.off("data", onData).pipe(response, { end: false });
  };
  output.on("data", onData);
}

function runBackend(run: Runtime, request: Request, response: Response, service: string, name: string): Promise<void> {
  const pushing = service === "git-receive-pack";
  const env = {
    GIT_PROJECT_ROOT: run.folder.repo,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: request.method === "GET" ? "/info/refs" : `/${service}`,
    QUERY_STRING: request.method === "GET" ? `service=${service}` : "",
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.get("content-type"),
    HTTP_CONTENT_ENCODING: request.get("content-encoding"),
    GIT_PROTOCOL: request.get("git-protocol"),
    REMOTE_USER: name,
    // Who pushed, for the hook.
    PFC_PUSHER: name,
  };
  const backend = run.git.with({ env }).spawn(["http-backend"]);
  request.pipe(backend.stdin);
  relay(backend.stdout, response);
  backend.stderr.on("data", (chunk: Buffer) => run.log.warn({ service, caller: name }, chunk.toString().trim()));
  response.on("close", () => {
    // A push is left to end by itself, since it may be between two ref updates.
    backend.stdin.end();
    backend.stdout.unpipe().resume();
    if (!pushing && backend.pid && backend.exitCode === null) killNow(-backend.pid);
  });
  return new Promise((resolve, reject) => {
    backend.on("error", reject);
    backend.on("close", () => {
      if (!response.headersSent) response.status(502);
      // Git may refuse a push before reading all of it. The client reads the refusal only after it has sent everything,
      // so the rest is drained.
      request.unpipe().resume();
      response.end();
      resolve();
    });
  });
}

/** Git's smart HTTP protocol, through `git http-backend`. With no engine the repository is read-only. */
export function gitHttp(run: Runtime, auth: Auth, engine: Engine | undefined): Router {
  const fetches = new FetchQueue();
  const serve = async (request: Request, response: Response): Promise<void> => {
    const service = String(request.params.service ?? request.query.service);
    const pushing = service === "git-receive-pack";
    const { name, role, session } = auth.admit(request, pushing ? "write" : "share");
    if (!SERVICES.includes(service)) throw new HttpError(404, "Only Git's smart HTTP protocol is served here.");
    if (pushing && !engine) throw new HttpError(403, "This run has ended. Resume it before you push.");
    requireAtMost(request, LIMITS.push, "The push");
    const receiving = pushing && request.method === "POST";
    if (receiving) await clearGitLocks(run.folder.repo, STALE_LOCK_MS);
    const answer = (): Promise<void> => runBackend(run, request, response, service, name);
    // The run's own agents and workers are few, and never wait behind others.
    await (pushing || session || role === "worker" ? answer() : fetches.add(request, response, answer));
    // The post-receive hook has normally reported the push already. But that hook can be killed, so the refs are read
    // again.
    if (receiving) engine?.pulls.sync().catch((error: unknown) => run.log.error(messageOf(error)));
  };
  return express.Router().get("/info/refs", serve).post("/:service", serve);
}
