import type { Readable } from "node:stream";
import { type Env, outsideAnyRepository } from "../platform/git/git.ts";
import type { Origin } from "../platform/git/origin.ts";
import type { Mounts, Sandbox } from "../platform/sandbox.ts";
import { chooseSandbox } from "../platform/sandbox.ts";
import { hasSecrets } from "../receipts/policy.ts";
import type { Live } from "../run/live.ts";
import type { Settings } from "../settings/settings.ts";
import type { LaneControl } from "./lane-control.ts";

/** The machine that a job runs on. */
export interface WorkerEnvironment {
  /** For clones and checkouts. Nothing in it is the only copy of finished work. */
  dir: string;
  server: string;
  origin: Origin;
  sandbox: Sandbox;
  /** Where linked paths and `cmd` programs are found: on the server, the workspace. */
  home: string;
  /** Files that hold this worker's secrets. */
  secrets: string[];
  lanes?: LaneControl;
}

/** How a running job talks to the server. */
export interface Channel {
  /** Aborts when the job is no longer wanted. */
  signal: AbortSignal;
  log(output: string | Buffer): void;
  /** What the job has cost so far, in total. */
  spend(usd: number): void;
  /** How long ago the agent last waited on the server or called it. */
  quietMs(): Promise<number>;
  onMessage(listener: (text: string) => void): void;
  /** Gives the agent a message from its own worker. */
  tell(text: string): void;
  /** Reports what an evaluation is doing. `live` is called only when a report is actually sent. */
  show(live: () => Live): void;
  /** Stores one of an evaluator's outputs with the run. */
  keep(file: Readable): Promise<{ id: string; bytes: number }>;
}

const OWN_VARIABLES =
  /^PFC_(TOKEN|WORKER_TOKEN|URL|PURPOSE|ROLE|LANE|TURN|CONTEXT|SCHEMA|REPLY|INBOX|SLOT|SEED|OUT|WORKSPACE|CHECKOUT|PUSHER|REDIS_URL|BRIDGE_TOKEN|BRIDGE_SECRET|NOTIFY)(_FILE)?$/;

/** The user's environment without pfc's own tokens and variables. It still holds their credentials. */
export function userEnv(): Env {
  return Object.fromEntries(
    Object.entries(outsideAnyRepository(process.env)).filter(([name]) => !OWN_VARIABLES.test(name)),
  );
}

export function sandboxFor(settings: Settings): ReturnType<typeof chooseSandbox> {
  return chooseSandbox(settings.sandbox, hasSecrets(settings));
}

/** A server that leaves all jobs to workers runs nothing that needs a sandbox. */
export function serverSandbox(settings: Settings): ReturnType<typeof chooseSandbox> {
  return settings.local_jobs.length > 0 ? sandboxFor(settings) : { sandbox: "none" };
}

/** The mounts for a command that can read hidden data. It gets no network, and nothing that it writes outlasts it. */
export function sealedMounts({ shared, hidden, readOnly, ...mounts }: Mounts, data: string[]): Mounts {
  return {
    ...mounts,
    shared: [],
    hidden: [...hidden, ...shared],
    readOnly: [...readOnly, ...data],
    masked: [],
    offline: true,
  };
}
