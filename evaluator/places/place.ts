import type { EvaluationOrder, Measured } from "../../api/orders.ts";
import type { WorkerEnvironment } from "../../machine/environment.ts";
import type { Fingerprints, Target } from "../../platform/fingerprints.ts";
import type { Env } from "../../platform/git/git.ts";
import type { Side } from "../../score/schemas.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Checkout } from "../checkout.ts";

// Where an evaluation's commands run: here, in a container, on an ssh host or in a Slurm job. The checkout on this
// machine is always the true one. A place that cannot see it keeps a copy, and brings back what pfc reads.

export interface Command {
  stage: "setup" | "check" | "same" | "eval";
  text: string;
  side: Side;
  commit: string;
  checkout: Checkout;
  /** The hidden paths that this command may read. Such a command gets no network, and no shared folder to write to. */
  sealed?: string[];
}

export interface Running {
  /** pfc's variables for the command. The place adds those that name the slot and its folders. */
  env: Record<string, string>;
  /** Words to put before the command, such as `taskset …`, which keep it on some cores. */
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
  /** The command's duration, measured on the machine where it ran. */
  ms: number;
  cpuMs?: number;
  /** What a failure's output shows that the place kept from the command, and the `folder` that it could not write. */
  explain?(output: string): { advice?: string; folder?: string };
}

/** One evaluation stays in one place, from its opening to its close. */
export interface Place {
  /** The place's name in receipts and the status. This machine has none. */
  name?: string;
  /** The digest of its container's image. */
  image?: string;
  sandbox: Measured["sandbox"];
  /** Whether this worker's lanes run on the same cores, and so could disturb a timing. */
  sharesCores: boolean;
  /** Throws if the place itself fails. */
  run(command: Command, running: Running): Promise<Ended>;
  /** Takes the fingerprints where the commands run. A place that has this machine's files leaves it out. */
  look?(targets: Target[], known: Fingerprints): Promise<Fingerprints>;
  /** Throws if a copy of the linked data has changed since the first command. */
  requireIntact?(): Promise<void>;
  /** Copies what the last command left in `PFC_OUT` back to this machine. */
  fetchOutputs?(checkout: Checkout): Promise<void>;
  close?(): Promise<void>;
}

export interface Opening {
  order: Pick<EvaluationOrder, "settings" | "workspace" | "policy" | "image">;
  environment: Pick<WorkerEnvironment, "dir" | "home" | "secrets" | "sandbox">;
  /** Which of this worker's evaluation slots it is, from 0. */
  slot: number;
  signal: AbortSignal;
  /** Reports why the place is not ready yet, such as a Slurm job's reason for waiting. */
  waiting(text: string): void;
}

/** The place cannot be reached now. The evaluation can use another place, or try this one later. */
export class Unreachable extends Error {}

/** A container or another machine has an environment of its own, and gets only the variables that the owner names. */
export function passedEnv({ eval_env, pass_env }: Settings): Env {
  return Object.fromEntries([...eval_env, ...pass_env].map((name) => [name, process.env[name]]));
}
