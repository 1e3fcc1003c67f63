import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ask } from "../../machine/ask.ts";
import { awakeMs } from "../../platform/clock.ts";
import { removeTree } from "../../platform/files.ts";
import type { Settings } from "../../settings/settings.ts";
import { bytesOf } from "../../text/units.ts";
import type { Opening, Place } from "./place.ts";
import { evaluatorEnv } from "./place.ts";
import { runRemotely } from "./remote-command.ts";
import { writeUndo } from "./undo.ts";

// One Slurm job for each evaluation, on a file system that the nodes share with pfc. The job only holds its
// allocation, and each command is a step in it.

/** The job's script. It writes its node's name, and ends by itself if pfc stops writing to the file `beat`. */
const JOB_SCRIPT = 'hostname > started; while [ "$(cat beat)" != "$last" ]; do last=$(cat beat); sleep 120; done';
const BEAT_MS = 20_000;
const LOOK_EVERY_MS = 200;
/**
 * Slurm's manual asks that squeue is not called in a tight loop. So one call serves all jobs, and calls get rarer as a
 * job waits.
 */
const SQUEUE_MS = { first: 3000, most: 60_000 };

let queue: { at: number; reasons: Promise<Map<string, string>> } | undefined;

/** What each of the user's jobs waits for, as Slurm had it at `since` or later. */
function reasonsSince(since: number): Promise<Map<string, string>> {
  if (!queue || queue.at < since) {
    const listed = ask(["squeue", "--me", "--noheader", "--format=%i %T (%r)"], AbortSignal.timeout(SQUEUE_MS.most));
    queue = {
      at: awakeMs(),
      reasons: listed.then(
        (rows) => new Map([...rows.matchAll(/^(\d+) (.*)/gm)].map(([, id = "", reason = ""]) => [id, reason])),
      ),
    };
  }
  return queue.reasons;
}

/** Waits for the job to start, and returns its node. */
async function startOf(id: string, dir: string, { signal, waiting }: Opening): Promise<string> {
  // Listing the folder makes NFS refresh its cache, so that the new file shows up.
  const node = (): string =>
    readdirSync(dir).includes("started") ? readFileSync(join(dir, "started"), "utf8").trim() : "";
  waiting(`Slurm job ${id} is submitted`);
  for (let [pause, asked] = [SQUEUE_MS.first, awakeMs()]; !node(); await delay(LOOK_EVERY_MS, undefined, { signal })) {
    if (awakeMs() < asked + pause) continue;
    const reasons = await reasonsSince(asked + pause / 2).catch(() => undefined);
    [pause, asked] = [Math.min(SQUEUE_MS.most, 2 * pause), awakeMs()];
    const reason = reasons?.get(id);
    if (reasons && !node() && (!reason || (reason.startsWith("RUNNING") && pause === SQUEUE_MS.most)))
      throw new Error(
        `Slurm job ${id} did not report from its node. If it was not cancelled, set PFC_HOME to a folder that the nodes share`,
      );
    waiting(`Slurm job ${id} is ${reason ?? "submitted, and squeue does not answer"}`);
  }
  return node();
}

export function sbatchWords({ slurm_args, memory_limit }: Settings): string[] {
  const bytes = bytesOf(memory_limit);
  const memory =
    bytes && !slurm_args.some((word) => word.startsWith("--mem")) ? [`--mem=${Math.ceil(bytes / 2 ** 20)}M`] : [];
  return ["sbatch", "--parsable", "--no-requeue", "--output=/dev/null", ...memory, ...slurm_args];
}

export async function openSlurm(opening: Opening): Promise<Place> {
  const {
    order: { settings, policy },
    environment,
    slot,
    signal,
  } = opening;
  const name = `pfc-${randomUUID()}`;
  const dir = join(environment.dir, "jobs", name);
  await mkdir(dir, { recursive: true });
  const beat = (): void => writeFileSync(join(dir, "beat"), `${Date.now()}`);
  beat();
  const beating = setInterval(beat, BEAT_MS);
  // The job is cancelled by its name, since pfc may die before sbatch has printed its number.
  const undo = writeUndo(environment.dir, ["scancel", `--name=${name}`]);
  const close = async (): Promise<void> => {
    clearInterval(beating);
    await undo.run();
    await removeTree(dir);
  };
  try {
    const submitted = await ask(
      [...sbatchWords(settings), `--job-name=${name}`, `--chdir=${dir}`, "--wrap", JOB_SCRIPT],
      AbortSignal.timeout(SQUEUE_MS.most),
    );
    const id = /^\d+/m.exec(submitted)?.[0] ?? "";
    signal.throwIfAborted();
    const node = await startOf(id, dir, opening);
    // Slurm sets the job's GPUs itself. If pfc runs inside another Slurm job, that job's variables must not leak into
    // this one.
    const inherited = Object.entries(evaluatorEnv(settings)).filter(
      ([variable]) => !/^SLURM_(?!CONF)|_VISIBLE_DEVICES$/.test(variable),
    );
    return {
      name: `Slurm job ${id} on ${node}`,
      sandbox: "none",
      sharesCores: false,
      close,
      run: ({ text, checkout }, { env, ...running }) =>
        runRemotely({
          ...running,
          settings,
          text,
          dir: join(checkout.root, policy.dir),
          env: {
            ...Object.fromEntries(inherited),
            ...env,
            PFC_SLOT: `${slot}`,
            PFC_OUT: checkout.out,
            TMPDIR: checkout.temp,
          },
          argv: (words) => [
            "srun",
            `--jobid=${id}`,
            "--overlap",
            "--nodes=1",
            "--ntasks=1",
            "--quiet",
            "--export=ALL",
            ...words,
          ],
        }),
    };
  } catch (error) {
    await close();
    throw error;
  }
}
