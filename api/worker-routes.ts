import * as z from "zod";
import { Live } from "../run/live.ts";
import type { Settings } from "../settings/settings.ts";
import { milliseconds } from "../text/units.ts";
import { Nothing } from "./lane-routes.ts";
import { Order, Result } from "./orders.ts";
import { route } from "./route.ts";

/**
 * How long a worker may be silent before it loses its job, and how long the server holds its request for signals open.
 */
export function leaseTimes(
  { lease_timeout }: Pick<Settings, "lease_timeout">,
  worker: string,
): { leaseMs: number; holdMs: number } {
  const leaseMs = milliseconds(lease_timeout);
  // The server's own worker cannot lose its connection. If it is silent, the machine is only busy.
  return { leaseMs: worker.startsWith(OWN_WORKER) ? 20 * leaseMs : leaseMs, holdMs: leaseMs / 3 };
}

/** How the name of the server's own worker starts. */
export const OWN_WORKER = "server@";

/** How often a worker says that it is there. */
export const PRESENCE_MS = 5000;

const worker = z.string().min(1).max(100);

export const Presence = z.object({
  worker,
  jobs: z.array(z.enum(["turn", "evaluate"])),
  leaving: z.boolean().default(false),
});
export type Presence = z.infer<typeof Presence>;

export const Joined = z.object({
  run_id: z.string(),
  lanes: z.int(),
  eval_concurrency: z.int(),
  sandbox: z.enum(["auto", "bwrap", "none"]).optional(),
});
export type Joined = z.infer<typeof Joined>;

export const present = route("post", "/workers", "work", Presence, Joined);

export const Claim = z.object({ lease: z.string(), order: Order }).nullable();
export type Claim = z.infer<typeof Claim>;

export const claim = route("post", "/claims", "work", z.object({ job: z.string(), worker }), Claim);

export const Signals = z.object({ cancel: z.boolean(), messages: z.array(z.string()) });
export type Signals = z.infer<typeof Signals>;

/**
 * Keeps the lease alive. Answers as soon as the job is cancelled, or has a message beyond the `heard` that the worker
 * has.
 */
export const signals = route(
  "post",
  "/leases/:id/signals",
  "work",
  z.object({ heard: z.int(), cancelled: z.boolean() }),
  Signals,
);

/**
 * A job's log and spending so far. Sending it twice does no harm, since the log has an `offset` and the cost is a
 * total.
 */
export const Progress = z.object({
  offset: z.int().nonnegative(),
  log: z.base64(),
  usd: z.number().nonnegative(),
  live: Live.optional(),
});
export type Progress = z.infer<typeof Progress>;

export const progress = route("post", "/leases/:id/progress", "work", Progress, z.object({ quiet_ms: z.number() }));
export const finish = route("post", "/leases/:id/result", "work", Result, Nothing);
