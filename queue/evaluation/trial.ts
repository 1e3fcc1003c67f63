import { statfsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { LOG_END_BYTES, tailLog } from "../../platform/bounded-log.ts";
import type { Env } from "../../platform/git.ts";
import { KILLED, runShell } from "../../platform/process.ts";
import { jailFor, privateTempEnv } from "../../platform/sandbox.ts";
import { short, tail } from "../../platform/text.ts";
import type { Side } from "../../receipts/compare.ts";
import { globMatcher } from "../../receipts/path-rules.ts";
import { readScore, type ScoreFormat } from "../../receipts/score.ts";
import type { Execution, Stage } from "../../receipts/statement.ts";
import type { EvaluationOrder } from "../../run/orders.ts";
import type { Settings } from "../../run/settings.ts";
import { agentHome, type Channel, commonWalls, type Site, userEnv } from "../../run/site.ts";
import { milliseconds } from "../../run/units.ts";
import type { Checkout } from "./checkout.ts";

const AGENT_KEYS = /^(ANTHROPIC|OPENAI|AZURE_OPENAI|CLAUDE|CODEX)_|^AWS_BEARER_TOKEN_BEDROCK$/;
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

function evaluatorEnv({ providers, eval_env }: Settings): Env {
  const keys = Object.values(providers).map(({ api_key_env }) => api_key_env);
  const isKey = (name: string): boolean => AGENT_KEYS.test(name) || keys.includes(name);
  return Object.fromEntries(Object.entries(userEnv()).filter(([name]) => !isKey(name) || eval_env.includes(name)));
}

export interface Bench {
  order: EvaluationOrder;
  site: Site;
  channel: Pick<Channel, "signal" | "log">;
  executions: Execution[];
}

/** Runs the policy's commands on one commit, each in a checkout that nothing has touched but setup. */
export class Trial {
  format: ScoreFormat | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly checkout: Checkout,
    private readonly side: Side,
    private readonly commit: string,
  ) {}

  async check(command: string): Promise<void> {
    await this.prepare();
    await this.execute("check", command);
  }

  async sample(): Promise<void> {
    const { policy, command, format } = this.bench.order;
    await this.prepare();
    const { stdout, execution } = await this.execute("eval", command ?? policy.eval);
    const reading = readScore(
      stdout.cut ? stdout.text.slice(stdout.text.indexOf("\n") + 1) : stdout.text,
      policy,
      format ?? this.format,
    );
    if ("score" in reading) {
      execution.score = reading.score;
      this.format ??= reading.format;
    } else if (!command) {
      const hint = stdout.cut ? " Only the last 8 MiB of its output are read." : "";
      throw new TreeFailure("score", this.side, `${reading.error}${hint}\n${tail(stdout.text, 5)}`.trim());
    }
  }

  private async prepare(): Promise<void> {
    const { checkout, commit, bench } = this;
    const { policy, settings } = bench.order;
    const { setup } = policy;
    await checkout.reset(commit, bench.order);
    if (!setup) return;
    if (await checkout.setups.restore(commit, globMatcher(settings.setup_inputs, policy.dir, true))) return;
    await checkout.setups.record(commit, async () => void (await this.execute("setup", setup)));
    await checkout.emptyTemp();
  }

  private async execute(
    stage: keyof typeof NAMES,
    command: string,
  ): Promise<{ stdout: { text: string; cut: boolean }; execution: Execution }> {
    const {
      checkout,
      side,
      bench: { order, site, channel, executions },
    } = this;
    const { settings, workspace, policy } = order;
    const walls = commonWalls(site, settings, workspace, checkout.temp);
    const cwd = join(checkout.root, policy.dir);
    await mkdir(cwd, { recursive: true });
    const jail = jailFor(site.sandbox, {
      ...walls,
      hidden: [...walls.hidden, agentHome("claude"), agentHome("codex"), join(homedir(), ".claude.json")],
      own: [checkout.root],
      readOnly: [...walls.readOnly, checkout.gitDir],
      mentions: [...walls.mentions, command],
    });
    const [stdout, output] = [tailLog(2 * LOG_END_BYTES), tailLog(4096)];
    channel.log(`[pfc: ${stage} of ${side} ${short(this.commit)}: ${command}]\n`);
    const started = performance.now();
    const { code, timedOut } = await runShell(command, {
      cwd,
      env: { ...evaluatorEnv(settings), ...privateTempEnv(site.sandbox, checkout.temp) },
      jail,
      signal: channel.signal,
      timeoutMs: milliseconds(settings.eval_timeout),
      onOutput: (chunk, stream) => {
        if (stream === "stdout") stdout.write(chunk);
        output.write(chunk);
        channel.log(chunk);
      },
    });
    channel.signal.throwIfAborted();
    const execution: Execution = { side, stage, exit_code: code, ms: Math.round(performance.now() - started) };
    executions.push(execution);
    if (code === 0) return { stdout: stdout.tail(), execution };

    const end = tail(output.tail().text);
    const { bavail, bsize } = statfsSync(checkout.gitDir);
    if (bavail * bsize < LOW_DISK_BYTES) throw new Error("the disk is full");
    if (code === KILLED && !timedOut) throw new Error(`${NAMES[stage]} was killed, perhaps for lack of memory`);
    if (site.sandbox === "bwrap" && end.startsWith("bwrap: ")) throw new Error(end);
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
