import express, { type Request, type Response, type Router } from "express";
import type * as z from "zod";
import type { Route } from "../api/route.ts";
import type { Caller } from "../run/store/tokens.ts";
import { LIMITS } from "../settings/limits.ts";
import { describeIssues, TooLarge, UsageError } from "../text/errors.ts";
import type { Auth } from "./auth.ts";

export interface Call {
  caller: Caller;
  id: string;
  /** Aborts when the client has gone. */
  left: AbortSignal;
}

export function whenLeft(response: Response): AbortSignal {
  const left = new AbortController();
  response.on("close", () => left.abort());
  return left.signal;
}

/** Refuses a body by its announced length, before any of it is read. */
export function requireAtMost(request: Request, bytes: number, what: string): void {
  if (Number(request.headers["content-length"]) > bytes)
    throw new TooLarge(`${what} is over the limit of ${bytes / 1024 / 1024} MiB.`);
}

/** Serves the routes of api/ from their own descriptions: who may call, what comes in, and what goes out. */
export class Api {
  readonly router: Router = express.Router();

  constructor(readonly auth: Auth) {}

  on<In extends z.ZodType, Out extends z.ZodType>(
    route: Route<In, Out>,
    handler: (input: z.output<In>, call: Call) => z.input<Out> | Promise<z.input<Out>>,
  ): void {
    // Escaping can make a reply six times as large in JSON, and a worker also sends logs.
    const limit = route.access === "work" || route.access === "own" ? 32 * LIMITS.reply : 7 * LIMITS.reply;
    this.router[route.method](
      route.path,
      (request, _response, next) => {
        this.auth.admit(request, route.access);
        next();
      },
      express.json({ limit, type: () => true }),
      async (request, response) => {
        const input = route.input.safeParse(route.method === "get" ? request.query : (request.body ?? {}));
        if (!input.success) throw new UsageError(`${describeIssues(input.error)}.`);
        const call = {
          caller: this.auth.admit(request, route.access),
          id: String(request.params.id),
          left: whenLeft(response),
        };
        response.json(await handler(input.data, call));
      },
    );
  }
}
