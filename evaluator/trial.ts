import { statfsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { EvaluationOrder } from "../api/orders.ts";
import { isAgentKey, loginPaths } from "../lanes/backends/registry.ts";
import { slotEnv } from "../machine/devices.ts";
import type { Channel, WorkerEnvironment } from "../machine/environment.ts";
import { commonMounts, sealedMounts, userEnv } from "../machine/environment.ts";
import { LOG_END_BYTES, tailLog } from "../platform/bounded-log.ts";
import { pathFrom } from "../platform/files.ts";
import type { Env } from "../platform/git/git.ts";
import { placeLinks } from "../platform/git/work-tree.ts";
import { KILLED, runShell } from "../platform/process.ts";
import { privateTempEnv, sandboxArgs } from "../platform/sandbox.ts";
import { globMatcher } from "../receipts/path-rules.ts";
import { namesJudged, sealsEvaluator } from "../receipts/policy.ts";
import type { Execution, Retry, Stage } from "../receipts/statement.ts";
import { keptMetrics } from "../score/metrics.ts";
import { readScore } from "../score/read.ts";
import { failureStands, passesOwed } from "../score/retries.ts";
import type { Isolation, ScoreFormat, Side } from "../score/schemas.ts";
import type { Settings } from "../settings/settings.ts";
import { milliseconds } from "../text/units.ts";
import { short, tail } from "../text/words.ts";
import type { Checkout } from "./checkout.ts";
import type { Isolator } from "./isolation.ts";
import { requireLinks } from "./linked-data.ts";

const NAMES = { setup: "setup", check: "the check", eval: "the evaluator" };
const LOW_DISK_BYTES = 32 * 1024 * 1024;

/** The tree itself is at fault. Any other error is the machine's. */
export class TreeFailure extends Error {
  constructor(
    readonly stage: Stage,
    readonly side: Side,
    detail: string,
  ) {
    super(detail);
  }
}

function evaluatorEnv(settings: Settings): Env {
  return Object.fromEntries(
    Object.entries(userEnv()).filter(([name]) => !isAgentKey(settings, name) || settings.eval_env.includes(name)),
  );
}

interface Ran {
  stdout: { text: string; cut: boolean };
  execution: Execution;
  wallMs: number;
}

export interface TrialContext {
  order: EvaluationOrder;
  environment: WorkerEnvironment;
  channel: Pick<Channel, "signal" | "log">;
  /** Which of this worker's evaluation slots it runs in, from 0. */
  slot: number;
  executions: Execution[];
  retried: Retry[];
  isolator: Isolator;
  /** For `PFC_SEED`. It changes with each sample, or with each pair. */
  seed: number;
}

/** Runs the policy's commands on one commit, each in a checkout that nothing has touched but setup. */
export class Trial {
  format: ScoreFormat | undefined;
  printed: number | undefined;
  /** For each run so far, whether it failed. */
  private readonly failed = { setup: [] as boolean[], sample: [] as boolean[] };

  constructor(
    private readonly context: TrialContext,
    private readonly checkout: Checkout,
    private readonly side: Side,
    private readonly commit: string,
  ) {}

  /** `failures` are those of this work's check in earlier evaluations. Its second one ever stands. */
  async check(command: string, failures: number): Promise<void> {
    for (let passes = 0; passes < passesOwed(failures); passes++) {
      await this.prepare();
      try {
        await this.execute("check", command);
      } catch (error) {
        if (!(error instanceof TreeFailure) || failures > 0) throw error;
        this.noteRetry(error);
        return this.check(command, 1);
      }
    }
  }

  sample(): Promise<void> {
    return this.withRetries(
      this.failed.sample,
      () => this.prepare(),
      () => this.readSample(),
    );
  }

  private async withRetries(failed: boolean[], before: () => Promise<void>, work: () => Promise<void>): Promise<void> {
    for (;;) {
      await before();
      try {
        await work();
        return void failed.push(false);
      } catch (error) {
        failed.push(true);
        // A lane's own command may be meant to fail.
        if (!(error instanceof TreeFailure) || this.context.order.command || failureStands(failed)) throw error;
        this.noteRetry(error);
      }
    }
  }

  private noteRetry({ side, stage }: TreeFailure): void {
    this.context.retried.push({ side, stage });
    this.context.channel.log(`[pfc: that failed at the ${stage} stage, and is tried again]\n`);
  }

  private async readSample(): Promise<void> {
    const { policy, command, format, holdout } = this.context.order;
    const { stdout, execution, wallMs } = await this.execute(
      "eval",
      command ?? ((holdout && policy.holdout) || policy.eval),
    );
    const text = stdout.cut ? stdout.text.slice(stdout.text.indexOf("\n") + 1) : stdout.text;
    const timings = {
      "pfc.wall_ms": Number(wallMs.toFixed(3)),
      ...(execution.cpu_ms !== undefined && { "pfc.cpu_ms": execution.cpu_ms }),
    };
    const ruled = readScore(text, policy, format ?? this.format, timings);
    // A holdout or a lane's own command need not print its score as the evaluator does.
    const plain =
      "error" in ruled && (holdout || (command && policy.primary))
        ? readScore(text, { comma: policy.comma }, undefined, timings)
        : ruled;
    const reading = "score" in plain ? plain : ruled;
    if ("score" in reading) {
      execution.metrics = keptMetrics(reading.metrics, namesJudged(policy));
      this.printed = reading.printed;
      execution.score = reading.score;
      this.format ??= reading.format;
    } else if (!command) {
      const hint = stdout.cut ? " Only the last 8 MiB of its output are read." : "";
      throw new TreeFailure("score", this.side, `${reading.error}${hint}\n${tail(stdout.text, 5)}`.trim());
    }
  }

  private prepare(): Promise<void> {
    return this.withRetries(
      this.failed.setup,
      () => this.checkout.reset(this.commit, this.context.order),
      () => this.setUp(),
    );
  }

  private async setUp(): Promise<void> {
    const { checkout, commit, context } = this;
    const { setup, dir } = context.order.policy;
    const inputs = context.order.settings.setup_inputs;
    if (!setup) return;
    if (await checkout.setups.restore(commit, inputs.length > 0 ? globMatcher(inputs, dir, true) : () => true)) return;
    await checkout.setups.record(commit, inputs.length > 0, async () => void (await this.execute("setup", setup)));
    await checkout.emptyTemp();
  }

  private async execute(stage: keyof typeof NAMES, command: string): Promise<Ran> {
    const { order, environment } = this.context;
    const { policy } = order;
    if (stage === "setup" || order.command || !(order.holdout || sealsEvaluator(policy)))
      return this.runCommand(stage, command);
    const { hidden = [] } = policy;
    requireLinks(environment.home, hidden, "hidden");
    try {
      await placeLinks(hidden, environment.home, join(this.checkout.root, policy.dir));
      return await this.runCommand(
        stage,
        command,
        hidden.map((path) => pathFrom(environment.home, path)),
      );
    } finally {
      await this.checkout.discard();
    }
  }

  /** With `sealed`, the command sees those hidden paths, and has no way to pass them on. */
  private async runCommand(stage: keyof typeof NAMES, command: string, sealed?: string[]): Promise<Ran> {
    const {
      checkout,
      side,
      context: { order, environment, channel, slot, executions, isolator, seed },
    } = this;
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
      mentions: [...mounts.mentions, command],
    });
    const [stdout, output] = [tailLog(2 * LOG_END_BYTES), tailLog(4096)];
    channel.log(`[pfc: ${stage} of ${side} ${short(this.commit)}: ${command}]\n`);
    const env = {
      ...evaluatorEnv(settings),
      ...slotEnv(settings.devices, slot),
      ...privateTempEnv(environment.sandbox, checkout.temp),
    };
    const run = async (
      pin: string[],
    ): Promise<Awaited<ReturnType<typeof runShell>> & { ms: number; isolation?: Isolation }> => {
      const started = performance.now();
      const ended = await runShell(command, {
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
    throw new TreeFailure(
      stage,
      side,
      `${NAMES[stage]} ${what}. ${end ? `Its output ends:\n${end}` : "It printed nothing."}`,
    );
  }
}
