// Each row beside its baseline, in the same run. `npm run bench -- push` runs only that benchmark.

import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { runArgs } from "../test/support/agents.ts";
import { openPage } from "../test/support/browser.ts";
import { Forge } from "../test/support/forge.ts";
import { addReceipts } from "../test/support/long-run.ts";
import { GATE, World } from "../test/support/world.ts";
import { history } from "./history.ts";
import { crowd, merges, tables } from "./load.ts";
import { publish } from "./manual.ts";
import {
  cap,
  change,
  cpuSeconds,
  figures,
  interleaved,
  median,
  megabytes,
  mergeTime,
  plainGitServer,
  row,
  timed,
} from "./measure.ts";
import { mixes } from "./mixes.ts";
import { outputs, slurm, ssh } from "./places.ts";
import { buildRelease } from "./release.ts";
import { largeOutput, same } from "./same.ts";
import { simulate, train } from "./train.ts";

const files = (amount: number) =>
  Object.fromEntries(
    Array.from({ length: amount }, (_, index) => [`src/${index % 500}/${index}.txt`, `file ${index}\n`.repeat(20)]),
  );

async function longRun(world: World, receipts: number) {
  const forge = await Forge.serve(world);
  await forge.server.stop();
  await addReceipts(forge.start.dir, receipts);
  return forge;
}

const BENCHMARKS: Record<string, (world: World) => Promise<void>> = {
  async clone(world) {
    const project = world.project();
    project.git("config", "core.compression", "0");
    project.commit(
      Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`blob-${index}`, randomBytes(5_000_000)])),
    );
    project.git("rm", "-q", "blob-*");
    project.commit();
    project.git("-c", "pack.window=0", "repack", "-qad");
    const forge = await Forge.on(project);
    const { pid } = forge.server.child;
    const before = megabytes(pid, "VmRSS");
    let peak = before;
    const watch = setInterval(() => {
      peak = Math.max(peak, megabytes(pid, "VmRSS"));
    }, 20);
    const clone = (url: string) => async () => {
      const folder = world.folder();
      return timed(() => folder.sh(`git clone -q --bare ${url} .`)).finally(() =>
        rmSync(folder.dir, { recursive: true }),
      );
    };
    const [own, plain] = await interleaved(
      3,
      clone(`${forge.server.url.replace("://", `://owner:${forge.server.token}@`)}/repo.git`),
      clone(await plainGitServer(forge.start.repo, world.env)),
    );
    clearInterval(watch);
    row("Clone of 500 MB, against plain `git http-backend`", own, plain, 1.1);
    cap("The server's growth meanwhile", peak - before, 50, "MB");
  },

  async push(world) {
    const forge = await Forge.serve(world);
    const [lane, bare] = [await forge.lane(), world.folder()];
    const hook = `#!${process.execPath}\n`;
    bare.git("clone", "-q", "--bare", forge.start.repo, ".");
    bare.write({ "hooks/pre-receive": hook, "hooks/post-receive": hook });
    const push = (remote: string) => async (round: number) => {
      if (remote === "origin") change(lane, 200 + round);
      return timed(() => lane.push("-q", remote, "HEAD:refs/heads/ada/topic"));
    };
    const [own, plain] = await interleaved(21, push("origin"), push(await plainGitServer(bare.dir, world.env)));
    row("Small push, against the same with two empty Node hooks", own, plain, 1.5);
  },

  // Git streams a large push without its length, so only counting can stop it.
  async oversize(world) {
    const forge = await Forge.serve(world);
    const lane = await forge.lane();
    await lane.sh(
      "git config core.compression 0; for n in $(seq 22); do head -c 100000000 /dev/urandom > big-$n; done",
    );
    lane.commit();
    const before = megabytes(forge.server.child.pid, "VmRSS");
    const { code, stderr } = await lane.sh("git -c pack.window=0 push -q origin HEAD:ada/big");
    if (code === 0 || !stderr.includes("exceeds maximum allowed size")) throw new Error(`not refused: ${stderr}`);
    const growth = megabytes(forge.server.child.pid, "VmHWM") - before;
    figures.push(["The server's growth while it refuses a push of 2.2 GB", `${growth.toFixed(0)} MB`]);
  },

  async evaluate(world) {
    for (const amount of [100, 50_000]) {
      const forge = await Forge.serve(world, files(amount));
      const lane = await forge.lane();
      const evaluate = async (round: number) => {
        change(lane, 200 + round);
        return timed(() => lane.pfc("evaluate"));
      };
      const node = () => timed(() => lane.start(["env", "-i", process.execPath, "-e", "0"]).exited);
      const clone = () => timed(() => world.folder().sh(`git clone -q ${lane.git("remote", "get-url", "origin")} .`));
      const [own, baseline] = await (amount === 100
        ? interleaved(15, evaluate, node)
        : interleaved(5, evaluate, clone));
      if (amount === 100) row("`pfc evaluate`, 100 files, against `node -e 0`", own, baseline, 12);
      else row("The same, 50,000 files, against a fresh clone", own, baseline, 0.25);
      await forge.server.stop();
    }
  },

  async release(world) {
    const lanes = [];
    for (const program of [world.pfc[1], buildRelease(world.folder().dir)]) {
      world.pfc = [process.execPath, program];
      const project = world.project(files(100));
      const server = await project.host("serve", ...GATE);
      await server.event("receipt_issued", { kind: "calibration" });
      const forge = new Forge(world, project, server, await server.status());
      lanes.push([await forge.lane(), world.pfc]);
    }
    const evaluate =
      ([lane, pfc]) =>
      async (round: number) => {
        change(lane, 200 + round);
        return timed(() => lane.start([...pfc, "evaluate"]).exited);
      };
    const [own, released] = await interleaved(41, ...lanes.map(evaluate));
    row("`pfc evaluate`, against the build of format 1", own, released, 1);
  },

  async suite(world) {
    const lanes = [];
    for (const amount of [5000, 1]) {
      const rows = Array.from(
        { length: amount },
        (_, index) => `BenchmarkParse/case=${index}-2\t1000\t${500 + index} ns/op\t24 B/op\n`,
      );
      lanes.push(
        await (await Forge.serve(world, { "out.txt": `${rows.join("")}PASS\n` }, "--eval", "cat out.txt")).lane(),
      );
    }
    const evaluate = (lane) => async (round: number) => {
      change(lane, 200 + round);
      return timed(() => lane.pfc("evaluate"));
    };
    const [many, one] = await interleaved(15, ...lanes.map(evaluate));
    row("`pfc evaluate` of 5,000 workloads, against one", many, one, 1.5);
  },

  async merge(world) {
    const lane = await (await Forge.serve(world)).lane();
    const [own] = await interleaved(9, (round) => mergeTime(lane, 90 - round));
    cap("Ready to merged, for a measured change", own, 500, "ms");
  },

  async turns(world) {
    const project = world.project();
    const stamp = 'date +%s%3N >> "$SHARED/times"';
    await project.pfc(
      ...runArgs(
        project,
        { turn: `${stamp}; echo $PFC_TURN > notes; ${stamp}` },
        ...GATE,
        "--lanes",
        "1",
        "-p",
        "budget.turns=20",
      ),
    );
    const times = world.shared.read("times").trim().split("\n").map(Number);
    const gaps = times.flatMap((time, index) => (index > 0 && index % 2 === 0 ? [time - times[index - 1] - 50] : []));
    cap("From an agent's exit to the next one's start, beyond the rest", median(gaps), 200, "ms");
  },

  async receipts(world) {
    const lanes = [];
    for (const receipts of [10_000, 10]) {
      const forge = await longRun(world, receipts);
      forge.server = await forge.project.host("serve", "--resume");
      lanes.push(await forge.lane());
    }
    const pushToMain = (lane) => async (round: number) => {
      change(lane.fresh(), 90 - round);
      await lane.pfc("evaluate");
      return timed(() => lane.push("-q", "origin", "HEAD:main"));
    };
    const works = {
      "A push to main": pushToMain,
      "A merge": (lane) => (round: number) => mergeTime(lane, 50 - round),
      "`pfc status`": (lane) => () => timed(() => lane.forge.project.pfc("status")),
    };
    for (const [name, work] of Object.entries(works)) {
      const [many, few] = await interleaved(9, ...lanes.map(work));
      row(`${name} at 10,000 receipts, against 10`, many, few, 1.3);
    }
  },

  async resume(world) {
    const resume = (forge) => async () => {
      const took = await timed(async () => {
        await forge.project.start([...world.pfc, "serve", "--resume"]).says(/Repository:/);
      });
      await forge.project.pfc("stop", "--now");
      return took;
    };
    const [many, few] = await interleaved(3, resume(await longRun(world, 33_334)), resume(await longRun(world, 3334)));
    row("Resume at 100,000 events, against 10,000", many, few, 10);
  },

  async lanes(world) {
    const rates = [];
    for (const lanes of [3, 64]) {
      const project = world.project();
      const server = await project.host(
        ...runArgs(project, { turn: "sleep 10" }, ...GATE, "--lanes", `${lanes}`, "-p", "rest_seconds=1"),
      );
      await server.event("turn_started", { turn: 5 }, lanes);
      const started = (turn: number) =>
        server.all("turn_started", { turn }).reduce((sum, { elapsed_ms }) => sum + elapsed_ms, 0) / lanes;
      rates.push((3 * 60_000) / (started(5) - started(2)));
      if (lanes === 64)
        row("Turns a lane, 64 lanes of 10 s agents, against 3", rates[1], rates[0], 0.9, {
          unit: "a minute",
          atLeast: true,
        });
      if (lanes === 64) cap("The server's peak meanwhile", megabytes(server.child.pid, "VmHWM"), 250, "MB");
      await server.stop();
    }
  },

  async workers(world) {
    const rates = [];
    world.env.PFC_WORKER_TOKEN = "for-the-benchmark";
    const { url } = await world.redis();
    for (const workers of [1, 8]) {
      const project = world.project();
      const server = await project.host("serve", ...GATE, "--redis", url, "-p", "local_jobs=turn,repeats=1");
      const fleet = Array.from({ length: workers }, () =>
        project.start([...world.pfc, "worker", "--jobs", "evaluate", "--server", server.url, "--redis", url], {
          env: { PFC_TOKEN: world.env.PFC_WORKER_TOKEN },
        }),
      );
      await Promise.all([server.event("receipt_issued"), ...fleet.map((worker) => worker.says(/joined/))]);
      const { commit } = (await server.status()).main;
      const batch = (amount: number) =>
        Promise.all(
          Array.from({ length: amount }, (_, index) =>
            server.api("/evaluations", { commit, command: `sleep 2; echo ${index}` }),
          ),
        );
      await batch(workers);
      rates.push((5000 * workers) / (await timed(() => batch(5 * workers))));
      await Promise.all([server.stop(), ...fleet.map((worker) => worker.kill())]);
    }
    row("Evaluations of 2 s, 8 workers, against 1", rates[1], rates[0], 7, { unit: "a second", atLeast: true });
  },

  async dashboard(world) {
    const { project } = await longRun(world, 10_000);
    const [url] = await project.start([...world.pfc, "open"]).says(/http\S+/);
    const { page } = await openPage({ onTestFinished: () => {} }, url);
    await page.locator("canvas").waitFor();
    const bytes = await page.evaluate(
      "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)",
    );
    cap("The dashboard's first load at 10,000 receipts", Number(bytes) / 1000, 1000, "kB");
    // A change of theme draws the whole chart again.
    const redraw =
      "new Promise((done) => { document.querySelector('header button').click(); setTimeout(() => requestAnimationFrame(() => setTimeout(() => requestAnimationFrame(done)))); })";
    cap("Its redraw", (await interleaved(5, () => timed(() => page.evaluate(redraw))))[0], 500, "ms");
    await page.context().browser().close();
  },

  async idle(world) {
    const { pid } = (await Forge.serve(world)).server.child;
    // V8 collects the garbage of the start in its first 20 s.
    await delay(20_000);
    const before = cpuSeconds(pid);
    await delay(30_000);
    cap("An idle server's share of a core", ((cpuSeconds(pid) - before) / 30) * 100, 1, "%");
    cap("Its memory", megabytes(pid, "VmRSS"), 120, "MB");
  },

  ssh,
  slurm,
  outputs,
  same,
  largeOutput,
  history,
  crowd,
  tables,
  mixes,
  train,
  simulated: async () =>
    publish("simulated", [
      ["By the train", ...simulate(false)],
      ["One at a time", ...simulate(true)],
    ]),
  merges,
};

for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
  if (process.argv.length > 2 && !process.argv.slice(2).includes(name)) continue;
  const world = new World();
  await benchmark(world).finally(() => world.close());
  publish(
    "overhead",
    figures.splice(0).map((cells) => [`\`${name}\``, ...cells]),
  );
}
process.exit();
