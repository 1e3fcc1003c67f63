import { statfsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { EvaluationOrder, Measured } from "../api/orders.ts";
import type { Channel, WorkerEnvironment } from "../machine/environment.ts";
import { LOG_END_BYTES, tailLog } from "../platform/bounded-log.ts";
import { afterAwake } from "../platform/clock.ts";
import { removeTree } from "../platform/files.ts";
import { memoryCap } from "../platform/memory.ts";
import { KILLED } from "../platform/process.ts";
import { namesJudged } from "../receipts/policy.ts";
import type { Execution, FailureKind, Retry, Stage } from "../receipts/statement.ts";
import { guardedNames } from "../score/guards/guards.ts";
import { failuresIn } from "../score/reading/sample.ts";
import type { Isolation, Side } from "../score/schemas.ts";
import { showDuration } from "../text/units.ts";
import { printable, short, tail } from "../text/words.ts";
import { CurveReader } from "./curve-reader.ts";
import type { Isolator } from "./isolation.ts";
import { requireLinks } from "./linked-data.ts";
import type { Gathered } from "./next-run.ts";
import type { Command, Ended, Place } from "./places/place.ts";
import { progressOf } from "./progress.ts";
import { MOST_BYTES, type Recorder } from "./same/result.ts";

// One of the policy's commands, run once in a checkout that is ready for it.

const NAMES = { setup: "setup", check: "the check", same: "the check same", eval: "the evaluator" };
const LOW_DISK_BYTES = 32 * 1024 * 1024;
/** How many characters from the end of a command's output the lane gets: for its `own` command, and for any other. */
const OUTPUT_KEPT = { own: 16_384, usual: 2000 };

/** The tree itself is at fault. Any other error is the machine's. */
export class TreeFailure extends Error {
  constructor(
    readonly stage: Stage,
    readonly side: Side,
    detail: string,
    readonly kind: FailureKind = {},
  ) {
    super(detail);
  }
}

export function unlessFailed<T>(work: Promise<T>, otherwise: T): Promise<T> {
  return work.catch((error: unknown) => (error instanceof TreeFailure ? otherwise : Promise.reject(error)));
}

export interface RunContext extends Gathered {
  order: EvaluationOrder;
  environment: WorkerEnvironment;
  channel: Pick<Channel, "signal" | "log" | "show" | "keep">;
  place: Place;
  retried: Retry[];
  isolator: Isolator;
  /** For `PFC_SEED`. It changes with each sample, or with each pair. */
  seed: number;
  /** The curves and last output of the candidate's latest evaluator run. */
  latest?: Pick<Measured, "curves" | "output">;
  /** Where that run's `PFC_OUT` is, if it has been moved out of the checkout. */
  movedOutputs?: string;
}

export interface Ran {
  stdout: { text: string; cut: boolean };
  /** The end of it. */
  stderr: string;
  execution: Execution;
  wallMs: number;
  code: number;
  /** Only at the stage `same`, where a failure is a result like any other. */
  failure?: { text: string; cutOff: boolean };
}

export interface Watching {
  /** Gets all of stdout. */
  recorder?: Recorder;
  /** A limit that applies beside `eval_timeout`. */
  patienceMs?: number;
}

function whatEnded(
  { code, timedOut, outOfMemory }: Ended,
  { settings, usual_ms }: EvaluationOrder,
  stage: Command["stage"],
): string {
  if (outOfMemory) return `took more than memory_limit (${memoryCap(settings.memory_limit).text}) and was killed`;
  const usual = usual_ms !== undefined && stage === "eval" ? `, where main takes ${showDuration(usual_ms)}` : "";
  return timedOut
    ? `ran past eval_timeout (${settings.eval_timeout}) and was killed${usual}`
    : `exited with status ${code}`;
}

export async function runCommand(
  context: RunContext,
  command: Command,
  { recorder, patienceMs }: Watching = {},
): Promise<Ran> {
  const { order, environment, channel, place, executions, isolator, seed } = context;
  const { stage, text, side, commit, checkout, sealed } = command;
  const { settings, policy } = order;
  const evaluating = stage === "eval";
  await mkdir(join(checkout.root, policy.dir), { recursive: true });
  await removeTree(checkout.out);
  await mkdir(checkout.out);
  requireLinks(environment.home, policy.link);
  channel.log(`[pfc: ${stage} of ${side} ${short(commit)}: ${text}]\n`);

  const [stdout, stderr, output] = [tailLog(2 * LOG_END_BYTES), tailLog(OUTPUT_KEPT.own), tailLog(OUTPUT_KEPT.own)];
  const reader = new CurveReader(
    [...namesJudged(policy), ...guardedNames(settings.give_up)],
    side === "candidate" ? order.give_up : undefined,
  );
  const hopeless = new AbortController();
  const doing = { place: place.name, stage, side, run: executions.length, progress: progressOf(order, executions) };
  const onOutput = (chunk: Buffer, stream: "stdout" | "stderr"): void => {
    if (stream === "stdout") recorder?.write(chunk);
    if (recorder?.isFull) hopeless.abort();
    // What is compared can be gigabytes, and the log is for people.
    if (stream === "stdout" && stage === "same") return;
    output.write(chunk);
    channel.log(chunk);
    if (stream === "stderr") return void stderr.write(chunk);
    stdout.write(chunk);
    if (evaluating && reader.write(chunk)) channel.show(() => ({ ...doing, curves: reader.curves() }));
    if (reader.gaveUp) hopeless.abort();
  };
  const env = {
    // What setup builds is shared between runs, so setup gets no seed.
    ...(stage !== "setup" && { PFC_SEED: String(seed) }),
    // Python buffers its output when that goes to a pipe, and `give_up` would then see the curve only at the end.
    ...(settings.give_up.length > 0 && { PYTHONUNBUFFERED: "1" }),
  };
  const run = (pin: string[]): Promise<Ended & { isolation?: Isolation }> => {
    channel.show(() => doing);
    return place.run(command, { env, pin, onOutput, signal: AbortSignal.any([channel.signal, hopeless.signal]) });
  };
  const stopWaiting = patienceMs === undefined ? undefined : afterAwake(patienceMs, () => hopeless.abort());
  const ended = await (evaluating && place.sharesCores ? isolator.around(run) : run([])).finally(stopWaiting);
  channel.signal.throwIfAborted();
  requireLinks(environment.home, policy.link);
  if (evaluating) reader.write("\n");

  const { code, timedOut, ms, cpuMs, isolation, outOfMemory } = ended;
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
  const printed = printable(output.tail().text).trimEnd();
  if (evaluating && side === "candidate")
    context.latest = { curves: reader.curves(), output: printed.slice(-OUTPUT_KEPT[order.command ? "own" : "usual"]) };
  if (reader.gaveUp) throw new TreeFailure(stage, side, `pfc gave up on it: ${reader.gaveUp}.`, { gave_up: true });
  const ran = { stdout: stdout.tail(), stderr: stderr.tail().text, execution, wallMs: ms, code };
  const stopped = hopeless.signal.aborted;
  if (code === 0 && !timedOut && !outOfMemory && !stopped) return ran;

  const end = tail(printed);
  const { bavail, bsize } = statfsSync(checkout.gitDir);
  if (bavail * bsize < LOW_DISK_BYTES) throw new Error("the disk is full");
  if (code === KILLED && !timedOut && !outOfMemory && !stopped)
    throw new Error(`${NAMES[stage]} was killed, perhaps for lack of memory`);
  if (place.sandbox !== "none" && /^(bwrap|sandbox-exec): /.test(end))
    throw new Error(sealed ? "the sandbox did not start. The evaluation's log says why" : end);
  const workloads = evaluating && failuresIn(stdout.tail().text, policy);
  const how = !stopped
    ? whatEnded(ended, order, stage)
    : recorder?.isFull
      ? `printed more than ${MOST_BYTES / 2 ** 30} GiB, which is the most that pfc compares`
      : `was still running after ${showDuration(ms)}, and was stopped`;
  if (stage === "same") {
    // From 126 on, the status is the shell's: the command was not found, or died of a signal.
    const cutOff = stopped || timedOut || outOfMemory === true || code >= 126;
    return { ...ran, failure: { text: `${how}.${end && ` Its stderr ends:\n${end}`}`, cutOff } };
  }
  const detail = `${NAMES[stage]} ${how}${workloads ? `, and ${workloads}` : "."} ${end ? `Its output ends:\n${end}` : "It printed nothing."}`;
  const { advice, folder } = ended.explain?.(end) ?? {};
  // Beside hidden data, even the choice of a folder could carry that data out.
  const kind = { timed_out: timedOut || undefined, refused_write: sealed ? undefined : folder };
  throw new TreeFailure(stage, side, advice ? `${detail}\n${advice}` : detail, kind);
}
