import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { Ajv } from "ajv";
import { expect } from "vitest";
import { parse } from "yaml";
import { createProgram } from "../../cli/program.ts";
import { liveView } from "../../cli/show/live-view.ts";
import { Settings } from "../../settings/settings.ts";
import { agentProgram, runArgs } from "../support/agents.ts";
import { ROOT } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test("init, doctor, run --detach, stop and clean take a project through a first run", async ({ world }) => {
  const project = world.project();
  expect(
    (await project.pfc("init", ...GATE, "-a", `cmd/${agentProgram(world, { turn: "improve; decided; sleep 999" })}`))
      .code,
  ).toBe(0);
  expect((await project.pfc("init")).stderr).toContain("is here already");
  const valid = new Ajv({ strict: false, logger: false }).compile((await project.pfc("schema")).json);
  const everyLine = project.read("pfc.yaml").replace(/^# (?=(metric|check|setup|paths|protect|link|lanes):)/gm, "");
  expect([valid(parse(everyLine)), valid({ protect: "tests" }), valid({ lanez: 3 }), valid({ goal: "up" })]).toEqual([
    true,
    true,
    false,
    false,
  ]);

  expect(await project.pfc("doctor")).toMatchObject({ code: 0, stdout: expect.stringContaining("Scores 300 and 300") });
  expect(await project.pfc("doctor", "--eval", "exit 3")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/failed +evaluator .*status 3/),
  });
  expect(await project.pfc("run", "x", "--detach", "--lanes", "99")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("from 1 to 64"),
  });

  try {
    expect((await project.pfc("run", "x", "--detach", "--lanes", "1", ...world.flags)).stdout).toContain(
      "in the background",
    );
    await project.start([...world.pfc, "log", "--follow"]).says(/main is now 290/);
    expect((await project.pfc("clean")).stdout).toContain("it is live");
  } finally {
    await project.pfc("stop", "--now");
  }
  const { dir } = await project.status();
  expect(existsSync(`${dir}/work`)).toBe(true);
  await project.pfc("clean");
  expect([existsSync(`${dir}/work`), (await project.pfc("verify")).code]).toEqual([false, 0]);
});

test("a run resumes after pfc and Node have moved", async ({ world }) => {
  const [here, there] = [`${world.dir}/here`, `${world.dir}/over there`];
  mkdirSync(here);
  for (const name of ["dist", "package.json"]) cpSync(`${ROOT}/${name}`, `${here}/${name}`, { recursive: true });
  cpSync(process.execPath, `${here}/bin/node`);
  symlinkSync(`${ROOT}/node_modules`, `${here}/node_modules`);
  // Some builds of Node find their libraries beside themselves.
  symlinkSync(resolve(process.execPath, "../../lib"), `${here}/lib`);
  const project = world.project();
  world.pfc = [`${here}/bin/node`, `${here}/dist/pfc.js`];
  await project.pfc(...runArgs(project, {}, ...GATE, "--lanes", "1", "-p", "budget.turns=1"));
  renameSync(here, there);
  world.pfc = [`${there}/bin/node`, `${there}/dist/pfc.js`];
  await project.pfc("run", "--resume", "-p", "budget.turns=2");
  expect((await project.status()).main.score).toBe(280);
});

test("every command has an example in its help, and the manual names every command and setting", () => {
  const commands = createProgram("0").commands;
  for (const command of commands.flatMap((one) => [one, ...one.commands])) {
    const parts = [];
    command.configureOutput({ writeOut: (text) => parts.push(text) }).outputHelp();
    expect(parts.join("")).toMatch(/Example:\n.*pfc /);
  }
  const manual = ["commands", "settings", "flows/git-pr", "flows/mission", "flows/rounds", "bridge"]
    .map((page) => readFileSync(`${ROOT}/docs/${page}.md`, "utf8"))
    .join("");
  const names = [
    ...commands.map((command) => `\`pfc ${command.name()}`),
    ...Object.keys(Settings.shape).map((key) => `\`${key}`),
  ];
  expect(names.filter((name) => !manual.includes(name))).toEqual([]);
});

test("the live view fits its window, shows held lanes first, and has colour only when allowed", () => {
  const lanes = Array.from({ length: 64 }, (_, index) => ({
    name: `lane-${index + 1}`,
    state: index === 60 ? "held" : "working",
    turns: 1,
    mission: "\u001b[2Jm".repeat(50),
    activity: "a".repeat(200),
  }));
  const status: any = {
    state: "running",
    goal: "min",
    baseline: { score: 2 },
    best: 1,
    elapsed_ms: 1000,
    cost_usd: 5,
    budget: { cost_usd: 10 },
    lanes,
    warnings: [],
  };
  const plain = liveView(status, Array(10).fill("event"), { columns: 60, rows: 24, colour: false });
  expect(plain.split("\n").length).toBeLessThan(24);
  expect(Math.max(...plain.split("\n").map((line) => line.length))).toBeLessThan(60);
  expect(plain).toMatch(/50% of the budget.*\n\nlane-61 +held/);
  expect(plain).not.toContain("\u001b");
  expect(liveView(status, [], { columns: 60, rows: 24, colour: true })).toContain("\u001b[31mlane-61");
});
