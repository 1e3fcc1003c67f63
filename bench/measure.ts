import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

export async function timed(work: () => unknown) {
  const started = performance.now();
  const result: any = await work();
  if (result?.code) throw new Error(result.stderr);
  return performance.now() - started;
}

export function median(values: number[]) {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)];
}

/** The median of each side, measured in turns after one round to warm up. Each side returns its own time. */
export async function interleaved(rounds: number, ...sides: ((round: number) => Promise<number>)[]) {
  const times = sides.map(() => []);
  for (let round = 0; round <= rounds; round++)
    for (const [index, side] of sides.entries()) times[index].push(await side(round));
  return times.map((all) => median(all.slice(1)));
}

export function megabytes(pid: number, field: "VmRSS" | "VmHWM") {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export function cpuSeconds(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** `git http-backend` behind the least HTTP that it needs: no tokens, and only the repository's own hooks. */
export async function plainGitServer(repo: string, env: object) {
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://plain");
    const cgi = {
      GIT_PROJECT_ROOT: repo,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "anyone",
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      GIT_PROTOCOL: request.headers["git-protocol"] as string,
    };
    const backend = spawn("git", ["http-backend"], { env: { ...env, ...cgi } });
    request.pipe(backend.stdin.on("error", () => {}));
    let head = Buffer.alloc(0);
    backend.stdout.on("data", function onHead(chunk) {
      head = Buffer.concat([head, chunk]);
      if (!head.includes("\r\n\r\n")) return;
      response
        .setHeader("content-type", /Content-Type: (\S+)/.exec(head.toString())[1])
        .write(head.subarray(head.indexOf("\r\n\r\n") + 4));
      backend.stdout.off("data", onHead).pipe(response);
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as any).port}/`;
}

/** The rows of the benchmark that is running: its work, pfc's figure, the baseline's, their ratio, and the target. */
export const figures: string[][] = [];

const show = (amount: number, unit: string) => `${Number(amount.toPrecision(3))} ${unit}`;

export function boldUnless(met: boolean, text: string) {
  return met ? text : `**${text}**`;
}

export function row(
  work: string,
  value: number,
  baseline: number,
  target: number,
  { unit = "ms", atLeast = false } = {},
) {
  const ratio = value / baseline;
  const shown = boldUnless(atLeast ? ratio >= target : ratio <= target, `${ratio.toFixed(2)}×`);
  figures.push([work, show(value, unit), show(baseline, unit), shown, `${atLeast ? "at least " : ""}${target}×`]);
}

export function cap(work: string, value: number, limit: number, unit: string) {
  figures.push([work, boldUnless(value < limit, show(value, unit)), "", "", `under ${limit} ${unit}`]);
}

/** Commits a change to a.cost alone: worse than main unless `cost` says otherwise. */
export function change(lane, cost: number) {
  lane.write({ "a.cost": `${cost}\n` }).git("commit", "-qm", "Change", "a.cost");
}

export async function mergeTime(lane, cost: number) {
  change(lane.fresh(), cost);
  await lane.pfc("evaluate");
  const pr = await lane.submit();
  const { server } = lane.forge;
  return (await server.event("pr_merged", { pr })).elapsed_ms - (await server.event("pr_ready", { pr })).elapsed_ms;
}
