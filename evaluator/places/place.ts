import type { EvaluationOrder, Measured } from "../../api/orders.ts";
import { isAgentKey } from "../../lanes/backends/registry.ts";
import type { WorkerEnvironment } from "../../machine/environment.ts";
import { userEnv } from "../../machine/environment.ts";
import type { Env } from "../../platform/git/git.ts";
import type { Side } from "../../score/schemas.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Checkout } from "../checkout.ts";

// Where an evaluation's commands run: here, in a container, on an ssh host or in a Slurm job. The checkout on this
// machine is always the true one. A place that cannot see it keeps a copy, and brings back what pfc reads.

export interface Command {
  stage: "setup" | "check" | "eval";
  text: string;
  side: Side;
  commit: string;
  checkout: Checkout;
  /** The hidden paths that it sees. It then has no way to pass them on. */
  sealed?: string[];
}

export interface Running {
  /** pfc's own variables for it. The place adds those for the slot and for its folders. */
  env: Record<string, string>;
  /** The words that confine it to some cores. */
  pin: string[];
  /** When this aborts, the command gets SIGTERM, and ten seconds before SIGKILL. */
  signal: AbortSignal;
  onOutput(chunk: Buffer, stream: "stdout" | "stderr"): void;
}

export interface Ended {
  code: number;
  timedOut: boolean;
  outOfMemory?: boolean;
  /** `PFC_OUT` is known to be empty there, so there is nothing to fetch. */
  noOutputs?: boolean;
  /** Taken where it ran. */
  ms: number;
  cpuMs?: number;
}

/** One evaluation stays in one place, from its opening to its close. */
export interface Place {
  /** For receipts and the status. This machine has none. */
  name?: string;
  /** The digest of its container's image. */
  image?: string;
  sandbox: Measured["sandbox"];
  /** Whether this worker's lanes could disturb it. */
  sharesCores: boolean;
  /** Throws if the place itself fails. */
  run(command: Command, running: Running): Promise<Ended>;
  /** Brings what the last command left in `PFC_OUT` to the checkout's own such folder. */
  fetchOutputs?(checkout: Checkout): Promise<void>;
  close?(): Promise<void>;
}

export interface Opening {
  order: Pick<EvaluationOrder, "settings" | "workspace" | "policy" | "image">;
  environment: Pick<WorkerEnvironment, "dir" | "home" | "secrets" | "sandbox">;
  /** Which of this worker's evaluation slots it is, from 0. */
  slot: number;
  signal: AbortSignal;
  /** Says what the opening waits for. */
  waiting(text: string): void;
}

/** The place cannot be had now. Another may do, or this one later. */
export class Unreachable extends Error {}

/** The user's variables, without agents' keys. */
export function evaluatorEnv(settings: Settings): Env {
  return Object.fromEntries(
    Object.entries(userEnv()).filter(([name]) => !isAgentKey(settings, name) || settings.eval_env.includes(name)),
  );
}

/** A container or another machine has an environment of its own, and gets only the variables in `eval_env`. */
export function passedEnv({ eval_env }: Settings): Env {
  return Object.fromEntries(eval_env.map((name) => [name, process.env[name]]));
}
