import { expect } from "vitest";
import { buildRelease, hasRelease } from "../../bench/release.ts";
import { agentProgram, promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

test("a guard refuses a pull request and a direct push, and a released pfc verify fails on the run", async ({
  world,
  skip,
}) => {
  const files = { rss: "100", "bench.sh": benchAfter('[ ! -s rss ] || echo "METRIC rss=$(cat rss)"') };
  const forge = await Forge.serve(world, files, "--guard", "rss <= main+10%", "--guard", "rss<=baseline+15");
  const ada = await forge.lane();
  ada.commit({ "a.cost": "90\n", rss: "111" });
  const { json, stderr } = await ada.pfc("evaluate");
  expect([json.improves, json.metrics.rss, json.metrics["pfc.wall_ms"] > 0]).toEqual([false, 111, true]);
  expect(stderr).toContain("rss is 111, and the limit is 110, from main's 100");
  expect((await ada.push("origin", "HEAD:main")).stderr).toContain("breaks the guard");
  expect(await ada.propose()).toMatchObject({ cause: "guard" });
  expect(await ada.propose({ rss: "" })).toMatchObject({ cause: "guard", reason: expect.stringContaining("missing") });
  expect(await ada.propose({ rss: "110" })).toMatchObject({ state: "merged" });
  expect((await ada.fresh().propose({ "a.cost": "80\n", rss: "116" })).reason).toContain("from the baseline's 100");

  expect((await forge.project.pfc("report", "--format", "csv")).stdout).toMatch(/,holdout,.*rss/);
  expect((await ada.fresh().pfc("verify")).code).toBe(0);
  skip(!hasRelease(), "this clone's history lacks the release");
  const released = await ada.start([process.execPath, buildRelease(world.folder().dir), "verify"]).exited;
  expect(released).toMatchObject({ code: 1, stderr: expect.stringContaining("another policy") });
});

test("a noisy guard near its limit is judged beside main, although the score is exact", async ({ world }) => {
  // The metric climbs with every run, as on a machine that is warming up.
  const bench = benchAfter('echo >> "$SHARED/runs"; echo "METRIC ms=$((100 + $(wc -l < "$SHARED/runs")))"');
  const forge = await Forge.serve(world, { "bench.sh": bench }, "--guard", "ms <= main+2");
  expect(await (await forge.lane()).propose({ "a.cost": "90\n" })).toMatchObject({
    state: "merged",
    reason: expect.stringContaining("runs a side"),
  });
  expect((await forge.project.pfc("verify")).code).toBe(0);
});

test("pfc.wall_ms times a command that prints no score", async ({ world }) => {
  const files = { "bench.sh": "#!/bin/sh\nsleep $(cat pause); echo METRIC pfc.wall_ms=1\n", pause: "0.3" };
  const forge = await Forge.serve(world, files, "--primary", "pfc.wall_ms");
  expect(forge.start.baseline.score).toBeGreaterThan(300);
  expect(await (await forge.lane()).propose({ pause: "0" })).toMatchObject({ state: "merged" });
});

test("a score printed at exit lands with a flag, in the report, the status and the API", async ({ world }) => {
  const forge = await Forge.serve(world, { code: "", "bench.sh": benchAfter(". ./code") }, "--metric", "cost (\\d+)");
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "90\n" });
  await ada.fresh().propose({ code: "trap 'echo cost 280' EXIT\n" });
  expect((await forge.server.api("/report")).merges.map(({ flags }) => flags)).toMatchObject([
    [],
    [{ code: "output_shape" }],
  ]);
  for (const command of ["report", "status"])
    expect((await forge.project.pfc(command)).stdout).toMatch(/Flag.*gives the score 2 times/);
});

test("a reviewer reads only wins; it vetoes for good, and without require_review an unread win lands flagged", async ({
  world,
}) => {
  const project = world.project();
  const review = `case $(grep '^+[0-9]' change.diff) in
    +1) say '{"verdict":"veto","reason":"a.cost stores the answer"}';;
    +90) say '{"verdict":"pass","reason":"Fine"}';;
    *) exit 4;; esac`;
  const turn = `try() { git fetch -q; git reset -q --hard origin/main; echo $1 > a.cost; git commit -qam "Try $1 $2"; git push -q -o ready origin HEAD:lane-1/t$1$2; decided; }
    case $PFC_TURN in
    1) try 200; try 1; try 1 again; report progress free ',"cost_usd":0';;
    2) try 90; try 80; echo '{"summary":"dear","cost_usd":1}' | pfc checkpoint; try 70;; esac`;
  const server = await project.host(
    ...runArgs(
      project,
      { turn: `await go; ${turn}` },
      ...GATE,
      "--lanes",
      "1",
      "-a",
      `reviewer=cmd/${agentProgram(world, { review })}`,
      "-p",
      "budget.cost=1,require_review=false",
    ),
  );
  await server.api("/steer", { text: "no caching" });
  world.shared.write({ go: "" });
  await server.exited;

  expect((await project.status()).prs.map(({ state, cause }) => cause ?? state)).toEqual([
    "worse",
    "vetoed",
    "vetoed",
    "merged",
    "merged",
    "merged",
  ]);
  expect(server.all("session_started", { purpose: "review" })).toHaveLength(4);
  expect(promptOf(world, "review-0")).toMatch(/lower the cost[\s\S]*no caching[\s\S]*"score": 201[\s\S]*\+1\n/);
  expect(promptOf(world, "review-0")).toMatch(/eval: .\/bench.sh[\s\S]*==> bench.sh <==\s+#!/);
  expect(promptOf(world, "lane-1-2")).toContain("vetoed it: a.cost stores the answer");
  const { merges } = (await project.pfc("report", "--json")).json;
  expect(merges.map(({ flags }) => flags.map(({ text }) => text).join())).toEqual([
    "",
    expect.stringContaining("status 4"),
    expect.stringContaining("budget"),
  ]);
  expect((await project.pfc("verify")).code).toBe(0);
});

test("pfc apply --only measures the chosen merges and commits them as the user, or changes nothing", async ({
  world,
}) => {
  const forge = await Forge.serve(world);
  const { project } = forge;
  const ada = await forge.lane();
  for (const files of [{ "a.cost": "90\n" }, { "b.cost": "50\n" }, { "a.cost": "80\n" }, { "c.cost": "99\n" }])
    await ada.fresh().propose(files, "-o", `title=Lower ${Object.keys(files)}`, "-o", "hypothesis=It was too high");
  await forge.server.stop();
  expect((await project.pfc("pr", "show", "#2")).stdout).toContain("#2 merged: Lower b.cost");
  project.git("config", "user.name", "The Owner");
  project.git("config", "user.email", "owner@example.com");
  const head = project.commit({ notes: "mine" });
  const apply = (...args: string[]) => project.pfc("apply", "--only", ...args);

  expect((await apply("3,4")).stderr).toMatch(/#3 .* conflicts in a.cost. It depends on #1 .*--only 1,3,4/);
  project.write({ "c.cost": "100\n\n0\n" });
  expect((await apply("4")).code).toBe(1);
  project.write({ "c.cost": "100\n", "bench.sh": "#!/bin/sh\nexit 3\n" });
  expect((await apply("4")).stderr).toContain("has no score");
  project.git("checkout", ".");
  expect(project.git("rev-parse", "HEAD")).toBe(head);

  project.write({ notes: "unsaved" });
  expect((await apply("3", "--only", "1")).stdout).toContain("Together they score 280, against 300");
  expect(project.git("log", "--format=%an %cn %P%n%B", `${head}..`)).toMatch(
    /^The Owner The Owner \w{40}\nLower a.cost\n\n +It was too high\n\nScore: 240 to 230/,
  );
  expect([project.git("rev-list", "--count", `${head}..`), project.git("status", "--porcelain")]).toEqual([
    "2",
    "M notes",
  ]);
  expect((await apply("2,4", "--squash", "--json")).json).toMatchObject({
    how: "commits",
    score: 229,
    files: ["b.cost", "c.cost"],
  });
  expect(project.git("rev-list", "--count", `${head}..`)).toBe("3");
  expect((await apply("2")).stdout).toContain("nothing to apply");
});
