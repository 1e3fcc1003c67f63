import { cpSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { need, ROOT } from "../support/programs.ts";
import { test } from "../support/test.ts";

test("in the example spirals, a diverging and a slow training are stopped, and the winner's checkpoint is kept", async ({
  world,
  skip,
}) => {
  need({ skip }, "python3");
  const project = world.folder();
  cpSync(`${ROOT}/examples/spirals`, project.dir, { recursive: true });
  const turn = `git fetch -q; git reset -q --hard origin/main
    sed -i "$(echo 's/= 16/= 24/ s/0.02/5/ s/0.02/0.00002/' | sed 's| s/|\\ns/|g' | sed -n $PFC_TURN\\p)" model.py; submit; decided`;
  const { stdout, stderr } = await project.sh(
    `pfc run --eval 'PFC_SEED=1 python3 -u train.py' -a cmd/${agentProgram(world, { turn })} --lanes 1 -p budget.turns=3 ${world.flags.join(" ")}`,
  );
  const [good, diverging, slow] = (await project.pfc("pr", "list", "--json")).json;
  expect([good, diverging, slow], stderr).toMatchObject([
    { state: "merged" },
    { cause: "gave_up" },
    { cause: "gave_up" },
  ]);
  // A training has 40 steps.
  expect(Number(/step (\d+)/.exec(diverging.reason)[1])).toBeLessThan(40 / 3);
  expect(slow.reason).toMatch(/step \d+.*[\d.]+.*main.*[\d.]+/);
  expect(stdout).toContain("checkpoint.json");
  await project.pfc("outputs", "main", "-o", world.shared.dir);
  expect(JSON.parse(world.shared.read("checkpoint.json"))).toHaveLength(24);
  expect((await project.pfc("verify")).code).toBe(0);
});

test("the manual's recipe runs an OpenEvolve evaluator, whose second stage runs only after a good first", async ({
  world,
  skip,
}) => {
  need({ skip }, "python3");
  const recipe = /```yaml\n(eval: \|[^`]*)```/.exec(readFileSync(`${ROOT}/docs/long-evaluations.md`, "utf8"))[1];
  expect(recipe.trim().split("\n").length).toBeLessThanOrEqual(10);
  const evaluator = `import os, runpy, time
def evaluate_stage1(path): return {"combined_score": runpy.run_path(path)["quality"] / 2}
def evaluate(path):
    quality = runpy.run_path(path)["quality"]
    if quality < 1: time.sleep(600)
    print("the grader says: mind the corners")
    return {"combined_score": quality, "notes": "text"}\n`;
  const project = world.project({ "pfc.yaml": recipe, "evaluator.py": evaluator, "initial_program.py": "quality = 2" });
  const server = await project.host("serve", ...world.flags);
  await server.event("receipt_issued", { kind: "calibration" });
  const ada = await new Forge(world, project, server, await server.status()).lane();
  expect(await ada.propose({ "initial_program.py": "quality = 0.5" })).toMatchObject({ cause: "gave_up" });
  ada.fresh().commit({ "initial_program.py": "quality = 3" });
  expect((await ada.pfc("evaluate")).json).toMatchObject({
    score: 3,
    output: expect.stringContaining("mind the corners"),
  });
  expect(await ada.propose()).toMatchObject({ state: "merged", score: 3 });
  for (const words of [
    ["pr", "show", "2"],
    ["history", "--show", "pr-2"],
  ])
    expect((await ada.pfc(...words)).stdout).toContain("mind the corners");
  expect((await ada.pfc("evaluate", "--", "echo", "profile: 7 ms")).json.output).toContain("profile: 7 ms");
});

test("outputs keep no link, main's outlast the rest, a backup has them, and a million points stay small", async ({
  world,
}) => {
  const bench = `#!/bin/sh\nhead -c 400000 /dev/urandom > $PFC_OUT/model; ln -s /etc/passwd $PFC_OUT/link
    [ ! -e big ] || truncate -s 2M $PFC_OUT/big
    awk -v cost=$(cat a.cost) 'BEGIN { for (n = 1; n <= '$(cat points)'; n++) print "METRIC step=" n " cost=" cost }'\n`;
  const forge = await Forge.serve(
    world,
    { "bench.sh": bench, points: "1000" },
    "--primary",
    "cost",
    "-p",
    "outputs_limit_mb=1",
  );
  const ada = await forge.lane();
  for (const [cost, points] of [
    [90, 1000],
    [110, 1_000_000],
    [120, 1000],
  ])
    await ada.fresh().propose({ "a.cost": `${cost}`, points: `${points}` });
  const listed = async (name: string) => (await ada.pfc("outputs", name, "--json")).json;
  expect(await Promise.all(["main", "2", "3"].map(listed))).toMatchObject(
    [true, false, true].map((kept) => ({
      files: [{ path: "model", kept }],
      left_out: [expect.stringContaining("link")],
    })),
  );
  const sizes = forge.server.all("receipt_issued").map((event) => JSON.stringify(event).length);
  expect(Math.max(...sizes)).toBeLessThan(8000);
  await forge.project.pfc("backup", "../copy.tar.gz");
  expect((await forge.server.status()).attention).toEqual([]);
  await ada.fresh().propose({ "a.cost": "80", big: "" });
  expect((await forge.server.status()).attention).toMatchObject([{ code: "outputs_lost" }]);
  world.env.PFC_HOME = `${world.dir}/elsewhere`;
  await forge.project.pfc("restore", "../copy.tar.gz");
  await forge.project.pfc("outputs", "main", "--run", forge.start.run_id, "-o", world.shared.dir);
  expect(readFileSync(world.shared.path("model"))).toHaveLength(400_000);
});

test("a long evaluation outlives its caller, and one that waits in the queue is told its place", async ({ world }) => {
  const bench =
    "#!/bin/sh\nif [ $(cat a.cost) = 100 ]; then sleep 2; else echo >> $SHARED/runs; until [ -e $SHARED/go ]; do sleep 0.05; done; fi\ncat a.cost\n";
  const forge = await Forge.serve(world, { "bench.sh": bench }, "-p", "repeats=1,probe=false");
  const [ada, bo] = await forge.lanes(2);
  ada.commit({ "a.cost": "150" });
  bo.commit({ "a.cost": "160" });
  const first = ada.start([...world.pfc, "evaluate"]);
  await expect.poll(() => world.shared.has("runs")).toBe(true);
  await first.kill();
  const behind = bo.start([...world.pfc, "evaluate"]);
  await behind.says(/pfc: .*1.*(line|queue)/);
  await behind.kill();
  await forge.server.event("evaluation_cancelled");
  world.shared.write({ go: "" });
  expect([(await ada.pfc("evaluate")).json.score, world.shared.read("runs")]).toEqual([150, "\n"]);
});
