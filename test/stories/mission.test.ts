import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test("with an evaluator, audits and the gate run together, and a merge counts as an outcome", async ({ world }) => {
  const project = world.project();
  const turn = "if [ $N = 1 ]; then improve; decided; fi";
  await project.pfc(
    ...runArgs(
      project,
      { turn },
      "-f",
      "mission",
      "--lanes",
      "2",
      ...GATE,
      "-p",
      "budget.turns=3,max_turns_without_outcome=2",
    ),
  );
  expect((await project.events("audit_opened")).map(({ triggers, targets }) => [triggers, targets])).toEqual([
    [["stall"], ["lane-2"]],
  ]);
  expect([(await project.status()).main.score, project.read("a.cost")]).toEqual([270, "100\n"]);
});
