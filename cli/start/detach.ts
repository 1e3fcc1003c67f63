import { spawn } from "node:child_process";
import { once } from "node:events";
import { fstatSync, mkdirSync, openSync, readSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { pfcHome, RunFolder } from "../../run/store/folder.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { type JsonOption, printData, say } from "../output.ts";

const BASELINE_WAIT_MS = 5000;
const Started = z.object({ run_id: z.string(), url: z.string() });

/** Runs this same command in the background, and stays only until that has started or failed to. */
export async function detach(options: JsonOption): Promise<void> {
  mkdirSync(pfcHome(), { recursive: true, mode: 0o700 });
  const path = join(pfcHome(), `starting-${process.pid}.log`);
  const log = openSync(path, "a+", 0o600);
  const child = spawn(
    process.execPath,
    process.argv.slice(1).filter((word) => word !== "--detach"),
    { detached: true, stdio: ["ignore", log, log, "ipc"] },
  );
  const [first] = await Promise.race([once(child, "message"), once(child, "exit")]);
  const output = Buffer.alloc(fstatSync(log).size);
  readSync(log, output, 0, output.length, 0);
  say(output.toString().trimEnd());
  const started = Started.safeParse(first).data;
  if (!started) {
    rmSync(path);
    process.exitCode = child.exitCode ?? 1;
    return;
  }
  renameSync(path, join(new RunFolder(started.run_id).logs, "console.log"));
  printData(
    options,
    started,
    ({ run_id }) =>
      `Run ${run_id} goes on in the background. See it with pfc status or pfc open, and end it with pfc stop.`,
  );
}

/**
 * Tells the command that started this background run that it may exit. A quick evaluator has shown by then whether it
 * works.
 */
export async function reportStarted(run: Runtime, url: string): Promise<void> {
  if (!process.send) return;
  const { state } = run;
  await run
    .until(() => !state.policy || state.baseline.measurement !== undefined, AbortSignal.timeout(BASELINE_WAIT_MS))
    .catch(() => {});
  if (state.stopping?.reason !== "error") process.send({ run_id: state.id, url }, () => {});
}
