import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, vi } from "vitest";
import { LaneControl } from "../../machine/lane-control.ts";
import { SharedMachine } from "../../machine/shared-machine.ts";
import { cpusOf, statusField } from "../../platform/proc.ts";
import { TAG } from "../../platform/strays.ts";
import { promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { benchAfter as bench, GATE } from "../support/world.ts";

// Noise with no luck in it: both runs of a pair add the same, and each pair adds another amount.
const SEEDED = 'echo "0.$PFC_SEED" > seed.cost';
// A tree with the file "even" wins one pair and loses the next.
const EVEN =
  'if [ -e even ]; then echo >> "$SHARED/even"; echo $(( $(wc -l < "$SHARED/even") % 2 * 8 - 4 )) > even.cost; fi';
const NOISY = {
  "bench.sh": bench(`${SEEDED}; ${EVEN}`).replace(
    /\n[^\n]*\n$/,
    "\ncat *.cost | awk '{ s += $1 } END { printf \"cost %.6f\\n\", s }'\n",
  ),
};

function predicateOf(forge: Forge, { tree, receipt }) {
  const { payload } = JSON.parse(
    forge.repo.git("show", `receipts:receipts/${tree.slice(0, 2)}/${tree}/${receipt}.json`),
  );
  return JSON.parse(Buffer.from(payload, "base64").toString()).predicate;
}

test("each pair has a fresh seed, an edit that does nothing loses, and a rerun uses the recorded seeds", async ({
  world,
}) => {
  const forge = await Forge.serve(world, NOISY, "-p", "noise=timing");
  const ada = await forge.lane();
  ada.commit({ note: "does nothing" });
  const once = await ada.pfc("evaluate");
  expect([once.json.improves, once.stderr]).toEqual([null, expect.stringMatching(/One run scored [^M]*--compare/)]);
  expect((await ada.push("origin", "HEAD:main")).stderr).toContain("not compared with main");
  expect(await ada.propose()).toMatchObject({ state: "refused", reason: expect.stringContaining("no change") });

  ada.fresh().commit({ "a.cost": "70\n" });
  expect((await ada.pfc("evaluate", "--compare")).json).toMatchObject({ improves: true });
  expect((await ada.propose()).state).toBe("merged");
  const { executions, verdict, score, samples, main } = predicateOf(forge, await forge.server.event("main_moved"));
  const seeds = (side: string) => executions.filter((run) => run.side === side).map(({ seed }) => seed);
  expect(seeds("candidate")).toEqual(seeds("main"));
  expect(new Set(seeds("main")).size).toBe(main.samples.length);
  expect(verdict.gain).toBe(main.score - score);
  expect(verdict.gain).toBeCloseTo(30, 0);

  const { rerun } = (await forge.project.pfc("verify", "--rerun", "--json")).json;
  expect(rerun.samples.slice(0, samples.length)).toEqual(samples.slice(0, 5));
});

test("an undecided pull request goes on from its samples, and no prompt calls it failed", async ({ world }) => {
  const project = world.project(NOISY);
  const turn = `case $PFC_TURN in
    1) touch even; git add even; submit; decided || true;;
    2) git push -q -o ready origin "origin/$PFC_LANE/turn-1:refs/heads/$PFC_LANE/again"; decided || true;;
  esac`;
  await project.pfc(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=2,decide_time=1s,noise=timing"),
  );
  expect((await project.events("pr_refused")).map(({ cause }) => cause)).toEqual(["undecided", "undecided"]);
  const [first, ...later] = (await project.events("receipt_issued")).filter(({ verdict }) => verdict);
  expect(later.at(-1).samples.length).toBeGreaterThan(first.samples.length);
  expect(later.at(-1).samples.slice(0, first.samples.length)).toEqual(first.samples);
  const prompt = promptOf(world, "lane-1-2");
  expect(prompt).toMatch(/Still open[^#]*#1 from lane-1/);
  expect(prompt).toContain("the least gain that can be shown");
  expect(prompt).not.toMatch(/What has been tried|was refused/);
});

test("a noisy run ends with a signed confirmation, which is its headline", async ({ world }) => {
  const project = world.project(NOISY);
  const { stdout } = await project.pfc(
    ...runArgs(
      project,
      { turn: "improve; decided" },
      ...GATE,
      "--lanes",
      "1",
      "-p",
      "budget.turns=1,decide_time=20s,repeats=auto,noise=timing",
    ),
  );
  const confirmation = (await project.events("receipt_issued")).at(-1);
  expect(confirmation).toMatchObject({ kind: "confirmation", verdict: { improves: true } });
  expect(stdout).toMatch(/3\.3\d% better.*confirmed/i);
  expect((await project.pfc("verify")).code).toBe(0);
  const again = (await project.pfc("confirm", "--json")).json;
  expect(again.before - again.score).toBeCloseTo(10, 0);
});

test("doctor gives the noise and the least gain, and warns when that is large", async ({ world }) => {
  const project = world.project({
    "bench.sh": bench(
      'echo >> "$SHARED/runs"; echo $(( $(wc -l < "$SHARED/runs") % 2 * 96 )) > noise.cost; echo "METRIC ms=$((100 + $(cat noise.cost)))"',
    ),
  });
  const { stdout } = await project.pfc(
    "doctor",
    ...GATE,
    ...world.flags,
    "-a",
    "cmd/true",
    "-p",
    "decide_time=2s",
    "--guard",
    "ms <= main+1%",
  );
  expect(stdout).toMatch(/warning +guard +The guard ms <= main\+1% is too tight/);
  expect(stdout).toMatch(/warning +noise +Two runs differ by about \d+.*least gain.*raise decide_time/);
});

const stateOf = (pid: string) => statusField(Number(pid), "State")?.[0];

/** A run whose lane has a busy command and one with a connection. Each evaluator run notes what has become of both. */
function busyLane(world, more: string, ...settings: string[]) {
  const look = (name: string, key: string) => `$(awk '/^${key}:/ { print $2 }' /proc/$(cat "$SHARED/${name}")/status)`;
  const note = `if [ -e "$SHARED/talker" ]; then echo ${look("busy", "State")} ${look("talker", "State")} ${look("busy", "Cpus_allowed_list")} $(awk '/^Cpus_allowed_list:/ { print $2 }' /proc/self/status) >> "$SHARED/seen"; ${more}; fi`;
  const project = world.project({ "bench.sh": NOISY["bench.sh"].replace("\n", () => `\n${note}\n`) });
  const turn = `sleep 600 & echo $! > "$SHARED/busy"
    node -e 'const { net, fs } = globalThis, server = net.createServer().listen(0, "127.0.0.1", () =>
      net.connect(server.address().port, "127.0.0.1", () => fs.writeFileSync(process.env.SHARED + "/talker", String(process.pid))))' &
    await talker; improve; decided; rm "$SHARED/talker"; kill $(jobs -p)`;
  const args = runArgs(
    project,
    { turn },
    ...GATE,
    "--lanes",
    "1",
    "-p",
    "budget.turns=1,sandbox=none,decide_time=20s,noise=timing",
    ...settings,
  );
  return {
    project,
    args,
    seen: () =>
      world.shared
        .read("seen")
        .trim()
        .split("\n")
        .map((line) => line.split(" ")),
  };
}

test.runIf(process.platform === "linux")(
  "lanes are paused or moved during a timing, but never a command with a connection",
  async ({ world }) => {
    const { project, args, seen } = busyLane(world, "true");
    await project.pfc(...args);
    const { isolation } = (await project.events("receipt_issued")).find(({ verdict }) => verdict);
    expect(["paused", "cores"]).toContain(isolation);
    expect(seen()[0][0]).toBe("T");
    for (const [busy, talker, lanes, evaluator] of seen()) {
      expect(talker).not.toBe("T");
      if (busy !== "T") expect(lanes).not.toBe(evaluator);
    }
  },
);

test.runIf(process.platform === "linux")(
  "no lane stays paused when pfc is killed during a timing",
  async ({ world }) => {
    const { project, args } = busyLane(world, 'touch "$SHARED/timing"; sleep 600');
    const server = await project.host(...args);
    await vi.waitUntil(() => world.shared.has("timing"), { timeout: 60_000 });
    const busy = world.shared.read("busy").trim();
    expect(stateOf(busy)).toBe("T");
    await server.kill();
    await vi.waitUntil(() => stateOf(busy) !== "T", { timeout: 60_000 });
  },
);

test.runIf(process.platform === "linux")("two runs take turns with a core", async ({ world }) => {
  const held = {
    "bench.sh": bench('while [ -e wait -a ! -e "$SHARED/go" ]; do touch "$SHARED/timing"; sleep 0.05; done'),
  };
  const serve = () => Forge.serve(world, held, "-p", `eval_cpus=${cpusOf("self")[0]},repeats=1,probe=false`);
  const [one, other] = [await serve(), await serve()];
  const [ada, bob] = [await one.lane(), await other.lane()];
  const id = await ada.submit({ wait: "", "a.cost": "50\n" });
  await vi.waitUntil(() => world.shared.has("timing"), { timeout: 60_000 });
  bob.commit({ "a.cost": "70\n" });
  const asking = bob.start([...world.pfc, "evaluate"]);
  await vi.waitUntil(async () => (await other.project.pfc("status")).stdout.includes("another run is using core"), {
    timeout: 60_000,
  });
  world.shared.write({ go: "" });
  expect([(await one.decision(id)).state, (await asking.exited).code]).toEqual(["merged", 0]);
});

test.runIf(process.platform === "linux")(
  "a run's timing pauses the lanes of another run too",
  async ({ world, onTestFinished }) => {
    const { dir } = world.folder();
    const timing = new SharedMachine(dir);
    const lanes = new LaneControl([], new SharedMachine(dir));
    const env = { [TAG]: `${process.env[TAG]}<lane`, PFC_PURPOSE: "turn" };
    const lane = spawn("/bin/sleep", ["600"], { env, stdio: "ignore" });
    onTestFinished(() => void lane.kill("SIGKILL"));
    await once(lane, "spawn");
    timing.publish([{ pause: true }]);
    await vi.waitUntil(() => stateOf(`${lane.pid}`) === "T", { timeout: 60_000 });
    timing.publish([]);
    await vi.waitUntil(() => stateOf(`${lane.pid}`) !== "T", { timeout: 60_000 });
    expect(lanes.pausedAt).toBeGreaterThan(0);
  },
);
