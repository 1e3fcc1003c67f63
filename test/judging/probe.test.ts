import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

const TRAINING = { "train.py": "print(0.5)\n", "a.cost": null, "b.cost": null, "c.cost": null, "bench.sh": null };

test("a command that does not run the lanes' code stops the run before any agent is paid", async ({ world }) => {
  const shared = { ".gitignore": "build/\n" };
  const cases: [object, string[], RegExp][] = [
    [
      {},
      [...GATE, "--check", "test -f a.cost"],
      /The check does not .* \(a\.cost, b\.cost, c\.cost\), and `test -f a\.cost` still passes/,
    ],
    [{}, [...GATE, "--same", "echo $PFC_SEED"], /The check same does not run/],
    [
      shared,
      ["--eval", "cat build/old", "--goal", "min", "--link", "build", "--setup", "sh -n a.cost"],
      /The evaluator does not [\s\S]*an old build in build/,
    ],
    [shared, ["--time", "sleep 0.5; cat build/old", "--link", "build"], /The timed command does not run/],
    [TRAINING, ["--eval", "python3 train.py", "--goal", "min"], /no file left[\s\S]*paths: \[train\.py\]/],
    [
      { ...TRAINING, "notes.c": "" },
      ["--eval", "python3 train.py", "--goal", "min"],
      /gives the baseline's result[\s\S]*paths: \[train\.py\]/,
    ],
  ];
  for (const [files, flags, message] of cases) {
    const project = world.project(files).write(files === shared ? { "build/old": "300\n" } : {});
    const { code, stderr } = await project.pfc(...runArgs(project, {}, ...flags));
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  }
  expect(world.shared.has("plan-0.prompt")).toBe(false);
});

test("on a sound project the probe costs one run of each command, and probe: false costs none", async ({ world }) => {
  const counted = (name: string) => `echo ${name} >> "$SHARED/runs"`;
  const flags = [
    "--check",
    `${counted("check")}; grep -q 1 a.cost`,
    "--setup",
    `${counted("setup")}; grep -q 1 a.cost`,
  ];
  const runsWith = async (probe: boolean) => {
    world.shared.write({ runs: "" });
    const project = world.project({ "bench.sh": benchAfter(counted("eval")) });
    const server = await project.host("serve", ...GATE, ...flags, ...world.flags, "-p", `repeats=1,probe=${probe}`);
    await server.event("receipt_issued");
    return world.shared.read("runs").trim().split("\n").sort();
  };
  expect(await runsWith(false)).toEqual(["check", "eval", "setup"]);
  expect(await runsWith(true)).toEqual(["check", "check", "eval", "eval", "setup", "setup"]);
});
