// The server under a crowd, and after a very long night.
import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { runArgs } from "../test/support/agents.ts";
import { Forge } from "../test/support/forge.ts";
import { addReceipts } from "../test/support/long-run.ts";
import { GATE, type World } from "../test/support/world.ts";
import { cap, change, interleaved, megabytes, mergeTime, row, timed } from "./measure.ts";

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
  console.log(
    `| Of 100 clones at once, beside 200 stalled event readers and 20 stalled downloads | ${stdout.split("ok").length - 1} succeed | | | | |`,
  );
  cap(`Turns lost meanwhile, of ${turns.length}`, turns.filter(({ outcome }) => outcome !== "ok").length, 1, "turns");
  cap("The slowest `/healthz` meanwhile", slowest, 1000, "ms");
  cap("The server's peak meanwhile", megabytes(server.child.pid, "VmHWM"), 300, "MB");
  for (const socket of sockets) socket.destroy();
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
