import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { ROOT } from "../support/programs.ts";
import { test } from "../support/test.ts";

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

/** Restores a stored run, and makes a clone of it the workspace. */
async function restored(world, name: string) {
  const project = world.folder();
  const { run_id } = (await project.pfc("restore", `${ROOT}/test/fixtures/${name}.tar.gz`, "--json")).json;
  const report = (await project.pfc("report", "--run", run_id, "--json")).json;
  project.git("clone", "-q", report.repo, ".");
  return { project, report, verified: (await project.pfc("verify", "--json", "--key", report.key)).json };
}

test("a stored run whose lanes undid an adoption still verifies, and can be reverted in", async ({ world }) => {
  const { project, report, verified } = await restored(world, "format-1/undone-adoption");
  expect(verified.steps.map(({ score }) => score)).toEqual([300, 290, 300, 290, 320, 289]);
  expect(
    (await project.pfc("revert", "3", "--reason", "It undid a fix", "--run", report.run_id, "--json")).json.score,
  ).toBe(320);
  expect((await project.pfc("verify", "--run", report.run_id)).stdout).toContain("Verified: 6 steps");
});

test("a stored run with a signed receipt that cannot be read verifies, resumes and merges", async ({ world }) => {
  const { project, report, verified } = await restored(world, "format-1/unreadable-receipt");
  expect(verified).toMatchObject({ ok: true, unreadable: 1 });
  const server = await project.host("serve", "--resume", report.run_id);
  const ada = await new Forge(world, project, server, await server.status()).lane("bob");
  expect((await ada.propose({ "lane-1.cost": "-9000\n" })).state).toBe("merged");
  expect((await project.pfc("verify", "--run", report.run_id)).stdout).toContain("Verified: 1 step");
});

test("a stored format-2 run keeps its revert and its rule through a resume", async ({ world }) => {
  const { project, report, verified } = await restored(world, "format-2/git-pr");
  expect([verified.ok, report.merges[1].reverted, report.rules[0].text]).toEqual([true, "It is unsafe", "no caching"]);
  expect((await project.pfc("run", "--resume", report.run_id, "-p", "budget.turns=2")).code).toBe(0);
  expect((await project.status()).best).toBeLessThan(report.best);
  expect(readFileSync(`${report.dir}/logs/lane-1.2.log`, "utf8")).toMatch(/no caching[\s\S]*It is unsafe/);
});

test("a stored noisy run keeps its confirmation, and its undecided pull request goes on", async ({ world }) => {
  const { project, report, verified } = await restored(world, "format-2/noisy");
  expect([verified.ok, report.refused[0].cause, Math.round(report.confirmed.gain)]).toEqual([true, "undecided", 50]);
  const server = await project.host("serve", "--resume", report.run_id);
  const { seq } = await server.event("run_resumed");
  const later = () => server.all("receipt_issued").find((receipt) => receipt.seq > seq);
  await server.until(later, "an idle slot's receipt");
  expect(later().continues).toEqual(expect.any(String));
});

test("a stored run with a guard, a holdout and a reviewer keeps them, and the history that it inherited", async ({
  world,
}) => {
  const { project, report, verified } = await restored(world, "format-2/judged");
  expect([verified.ok, report.holdout, report.guards[0].holds]).toMatchObject([
    true,
    { baseline: 1290, main: 1280 },
    true,
  ]);
  expect((await project.pfc("history", "unroll", "--run", report.run_id)).stdout).toMatch(
    new RegExp(`^${report.after}/\\w{7} lane-1 worse 340 \\(another policy\\)`, "m"),
  );
  project.write({ "secret.txt": "1000\n" });
  const { code, stderr } = await project.pfc("run", "--resume", report.run_id, "-p", "budget.turns=2");
  expect([code, (await project.status()).holdout.main], stderr).toEqual([0, 1270]);
});

test("a format-1 run has a history, and can be built on", async ({ world }) => {
  const { project, report } = await restored(world, "format-1/git-pr");
  const { entries } = (await project.pfc("history", "--outcome", "merged", "--json", "--run", report.run_id)).json;
  expect(entries.map(({ files }) => files.length)).toEqual([1, 1]);
  const next = await project.pfc("run", "--after", report.run_id, "--json");
  expect(next.json, next.stderr).toMatchObject({ after: report.run_id, baseline: { score: 280 } });
});

test("a stored format-3 run keeps its checks, its tiebreak, its outputs and its rule for giving up", async ({
  world,
}) => {
  const { project, report, verified } = await restored(world, "format-3/long");
  expect([verified.ok, report.label, report.refused[0].cause]).toEqual([true, "stored", "gave_up"]);
  expect(report.merges.map(({ gain, checks }) => [gain, checks.at(-1)])).toEqual(
    [10, 0].map((gain) => [gain, { name: "review", outcome: "passed" }]),
  );
  await project.pfc("outputs", "main", "--run", report.run_id, "-o", world.shared.dir);
  expect(world.shared.read("model.txt")).toBe("290\n");
  expect((await project.pfc("run", "--resume", report.run_id, "-p", "budget.turns=4", "--json")).json.best).toBe(280);
});

test("a stored format-4 run keeps its comparison with the baseline, and the seeds that showed a difference", async ({
  world,
}) => {
  const { project, report, verified } = await restored(world, "format-4/same");
  expect([verified.ok, report.behaviour.inputs, report.refused[0].cause]).toEqual([true, 164, "differs"]);
  const more = ["-p", "budget.turns=5", "-p", "decide_time=10s"];
  expect((await project.pfc("run", "--resume", report.run_id, ...more, "--json")).json.best).toBe(280);
  // Turn 4 repeats the fault of turn 1.
  const { refused } = (await project.pfc("report", "--run", report.run_id, "--json")).json;
  expect(refused.find(({ title }) => title === "Turn 4").reason).toMatch(/with the seed (784189366|1404903680)/);
});
