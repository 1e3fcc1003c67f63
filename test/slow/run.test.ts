import { expect } from "vitest";
import { agentProgram, contextOf, promptOf, runArgs } from "../support/agents.ts";
import { redisTest, test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const ONE = ["--lanes", "1"];
const turns = (amount: number) => ["-p", `budget.turns=${amount}`];

// Redis may still hold the dead server's tickets, so a resume is tried there too.
for (const [it, sandbox, queue] of [
  [redisTest, "auto", "on Redis"],
  [test, "none", "in process"],
] as const) {
  it(`after kill -9, a resume keeps everything and no agent is left (${queue}, sandbox ${sandbox})`, async ({
    world,
  }) => {
    const project = world.project();
    const turn = `case $PFC_TURN in
      1) improve; decided; report progress first ',"cost_usd":0.5';;
      2) echo draft > notes; setsid sleep 7777 & signal halfway; sleep 7778;;
      *) test "$(cat notes)" = draft; rm notes; improve;;
    esac`;
    const server = await project.host(
      ...runArgs(project, { turn }, ...GATE, "--lanes", "2", ...turns(3), "-p", `sandbox=${sandbox}`),
    );
    await server.event("checkpoint_saved", {}, 2);
    expect(world.processes().filter(({ command }) => command.startsWith("sleep 777")).length).toBeGreaterThan(1);
    const receipts = server.all("receipt_issued").map(({ receipt }) => receipt);
    await server.kill();
    await expect.poll(() => world.processes().filter(({ command }) => /agent$|7778/.test(command))).toEqual([]);
    expect(await project.status()).toMatchObject({ state: "crashed", main: { score: 280 }, cost_usd: 1 });

    expect((await project.pfc("run", "--resume")).code).toBe(0);
    const events = await project.events();
    const of = (type) => events.filter((event) => event.type === type);
    expect(
      of("receipt_issued")
        .map(({ receipt }) => receipt)
        .slice(0, receipts.length),
    ).toEqual(receipts);
    expect([of("planned").length, of("pr_merged").length]).toEqual([1, 4]);
    expect(promptOf(world, "lane-1-3")).toContain("halfway");
    expect(await project.status()).toMatchObject({ state: "ended", main: { score: 260 }, cost_usd: 1 });
    expect(world.processes()).toEqual([]);
  });
}

test("Ctrl-C lets the turn finish and decides its pull request; a second one stops now", async ({ world }) => {
  const project = world.project();
  const turn = 'echo $PFC_TURN > kept; signal up; await "go-$PFC_TURN"; improve';
  const args = runArgs(project, { turn }, ...GATE, ...ONE);
  const first = await project.host(...args);
  await first.event("checkpoint_saved");
  first.ctrlC();
  await first.event("run_stopping");
  expect((await project.status()).state).toBe("stopping");
  world.shared.write({ "go-1": "" });
  expect((await first.exited).code).toBe(0);
  expect((await project.status()).main.score).toBe(290);

  const second = await project.host(...args);
  await second.event("checkpoint_saved", {}, 2);
  second.ctrlC();
  await second.event("run_stopping", {}, 2);
  second.ctrlC();
  expect((await second.exited).code).toBe(0);
  expect(world.processes()).toEqual([]);
  expect(project.git("-C", (await project.status()).repo, "show", "refs/pfc/lanes/lane-1:kept")).toBe("2");
  expect((await project.pfc("runs", "--json")).json).toHaveLength(1);
});

test("two failures or blocked hold a lane; with all held the run ends with status 1, and a resume tries again", async ({
  world,
}) => {
  const project = world.project();
  const turn = `if [ -e "$SHARED/mended" ]; then exit 0; fi
    case $N in 1) echo "no GPU here" >&2; exit 7;; 2) report blocked "needs a licence";; 3) say '{"status":"great"}';; esac`;
  const { code, stderr } = await project.pfc(...runArgs(project, { turn }, ...GATE));
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /Every lane is held\.\nlane-1: 2 turns in a row failed.*status 7.*\nno GPU here\nlane-2: .*needs a licence\nlane-3: .*does not fit its schema/,
  );
  expect((await project.status()).lanes.map(({ state, turns: taken }) => [state, taken])).toEqual([
    ["held", 2],
    ["held", 1],
    ["held", 2],
  ]);
  expect(promptOf(world, "lane-1-2")).toContain("no GPU here");
  world.shared.write({ mended: "" });
  expect((await project.pfc("run", "--resume", ...turns(3))).code).toBe(0);
  expect((await project.status()).lanes.map(({ turns: taken }) => taken)).toEqual([3, 3, 3]);
});

test("reports and notes come again until a valid turn follows", async ({ world }) => {
  const project = world.project();
  const turn = `case $N-$PFC_TURN in
    1-1) report progress "lane one found gold";;
    2-1) await go; echo 200 > b.cost; submit -o title=Dearer; decided;;
    2-2) exit 1;;
  esac`;
  const server = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "2", ...turns(4)));
  await server.event("turn_ended", { lane: "lane-1", turn: 4 });
  expect((await project.pfc("steer", "--lane", "2", "try the cache")).code).toBe(0);
  world.shared.write({ go: "" });
  await server.exited;
  const heard = (turn_: number) =>
    contextOf(world, `lane-2-${turn_}`)
      .reports.map(({ summary }) => summary)
      .join("\n");
  for (const news of [
    "lane one found gold",
    "try the cache",
    '#1 "Dearer" was refused: it is no improvement: 400 against',
  ]) {
    expect(
      [heard(2), heard(3), heard(4)].map((text) => text.includes(news)),
      news,
    ).toEqual([true, true, false]);
  }
  expect(promptOf(world, "lane-2-4")).toMatch(/What has been tried\n\n- #1 from lane-2, "Dearer", refused/);
  expect(promptOf(world, "lane-2-4")).toContain("keeps its own work");
});

test("an invalid plan is asked for again with its fault, three times at most", async ({ world }) => {
  const project = world.project();
  const bad = await project.pfc(...runArgs(project, { plan: `say '{"lanes":[]}'` }, ...GATE));
  expect(bad).toMatchObject({ code: 1, stderr: expect.stringContaining("no usable plan in 3 tries") });
  expect(await project.events("session_started")).toHaveLength(3);
  expect(promptOf(world, "plan-1")).toContain("exactly one mission to each of lane-1, lane-2, lane-3");
});

test("with no evaluator the orchestrator names one, and hears when it does not work", async ({ world }) => {
  const project = world.project();
  const plan = `if grep -q "status 127" "$PFC_CONTEXT"; then E=./bench.sh; else E=./nope.sh; fi
    plan ",\\"evaluator\\":{\\"eval\\":\\"$E\\",\\"goal\\":\\"min\\",\\"protect\\":[\\"bench.sh\\"]}"`;
  const { code, stderr } = await project.pfc(...runArgs(project, { plan }, ...ONE, ...turns(1)));
  expect([code, stderr]).toEqual([0, expect.stringContaining("The evaluator is `./bench.sh`")]);
  expect((await project.pfc("verify", "--json")).json).toMatchObject({
    policy: { eval: "./bench.sh", protect: ["bench.sh"] },
    steps: [{ score: 300 }, { score: 290 }],
  });
});

test("a silent agent and an endless one are cut off, but not one that waits for an evaluation past both limits", async ({
  world,
}) => {
  const project = world.project();
  const turn = `case $N in 1) sleep 999;; 2) while :; do echo busy; sleep 0.1; done;; 3) pfc evaluate -- 'sleep 12; echo 1';; esac`;
  await project.pfc(...runArgs(project, { turn }, ...GATE, ...turns(1), "-p", "idle_timeout=3s,turn_timeout=12s"));
  const ends = (await project.events("turn_ended")).sort((one, other) => one.lane.localeCompare(other.lane));
  expect(ends.map(({ outcome, error }) => error ?? outcome)).toEqual([
    expect.stringContaining("idle_timeout"),
    expect.stringContaining("turn_timeout"),
    "ok",
  ]);
});

test("by default one lane gets the whole task, and nobody is paid to plan", async ({ world }) => {
  const project = world.project();
  const args = runArgs(project, { plan: "false", turn: "improve; decided" }, ...GATE, ...turns(1), "--json");
  const { json, stderr } = await project.pfc(...args, "-p", "lanes=,plan=");
  expect(json, stderr).toMatchObject({ best: 290, lanes: [{ turns: 1 }] });
  expect(promptOf(world, "lane-1-1")).toMatch(/the only lane[\s\S]*Title: The whole task/);
  await project.pfc("run", "--after", json.run_id);
  expect(promptOf(world, "lane-1-1")).toMatch(/The run before[\s\S]*What worked/);
});

test("a run that is picked up keeps its number of lanes, although today's default is another", async ({ world }) => {
  const project = world.project({ "pfc.yaml": "lanes: 3\n" });
  const args = [
    "run",
    "x",
    ...GATE,
    "-a",
    `cmd/${agentProgram(world, { turn: "report progress done" })}`,
    ...world.flags,
    "--json",
  ];
  const { run_id } = (await project.pfc(...args, ...turns(1))).json;
  project.write({ "pfc.yaml": "resume_mode: always\n" });
  for (const [count, command] of [args, ["run", "--resume", "--json"]].entries()) {
    const { json, stderr } = await project.pfc(...command, ...turns(count + 2));
    expect(json, stderr).toMatchObject({ run_id, lanes: Array(3).fill({ turns: count + 2 }) });
  }
});

test("cost and time budgets end the run, a resume can raise them, and a changed task is planned again", async ({
  world,
}) => {
  const project = world.project();
  await project.pfc(
    ...runArgs(project, { turn: `report progress paid ',"cost_usd":0.4'` }, ...GATE, ...ONE, "-p", "budget.cost=1"),
  );
  expect(await project.status()).toMatchObject({ cost_usd: 1.2, lanes: [{ turns: 3 }] });
  expect((await project.pfc("run", "--resume")).stdout).toContain("-p budget.cost=MORE");
  expect((await project.pfc("run", "--resume", "--goal", "max")).code).toBe(2);
  project.write({ "TASK.md": "\ufeffUne autre tâche\r\n" });
  await project.pfc("run", "continue", "-p", "budget.cost=1.5");
  expect(await project.status()).toMatchObject({ cost_usd: 1.6, task: "Une autre tâche", lanes: [{ turns: 4 }] });
  expect(await project.events("planned")).toHaveLength(2);
  const timed = await project.pfc("run", "--resume", "-p", "budget.cost=999,budget.duration=1s");
  expect([timed.code, timed.stdout]).toEqual([0, expect.stringContaining("budget.duration of 1s is used up")]);
});

test("one run holds a workspace, and pfc stop ends it", async ({ world }) => {
  const project = world.project();
  const server = await project.host(...runArgs(project, { turn: "sleep 999" }, ...GATE, ...ONE));
  const { run_id } = await server.status();
  const follower = project.pfc("log", "--follow", "--json");
  const second = await project.pfc(...runArgs(project, {}, "-f", "rounds"));
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`Run ${run_id} holds this workspace`) });
  await server.event("turn_started");
  expect((await project.pfc("stop")).stdout).toContain("ends after 1 turn under way");
  expect((await project.pfc("stop", "--now")).code).toBe(0);
  expect((await project.status()).state).toBe("ended");
  const events = (await follower).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1)).toMatchObject({
    type: "run_ended",
    at: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z$/),
  });
});
