import { statfsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { EvaluationOrder } from "../api/orders.ts";
import { isAgentKey, loginPaths } from "../lanes/backends/registry.ts";
import { slotEnv } from "../machine/devices.ts";
import type { Channel, WorkerEnvironment } from "../machine/environment.ts";
import { commonMounts, sealedMounts, userEnv } from "../machine/environment.ts";
import { LOG_END_BYTES, tailLog } from "../platform/bounded-log.ts";
import type { Env } from "../platform/git/git.ts";
import { KILLED, runShell } from "../platform/process.ts";
import { privateTempEnv, sandboxArgs } from "../platform/sandbox.ts";
import type { Execution, Retry, Stage } from "../receipts/statement.ts";
import { failuresIn } from "../score/sample.ts";
import type { Isolation, Side } from "../score/schemas.ts";
import type { Settings } from "../settings/settings.ts";
import { milliseconds } from "../text/units.ts";
import { short, tail } from "../text/words.ts";
import type { Checkout } from "./checkout.ts";
import type { Isolator } from "./isolation.ts";
import { requireLinks } from "./linked-data.ts";
import type { Gathered } from "./next-run.ts";

// One of the policy's commands, run once in a checkout that is ready for it.

const NAMES = { setup: "setup", check: "the check", eval: "the evaluator" };
const LOW_DISK_BYTES = 32 * 1024 * 1024;

/** The tree itself is at fault. Any other error is the machine's. */
export class TreeFailure extends Error {
  constructor(
    readonly stage: Stage,
    readonly side: Side,
    detail: string,
    readonly timedOut = false,
  ) {
    super(detail);
  }
}

export interface TrialContext extends Gathered {
  order: EvaluationOrder;
  environment: WorkerEnvironment;
  channel: Pick<Channel, "signal" | "log">;
  /** Which of this worker's evaluation slots it runs in, from 0. */
  slot: number;
  retried: Retry[];
  isolator: Isolator;
  /** For `PFC_SEED`. It changes with each sample, or with each pair. */
  seed: number;
}

export interface Command {
  stage: keyof typeof NAMES;
  text: string;
  side: Side;
  commit: string;
  checkout: Checkout;
  /** The hidden paths that it sees. It then has no way to pass them on. */
  sealed?: string[];
}

export interface Ran {
  stdout: { text: string; cut: boolean };
  execution: Execution;
  wallMs: number;
}

function evaluatorEnv(settings: Settings): Env {
  return Object.fromEntries(
    Object.entries(userEnv()).filter(([name]) => !isAgentKey(settings, name) || settings.eval_env.includes(name)),
  );
}

export async function runCommand(
  context: TrialContext,
  { stage, text, side, commit, checkout, sealed }: Command,
): Promise<Ran> {
  const { order, environment, channel, slot, executions, isolator, seed } = context;
  const { settings, workspace, policy } = order;
  const usual = commonMounts(environment, settings, workspace, checkout.temp);
  const mounts = sealed ? sealedMounts(usual, sealed) : usual;
  const cwd = join(checkout.root, policy.dir);
  await mkdir(cwd, { recursive: true });
  requireLinks(environment.home, policy.link);
  const wrapper = sandboxArgs(environment.sandbox, {
    ...mounts,
    hidden: [...mounts.hidden, ...loginPaths(settings)],
    own: [checkout.root],
    readOnly: [...mounts.readOnly, checkout.gitDir],
    mentions: [...mounts.mentions, text],
  });
  const [stdout, output] = [tailLog(2 * LOG_END_BYTES), tailLog(4096)];
  channel.log(`[pfc: ${stage} of ${side} ${short(commit)}: ${text}]\n`);
  const env = {
    ...evaluatorEnv(settings),
    ...slotEnv(settings.devices, slot),
    ...privateTempEnv(environment.sandbox, checkout.temp),
  };
  const run = async (
    pin: string[],
  ): Promise<Awaited<ReturnType<typeof runShell>> & { ms: number; isolation?: Isolation }> => {
    const started = performance.now();
    const ended = await runShell(text, {
      cwd,
      // Setup's output is shared between runs, so it gets no seed.
      env: stage === "setup" ? env : { ...env, PFC_SEED: String(seed) },
      wrapper: [...pin, ...wrapper],
      signal: channel.signal,
      timeoutMs: milliseconds(settings.eval_timeout),
      onOutput: (chunk, stream) => {
        if (stream === "stdout") stdout.write(chunk);
        output.write(chunk);
        channel.log(chunk);
      },
    });
    return { ...ended, ms: performance.now() - started };
  };
  const { code, timedOut, ms, cpuMs, isolation } = await (stage === "eval" ? isolator.around(run) : run([]));
  channel.signal.throwIfAborted();
  requireLinks(environment.home, policy.link);
  const execution: Execution = {
    side,
    stage,
    exit_code: sealed ? Math.min(1, code) : code,
    ms: Math.round(ms),
    cpu_ms: cpuMs,
    isolation,
    seed: stage === "setup" ? undefined : seed,
  };
  executions.push(execution);
  if (code === 0) return { stdout: stdout.tail(), execution, wallMs: ms };

  const end = tail(output.tail().text);
  const { bavail, bsize } = statfsSync(checkout.gitDir);
  if (bavail * bsize < LOW_DISK_BYTES) throw new Error("the disk is full");
  if (code === KILLED && !timedOut) throw new Error(`${NAMES[stage]} was killed, perhaps for lack of memory`);
  if (environment.sandbox === "bwrap" && end.startsWith("bwrap: "))
    throw new Error(sealed ? "the sandbox did not start. The evaluation's log says why" : end);
  const what = timedOut
    ? `ran past eval_timeout (${settings.eval_timeout}) and was killed`
    : `exited with status ${code}`;
  const workloads = stage === "eval" && failuresIn(stdout.tail().text, policy);
  throw new TreeFailure(
    stage,
    side,
    `${NAMES[stage]} ${what}${workloads ? `, and ${workloads}` : "."} ${end ? `Its output ends:\n${end}` : "It printed nothing."}`,
    timedOut,
  );
}
