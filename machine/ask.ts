import { Readable, type Writable } from "node:stream";
import { tailLog } from "../platform/bounded-log.ts";
import { supervise } from "../platform/process.ts";
import { tail } from "../text/words.ts";
import { userEnv } from "./environment.ts";

/** Runs a short command here to its end, and returns its stdout. `input` and `output` stream in place of text. */
export async function ask(
  argv: string[],
  signal: AbortSignal,
  { input, output, cwd = "/" }: { input?: string | Readable; output?: Writable; cwd?: string } = {},
): Promise<string> {
  const child = supervise({ argv, cwd, env: userEnv(), wrapper: [], signal });
  const [stdout, stderr] = [tailLog(1024 * 1024), tailLog(2048)];
  if (input instanceof Readable) input.pipe(child.stdin);
  else child.stdin.end(input);
  if (output) child.stdout.pipe(output);
  else child.stdout.on("data", (chunk: Buffer) => stdout.write(chunk));
  child.stderr.on("data", (chunk: Buffer) => stderr.write(chunk));
  const code = await child.exited;
  if (code !== 0) throw new Error(tail(stderr.tail().text, 4) || `${argv[0]} exited with status ${code}`);
  return stdout.tail().text.trim();
}
