import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { evaluatorVariables } from "../../lanes/backends/registry.ts";
import { ask } from "../../machine/ask.ts";
import { checkoutEnv } from "../../machine/own-sources.ts";
import { awakeMs } from "../../platform/clock.ts";
import { removeTree } from "../../platform/files.ts";
import { type Shell, takeFingerprints } from "../../platform/fingerprints.ts";
import type { Ended, Opening, Place } from "./place.ts";
import { runRemotely } from "./remote-command.ts";
import { sbatchWords, timeWords, unfiltered } from "./slurm-words.ts";
import { type Undo, writeUndo } from "./undo.ts";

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

/** Slurm's reasons for a job that waits for ever, because it asks for more time than it may have. */
const TOO_LONG = /PartitionTimeLimit|MaxWallDurationPerJob/;

interface Job {
  id: string;
  /** The flag that names its cluster, if it went to another one. */
  cluster: string[];
}

const queues = new Map<string, { at: number; reasons: Promise<Map<string, string>> }>();

/** What each of the user's jobs waits for, as Slurm had it at `since` or later. */
function reasonsSince(since: number, { cluster }: Job): Promise<Map<string, string>> {
  const known = queues.get(`${cluster}`);
  if (known && known.at >= since) return known.reasons;
  // Without --all, an ordinary user does not see jobs in a hidden partition.
  const words = [...unfiltered("squeue"), ...cluster, "--all", "--me", "--noheader", "--format=%i %T (%r)"];
  const reasons = ask(words, AbortSignal.timeout(SQUEUE_MS.most)).then(
    (rows) => new Map([...rows.matchAll(/^(\d+) (.*)/gm)].map(([, id = "", reason = ""]) => [id, reason])),
  );
  queues.set(`${cluster}`, { at: awakeMs(), reasons });
  return reasons;
}

/** NFS remembers that a file was not there. Listing each folder on the way to `path` makes it ask again. */
function refresh(root: string, path: string): void {
  let folder = root;
  for (const name of path.split("/")) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory() || !readdirSync(folder).includes(name)) return;
    folder = join(folder, name);
  }
}

/** Waits for the job to start, and returns its node. */
async function startOf(job: Job, dir: string, { signal, waiting }: Opening): Promise<string> {
  const { id } = job;
  // Listing the folder makes NFS refresh its cache, so that the new file shows up.
  const node = (): string =>
    readdirSync(dir).includes("started") ? readFileSync(join(dir, "started"), "utf8").trim() : "";
  waiting(`Slurm job ${id} is submitted`);
  for (let [pause, asked] = [SQUEUE_MS.first, awakeMs()]; !node(); await delay(LOOK_EVERY_MS, undefined, { signal })) {
    if (awakeMs() < asked + pause) continue;
    const reasons = await reasonsSince(asked + pause / 2, job).catch(() => undefined);
    [pause, asked] = [Math.min(SQUEUE_MS.most, 2 * pause), awakeMs()];
    const reason = reasons?.get(id);
    if (reasons && !node() && (!reason || (reason.startsWith("RUNNING") && pause === SQUEUE_MS.most)))
      throw new Error(
        `Slurm job ${id} did not report from its node. If it was not cancelled, set PFC_HOME to a folder that the nodes share`,
      );
    if (TOO_LONG.test(reason ?? ""))
      throw new Error(
        `Slurm job ${id} is ${reason}, because it asks for more time than Slurm allows. Give a shorter --time in slurm_args`,
      );
    waiting(`Slurm job ${id} is ${reason ?? "submitted, and squeue does not answer"}`);
  }
  return node();
}

export async function openSlurm(opening: Opening): Promise<Place> {
  const {
    order: { settings, policy, workspace },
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
  const cancelling = (cluster: string[]): Undo =>
    writeUndo(environment.dir, [...unfiltered("scancel"), ...cluster, `--name=${name}`]);
  const undos = [cancelling([])];
  const close = async (): Promise<void> => {
    clearInterval(beating);
    await Promise.all(undos.map((undo) => undo.run()));
    await removeTree(dir);
  };
  try {
    const submitted = await ask(
      [
        ...sbatchWords(settings),
        ...(await timeWords(settings)),
        `--job-name=${name}`,
        `--chdir=${dir}`,
        "--wrap",
        JOB_SCRIPT,
      ],
      AbortSignal.timeout(SQUEUE_MS.most),
    );
    const [, id = "", clusterName] = /^(\d+)(?:;(\S+))?/m.exec(submitted) ?? [];
    const cluster = clusterName ? [`--clusters=${clusterName}`] : [];
    if (clusterName) undos.push(cancelling(cluster));
    signal.throwIfAborted();
    const node = await startOf({ id, cluster }, dir, opening);
    // Slurm sets the job's GPUs itself. If pfc runs inside another Slurm job, that job's variables must not leak into
    // this one.
    const inherited = Object.entries(evaluatorVariables(settings).env).filter(
      ([variable]) => !/^SLURM_(?!CONF)|_VISIBLE_DEVICES$/.test(variable),
    );
    const step = (words: string[]): string[] => [
      ...["srun", ...cluster, `--jobid=${id}`, "--overlap", "--nodes=1", "--ntasks=1", "--quiet", "--export=ALL"],
      ...words,
    ];
    const outerJob = Object.keys(process.env).filter((variable) => /^SLURM_(?!CONF)/.test(variable));
    const shell: Shell = (script) =>
      ask(["env", ...outerJob.flatMap((variable) => ["-u", variable]), ...step(["sh", "-s"])], signal, {
        input: script,
      });
    return {
      name: `Slurm job ${id} on ${node}`,
      sandbox: "none",
      sharesCores: false,
      close,
      // A path such as /scratch is another folder on each node.
      look: (targets, known) => takeFingerprints(targets, known, shell),
      async run({ text, checkout }, { env, ...running }): Promise<Ended> {
        const own = { PFC_SLOT: `${slot}`, PFC_OUT: checkout.out, TMPDIR: checkout.temp };
        const ended = await runRemotely({
          ...running,
          settings,
          text,
          dir: join(checkout.root, policy.dir),
          env: {
            ...checkoutEnv(
              { root: checkout.root, environment, settings, workspace },
              Object.fromEntries(inherited),
              false,
            ),
            ...env,
            ...own,
          },
          argv: step,
        });
        if (policy.result_file) refresh(checkout.root, join(policy.dir, policy.result_file));
        return ended;
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}
