// The server under a crowd, and after a very long night.
import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { Journal } from "../run/store/journal.ts";
import { runArgs } from "../test/support/agents.ts";
import { Forge } from "../test/support/forge.ts";
import { addReceipts } from "../test/support/long-run.ts";
import { GATE, type World } from "../test/support/world.ts";
import { cap, change, figures, interleaved, megabytes, mergeTime, row, timed } from "./measure.ts";

export async function crowd(world: World) {
  const project = world.project(
    Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`data/${index}`, randomBytes(100_000)])),
  );
  const first = await project.host(...runArgs(project, { turn: "sleep 2; improve" }, ...GATE));
  await first.event("turn_started");
  const { dir } = await first.status();
  await first.stop();
  await addReceipts(dir, 10_000);
  const server = await project.host("run", "--resume");
  const { seq } = await server.event("run_resumed");
  const artifact: any = await (
    await server.fetch("/api/v1/artifacts", { method: "POST", body: randomBytes(64 * 2 ** 20) })
  ).json();
  const stall = (path: string) => {
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1").on("error", () => {});
    socket
      .pause()
      .write(`GET /api/v1${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${server.token}\r\n\r\n`);
    return socket;
  };
  let [slowest, busy] = [0, true];
  const watch = (async () => {
    for (; busy; await delay(100))
      slowest = Math.max(slowest, await timed(() => fetch(`${server.url}/healthz`).then((answer) => answer.json())));
  })();
  const url = `${server.url.replace("://", `://owner:${server.token}@`)}/repo.git`;
  const clones = world
    .folder()
    .sh(`for n in $(seq 100); do (git clone -q --bare ${url} $n && echo ok; rm -rf $n) & done; wait`);
  const sockets = Array.from({ length: 220 }, (_, index) =>
    stall(index < 200 ? "/events?after=0" : `/artifacts/${artifact.id}`),
  );
  const { stdout } = await clones;
  busy = false;
  await watch;
  const turns = server.all("turn_ended").filter((turn) => turn.seq > seq);
  figures.push([
    "Of 100 clones at once, beside 200 stalled event readers and 20 stalled downloads",
    `${stdout.split("ok").length - 1} succeed`,
  ]);
  cap(`Turns lost meanwhile, of ${turns.length}`, turns.filter(({ outcome }) => outcome !== "ok").length, 1, "turns");
  cap("The slowest `/healthz` meanwhile", slowest, 1000, "ms");
  cap("The server's peak meanwhile", megabytes(server.child.pid, "VmHWM"), 300, "MB");
  for (const socket of sockets) socket.destroy();
}

const WORKLOADS = 5000;
const SUITE = `#!/bin/sh
awk -v cost=$(cat a.cost) 'BEGIN { for (n = 0; n < ${WORKLOADS}; n++) print "METRIC w" n ".ms=" cost + n }'\n`;

/** Adds receipts whose events have a table of each workload's two values and error, as a comparison's have. */
function addTables(dir: string, amount: number) {
  const journal = new Journal(`${dir}/private/journal.db`);
  const events = [...journal.read()];
  const [baseline, last]: any[] = [events.find(({ type }) => type === "receipt_issued"), events.at(-1)];
  const column = (scale: number) =>
    Array.from({ length: WORKLOADS }, (_, at) => Number((scale * (1 + at / 7)).toFixed(3)));
  const table = { runs: 12, values: column(3), before: column(4), errors: column(0.01) };
  for (let added = 0; added < amount; added += 50)
    journal.append(
      Array.from({ length: 50 }, (_, index) => {
        const seq = last.seq + 1 + added + index;
        const tree = `${seq}`.padStart(40, "0");
        const for_owner = { ...baseline.for_owner, table, main_metrics: baseline.metrics };
        const own = { kind: "measurement", lane: "lane-1", receipt: `${seq}`, tree, for_owner };
        return {
          ...baseline,
          ...own,
          seq,
          elapsed_ms: last.elapsed_ms,
          ledger: events.findLast((one) => "ledger" in one).ledger,
        };
      }),
    );
  return JSON.stringify(table).length;
}

/** The server's memory on a long run of a large suite, against the same run while it was short. */
export async function tables(world: World) {
  const amount = Number(process.env.RECEIPTS ?? 10_000);
  const forge = await Forge.serve(world, { "bench.sh": SUITE }, "--primary", "geomean(*.ms)", "-p", "repeats=1");
  const lane = await forge.lane();
  const peakAfterUse = async (cost: number) => {
    const { state, reason } = await lane.fresh().propose({ "a.cost": `${cost}` });
    if (state !== "merged") throw new Error(reason);
    for (const path of ["/status", "/report", "/view", "/view/review"]) await forge.server.api(path);
    return megabytes(forge.server.child.pid, "VmHWM");
  };
  const short = await peakAfterUse(90);
  await forge.server.stop();
  const bytes = addTables(forge.start.dir, amount);
  const resume = await timed(async () => {
    forge.server = await forge.project.host("serve", "--resume");
  });
  const work = `The server's peak at ${amount} receipts with tables of ${Math.round(bytes / 1000)} kB, against ${short.toFixed(0)} MB at 2`;
  cap(work, await peakAfterUse(80), 300, "MB");
  console.log(`| Resuming that run | ${(resume / 1000).toFixed(0)} s | | | | |`);
}

/** A server that has measured, signed and merged `amount` pull requests, one after another. */
async function afterMerges(world: World, amount: number) {
  const forge = await Forge.serve(world, { "a.cost": "100000\n" }, "-p", "repeats=1,sandbox=none");
  const commits = Array.from({ length: amount }, (_, index) => {
    const from = index === 0 ? `from ${forge.main()}\n` : "";
    return `commit refs/bench\ncommitter ada <ada@pfc.invalid> now\ndata <<END\nChange\nEND\n${from}M 100644 inline a.cost\ndata <<END\n${99_999 - index}\nEND\n`;
  });
  await forge.repo.sh("git fast-import --quiet --date-format=now", { input: commits.join("") });
  for (const [index, commit] of forge.repo.git("rev-list", "--reverse", "main..refs/bench").split("\n").entries()) {
    const { id } = await forge.server.api("/prs", { commit, title: `Change ${index}`, draft: false });
    const { state, reason } = await forge.decision(id);
    if (state !== "merged") throw new Error(reason);
    if (id % 500 === 0) console.error(`${id} merges, ${megabytes(forge.server.child.pid, "VmRSS").toFixed(0)} MB`);
  }
  return forge;
}

export async function merges(world: World) {
  const amount = Number(process.env.MERGES ?? 1000);
  const [long, short] = [await afterMerges(world, amount), await afterMerges(world, 100)];
  const lanes = [await long.lane(), await short.lane()];
  const push = (lane) => async (round: number) => {
    change(lane, 200_000 + round);
    return timed(() => lane.push("-q", "origin", "HEAD:refs/heads/ada/draft"));
  };
  const works = { "A push": push, "A merge": (lane) => (round: number) => mergeTime(lane, 90 - round) };
  for (const [name, work] of Object.entries(works)) {
    const [many, few] = await interleaved(15, ...lanes.map(work));
    row(`${name} after ${amount} real merges, against 100`, many, few, 1.3);
  }
  cap("The server's peak until then", megabytes(long.server.child.pid, "VmHWM"), 300, "MB");
  // The clone's own main has a commit whose receipt it has not fetched.
  lanes[0].fresh();
  const [verify] = await interleaved(3, () => timed(() => lanes[0].pfc("verify")));
  cap("`pfc verify`, for each of those merges", verify / amount, 2, "ms");
}
