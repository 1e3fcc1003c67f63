import { ask } from "../../machine/ask.ts";
import type { Settings } from "../../settings/settings.ts";
import { bytesOf, milliseconds } from "../../text/units.ts";

// The command lines of Slurm's programs.

/** An evaluation may build and check twice, beside its runs. */
const OTHER_COMMANDS = 4;
const USUAL_RUNS = 4;

/** Starts one of Slurm's programs without the user's defaults for it, such as `SQUEUE_STATES`, which would hide jobs. */
export function unfiltered(program: "squeue" | "scancel" | "sinfo"): string[] {
  const defaults = Object.keys(process.env).filter((name) => name.startsWith(`${program.toUpperCase()}_`));
  return ["env", ...defaults.flatMap((name) => ["-u", name]), program];
}

export function sbatchWords({ slurm_args, memory_limit }: Settings): string[] {
  const bytes = bytesOf(memory_limit);
  const memory =
    bytes && !slurm_args.some((word) => word.startsWith("--mem")) ? [`--mem=${Math.ceil(bytes / 2 ** 20)}M`] : [];
  return ["sbatch", "--parsable", "--no-requeue", "--output=/dev/null", ...memory, ...slurm_args];
}

/** Submits nothing. Returns what Slurm says of such a job, and throws if it would refuse it. */
export function trySbatch(settings: Settings, signal: AbortSignal): Promise<string> {
  const toStdout = 'said=$("$@" 2>&1) && echo "$said" || { echo "$said" >&2; exit 1; }';
  return ask(["sh", "-c", toStdout, "pfc", ...sbatchWords(settings), "--test-only", "--wrap", "true"], signal);
}

/** The most minutes that the job's partition allows. */
async function mostMinutes(settings: Settings): Promise<number> {
  const signal = AbortSignal.timeout(60_000);
  const partition = /in partition (\S+)/.exec(await trySbatch(settings, signal))?.[1];
  const rows = await ask([...unfiltered("sinfo"), "--all", "--noheader", "--format=%R %l"], signal);
  const row = rows.split("\n").find((one) => one.startsWith(`${partition} `));
  const limit = / (?:(\d+)-)?(?:(\d+):)?(\d+):\d+$/.exec(row ?? "");
  const [, days = 0, hours = 0, minutes] = limit ?? [];
  return limit ? 60 * (24 * Number(days) + Number(hours)) + Number(minutes) : Number.POSITIVE_INFINITY;
}

const limits = new Map<string, number>();

/**
 * A job with no time of its own gets the partition's default, which may cut it short at every try. So it asks for what
 * an evaluation can take, as far as the partition allows.
 */
export async function timeWords(settings: Settings): Promise<string[]> {
  const { slurm_args, eval_timeout, decide_time, repeats } = settings;
  if (process.env.SBATCH_TIMELIMIT || slurm_args.some((word) => /^(-t|--time(=|$))/.test(word))) return [];
  // Slurm cannot tell while the nodes are down. The job should then wait for them.
  const most = limits.get(`${slurm_args}`) ?? (await mostMinutes(settings).catch(() => undefined));
  if (most) limits.set(`${slurm_args}`, most);
  const commands = OTHER_COMMANDS + (repeats === "auto" ? USUAL_RUNS : 2 * repeats);
  const minutes = Math.ceil((commands * milliseconds(eval_timeout) + milliseconds(decide_time)) / 60_000);
  return [`--time=${Math.min(minutes, most ?? minutes)}`];
}
