import { cpSync, existsSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { Ajv } from "ajv";
import { expect } from "vitest";
import { parse } from "yaml";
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

test("init takes every flag that sets a setting", async ({ world }) => {
  const project = world.project();
  const flags = [
    "--metric",
    "cost (\\d+)",
    "--protect",
    "*.sh",
    "--protect",
    "tests",
    "--setup",
    "true # ok",
    "--port",
    "7450",
  ];
  const { stdout } = await project.pfc(
    "init",
    ...GATE,
    ...flags,
    "-f",
    "rounds",
    "--no-early-stop",
    "-p",
    "budget.cost=5,comma=decimal",
  );
  expect(stdout).toContain("setup_inputs");
  expect(parse(project.read("pfc.yaml"))).toEqual({
    ...{
      eval: "./bench.sh",
      goal: "min",
      metric: "cost (\\d+)",
      protect: ["*.sh", "tests"],
      setup: "true # ok",
      port: 7450,
    },
    ...{ flow: "rounds", early_stop: false, comma: "decimal", budget: { duration: "2h", cost: 5 } },
  });
  expect((await project.pfc("doctor")).code).toBe(0);
});
