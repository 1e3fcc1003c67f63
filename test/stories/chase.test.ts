import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test("chase leaves lane 1's work in the workspace, with what it took from a private lane", async ({ world }) => {
  const project = world.project();
  project.write({ staged: "mine" }).git("add", "staged");
  const before = [project.git("rev-parse", "HEAD"), readFileSync(project.path(".git/index"))];
  const turn = `case $N-$PFC_TURN in
    1-1) echo 60 > a.cost; await offered;;
    1-2) pfc deliverable lane-2-turn-1 | git apply;;
    2-1) echo 5 > b.cost; report deliverable_ready "b is cheap" ',"deliverable":{"title":"Cheap b","integration_notes":"apply it"}';;
    2-2) echo 500 > b.cost; touch "$SHARED/offered";;
  esac`;
  expect(
    (await project.pfc(...runArgs(project, { turn }, "-f", "chase", ...GATE, "--lanes", "2", "-p", "budget.turns=2")))
      .code,
  ).toBe(0);
  expect([project.read("a.cost"), project.read("b.cost")]).toEqual(["60\n", "5\n"]);
  expect([project.git("rev-parse", "HEAD"), readFileSync(project.path(".git/index"))]).toEqual(before);
  expect(promptOf(world, "lane-1-2")).toContain('Deliverable lane-2-turn-1, "Cheap b"');
  const { main, baseline, lanes } = await project.status();
  expect(main.commit).toBe(baseline.commit);
  expect(lanes.map(({ best }) => best)).toEqual([165, 205]);
});
