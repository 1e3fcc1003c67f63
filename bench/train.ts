import { Forge } from "../test/support/forge.ts";
import { Night } from "../test/support/night.ts";
import { PFC } from "../test/support/programs.ts";
import { GATE, World } from "../test/support/world.ts";
import { publish } from "./manual.ts";
import { boldUnless, median } from "./measure.ts";

const SLEEP = Number(process.env.SLEEP ?? 5);

// Each win takes 5% off the baseline's 1,000. A race's first runs do not sleep, so that its start is quick.
const evaluator = (noise: number) => `#!/bin/sh
[ -e "$SHARED/racing" ] && echo >> "$SHARED/runs" && sleep ${SLEEP}
cat *.cost | awk -v seed=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ') '{ sum += $1 }
  END { srand(seed); print sum * (1 + ${noise} * sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand())) }'
`;
const WINS = Array.from({ length: 8 }, (_, index) => ({ [`${index}.cost`]: "-50\n" }));
const MIXED = WINS.with(1, { "1.cost": "10\n" }).with(3, { "3.cost": "10\n" }).with(5, { "0.cost": "-10\n" });

/** Submits eight changes from the same main, and waits for all decisions. */
async function race(program: string, slots: number, { changes = WINS, noise = 0, remote = false }) {
  const world = new World();
  try {
    world.pfc = [process.execPath, program];
    world.env.PFC_WORKER_TOKEN = "for-the-benchmark";
    const project = world.project({ "a.cost": "800\n", "bench.sh": evaluator(noise) });
    const redis = remote && (await world.redis()).url;
    const where = redis ? ["--redis", redis, "-p", "local_jobs=turn"] : ["-p", `eval_concurrency=${slots}`];
    const server = await project.host("serve", ...GATE, "-p", `writable=${world.shared.dir}`, ...where);
    const worker = [...world.pfc, "worker", "--jobs", "evaluate", "--server", server.url, "--redis", redis];
    for (let index = 0; redis && index < slots; index++)
      await project.start(worker, { env: { PFC_TOKEN: world.env.PFC_WORKER_TOKEN } }).says(/joined/);
    await server.event("receipt_issued", { kind: "calibration" });
    const forge = new Forge(world, project, server, await server.status());
    const lanes = await forge.lanes(changes.length);
    world.shared.write({ racing: "" });
    const ids = [];
    for (const [index, lane] of lanes.entries()) ids.push(await lane.submit(changes[index]));
    const decided = () => [...server.all("pr_merged"), ...server.all("pr_refused")];
    await server.until(() => decided().length === ids.length, "the decisions");
    const seconds =
      (Math.max(...decided().map(({ elapsed_ms }) => elapsed_ms)) - server.all("pr_ready")[0].elapsed_ms) / 1000;
    return {
      seconds,
      runs: world.shared.read("runs").length,
      landed: server.all("pr_merged").length,
    };
  } finally {
    await world.close();
  }
}

/** Twelve hours of 64 lanes. Each works for ten runs' time, submits, and waits. A third of the changes are regressions. */
export function simulate(serial: boolean) {
  const [hours, runsAnHour] = [12, 60];
  const night = new Night({ slots: 32, serial, start: 1e6 });
  const end = night.now + hours * runsAnHour * 1000;
  const work = () => ({ on: night.state.main.tree, until: night.now + 20_000 * night.random(), pr: undefined });
  const lanes = Array.from({ length: 64 }, work);
  for (let made = 0; night.now < end; night.finish(night.now + 100)) {
    for (const [index, { on, until, pr }] of lanes.entries()) {
      const change = () => ({ name: `${made++}`, cost: night.random() < 1 / 3 ? 10 : -10 });
      if (!pr && until <= night.now) lanes[index].pr = night.submit(change(), { on, lane: `lane-${index}` });
      else if (pr && pr.state !== "ready") lanes[index] = work();
    }
  }
  const { moves, decided } = night.state;
  // A win needs two runs and a regression one. The rest went to first tries, and to cars that were built again.
  const wasted = night.runs - moves.length - decided.length;
  return [
    (moves.length / hours).toFixed(1),
    `${((100 * wasted) / night.runs).toFixed(0)}% of ${night.runs.toFixed(0)}`,
  ];
}

export async function train() {
  const works: [string, object, number, number][] = [
    ["Exact wins", {}, 5, 1],
    ["Exact wins, on remote workers", { remote: true }, 5, 1],
    ["Wins under 2% noise, median of 3", { noise: 0.02 }, 4, 3],
    ["Exact: five wins, two regressions and a conflict", { changes: MIXED }, 2.5, 1],
  ];
  const chosen = works.filter(([name]) => new RegExp(process.env.ROWS ?? "", "i").test(name));
  const middle = (results) => results.find(({ seconds }) => seconds === median(results.map((one) => one.seconds)));
  const show = ({ seconds, runs, landed }) => `${seconds.toFixed(0)} s, ${runs} runs, ${landed} landed`;
  // The one-slot races mostly sleep, so they run together. An eight-slot race would slow them, and flatter the speed-up.
  const slow = await Promise.all(
    chosen.map(([, work, , trials]) => Promise.all(Array.from({ length: trials }, () => race(PFC, 1, work)))),
  );
  for (const [index, [name, work, target, trials]] of chosen.entries()) {
    const fast = [];
    while (fast.length < trials) fast.push(await race(PFC, 8, work));
    const [eight, one] = [fast, slow[index]].map(middle);
    const speedUp = one.seconds / eight.seconds;
    const shown = boldUnless(speedUp >= target, `${speedUp.toFixed(1)}×`);
    publish("train", [[name, `${SLEEP} s`, show(one), show(eight), shown, `${target}×`]]);
  }
}
