import { expect } from "vitest";
import { ROOT } from "./support/programs.ts";
import { test } from "./support/test.ts";

// Each fixture is an ended run's folder, as format 1 stored it. Their agent is ./agent in the run's own repository.
test.for<[string, number, string[]]>([
  ["git-pr", 280, ["-p", "budget.turns=2"]],
  ["chase", 290, ["-p", "budget.turns=2"]],
  ["mission", 280, ["-p", "budget.turns=2"]],
  ["rounds", 290, ["--rounds", "2"]],
])("a stored %s run opens, verifies and resumes", async ([flow, best, more], { world }) => {
  const project = world.folder();
  const { run_id } = (await project.pfc("restore", `${ROOT}/test/fixtures/format-1/${flow}.tar.gz`, "--json")).json;
  const stored = (await project.pfc("report", "--run", run_id, "--json")).json;
  expect(stored).toMatchObject({
    flow,
    state: "ended",
    baseline: { score: 300 },
    best,
    cost_usd: 0.5,
    lanes: [{ turns: 1 }, { turns: 1 }],
  });
  project.git("clone", "-q", stored.repo, ".");
  expect((await project.pfc("verify", "--key", stored.key)).code).toBe(0);

  const { code, stderr } = await project.pfc("run", "--resume", run_id, ...more);
  expect(code, stderr).toBe(0);
  const resumed = await project.status();
  expect(resumed).toMatchObject({ run_id, cost_usd: 1, lanes: [{ turns: 2 }, { turns: 2 }] });
  expect(resumed.best).toBeLessThan(best);
  expect((await (await project.result()).pfc("verify", "--key", stored.key)).code).toBe(0);
});
