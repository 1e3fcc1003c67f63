import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { benchAfter, freePort, GATE } from "../support/world.ts";

test("what can be known at the start gets one clear message, and no agent runs", async ({ world }) => {
  const project = world.project();
  const busy = createServer();
  await once(busy.listen(0, "127.0.0.1"), "listening");
  const cases: [string[], number, string | RegExp][] = [
    [["--eval", "./bench.sh"], 2, "eval needs a goal"],
    [[...GATE, "-p", "budget.duraton=1h"], 2, "Did you mean budget.duration?"],
    [[...GATE, "-p", "git_pr_enabled=false"], 2, "is fixed at true"],
    [[...GATE, "-p", "global_audit_hours=2"], 2, "a setting of the mission flow"],
    [[...GATE, "-e", "local"], 2, "the workspace is the current directory"],
    [["-f", "rounds", "--in-place"], 2, "overwrite each other's work"],
    [[...GATE, "--frobnicate"], 2, "unknown option"],
    [[...GATE, "--link", "data"], 2, "link names data"],
    [[...GATE, "-a", "cmd/./missing.sh"], 1, "./missing.sh was not found"],
    [[...GATE, "-a", "codex/unheard-of", "-p", "budget.cost=5"], 2, "prices.unheard-of.input"],
    [[...GATE, "--port", `${(busy.address() as any).port}`], 1, "is in use"],
    [[...GATE, "--redis", `redis://127.0.0.1:${await freePort()}`], 1, "Cannot use Redis"],
    [
      [...GATE, "-p", "workspace_file_warning_threshold=2,confirm_large_workspace_copies=true"],
      1,
      /very large: 4 files[\s\S]*no terminal/,
    ],
    [
      ["--eval", "echo 'CYCLES: 147734'; echo FAILED; exit 1", "--goal", "min"],
      1,
      /status 1\. Its output ends:\nCYCLES: 147734\nFAILED\n.*must exit 0/,
    ],
    [["--eval", "echo 9 passed in 1.20s", "--goal", "min"], 1, "--metric"],
  ];
  for (const [args, code, message] of cases) {
    const result = await project.pfc(...runArgs(project, {}, ...args));
    expect(result.stderr, args.join(" ")).toMatch(message);
    expect(result.stderr).not.toMatch(/^\s+at /m);
    expect(result.code, args.join(" ")).toBe(code);
  }
  busy.close();
  const empty = world.folder();
  expect(await empty.pfc(...runArgs(empty, {}, ...GATE))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("This folder is empty"),
  });
  world.env.PATH = world.folder().write({ git: '#!/bin/sh\nexec /usr/bin/git "$@"\n' }).dir;
  expect((await project.pfc("run", "x", ...GATE, "-a", "claude/claude-opus-5")).stderr).toContain(
    "claude was not found on PATH",
  );
  expect(readdirSync(world.shared.dir)).toEqual([]);
  expect((await project.pfc("runs", "--json")).json).toEqual([]);
});

test("a constant seed or a give_up rule on no curve stops the run before its first turn", async ({ world }) => {
  const project = world.project({ "bench.sh": benchAfter("awk 'BEGIN { srand(1337) }'") });
  const run = (...args: string[]) => project.pfc(...runArgs(project, {}, ...GATE, "--lanes", "1", ...args));
  const seeded = await run();
  expect([seeded.code, seeded.stderr]).toEqual([
    1,
    expect.stringMatching(/bench\.sh:2 .*srand\(1337\)[^$]*noise: none/),
  ]);
  expect(seeded.stderr).toContain('the baseline scores 300, read from "cost 300", under the label "cost"');
  expect(seeded.stderr).toContain("No budget is set, so a run ends after 2h or $20");
  const idle = await project.pfc("run", "--resume", "-p", "noise=none,give_up=loss > 2,budget.turns=1");
  expect([idle.code, idle.stderr]).toEqual([1, expect.stringContaining("give_up names loss")]);
  expect(await project.events("turn_started")).toEqual([]);
  const { stdout } = await project.pfc("doctor", ...GATE, "-p", "give_up=loss > 2");
  expect(stdout).toMatch(
    /read from "cost 300".*\nfailed +seed .*\nfailed +give_up .*\nok +paths +Lanes may change 3 of 4/,
  );

  expect((await project.pfc("run", "--resume", "-p", "give_up=")).stdout).toContain("1 merge");
  expect((await project.events("run_resumed")).at(-1).settings.budget).toEqual({ duration: "2h", cost: 20, turns: 1 });
});
