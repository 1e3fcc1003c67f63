import { expect } from "vitest";
import { agentProgram, promptOf } from "../support/agents.ts";
import { preparing, sessionsOf, UNMEASURED } from "../support/preparer.ts";
import { sandboxTest as test } from "../support/test.ts";

function agents(world, prepare: string, turn = "report done idle") {
  const program = `cmd/${agentProgram(world, { prepare, turn })}`;
  return ["-a", program, "-a", `preparer=${program}`, "--lanes", "1", "-p", "decide_time=5s", ...world.flags];
}

const LOOK_AND_WIN = `{ git log --all -p; ls -R .pfc; pfc log --json; pfc evaluate -- cat .pfc/holdout/run.sh; } >> "$SHARED/seen" 2>&1 || true
sed -i "s/COST=.*/COST=$((100 - 20 * $(ls "$SHARED" | grep -c 'lane.*json') - $(git rev-list --count HEAD)))/" lib.sh; submit; decided; report progress won`;

test("a task alone is enough: pfc prepares once, hides the holdout, and brings none of its own files", async ({
  world,
}) => {
  const project = world.project(UNMEASURED);
  const flags = [...agents(world, preparing(), LOOK_AND_WIN), "-p", "budget.turns=1"];
  const { json, stderr } = await project.pfc("run", "it is costly", ...flags, "--json");
  expect(json, stderr).toMatchObject({
    baseline: { score: 100 },
    best: 78,
    cost_usd: 1,
    holdout: { main: 78 * 7777000 },
  });
  expect(stderr).toMatch(/It counts the cost\.\n {2}Measured: .*\n {2}Tested: .*\n {2}Compared: .*[\s\S]*Protected/);
  expect(world.shared.read("seen")).toContain("same.sh");
  expect(world.shared.read("seen")).not.toMatch(/UNSEEN|7777000|777700000/);
  expect((await (await project.result()).pfc("verify")).code).toBe(0);

  const resumed = await project.pfc("run", "--resume", "-p", "budget.turns=2", "--json");
  expect(resumed.json.merges, resumed.stderr).toHaveLength(2);
  const next = await project.pfc("run", "--after", json.run_id, "-p", "budget.turns=1", "--json");
  expect(next.json.holdout.baseline, next.stderr).toBe(resumed.json.holdout.main);
  expect(sessionsOf(world)).toBe(1);

  const remote = world.folder();
  remote.git("clone", "-q", "--bare", "--single-branch", project.dir, ".");
  await project.sh(`git remote add origin ${remote.dir}; git config user.name O; git config user.email o@example.com`);
  for (const command of [["publish"], ["apply", "--only", "1", "--run", json.run_id]]) {
    const { code, stderr } = await project.pfc(...command);
    expect(code, stderr).toBe(0);
  }
  for (const repo of [project, remote]) expect(repo.git("log", "--all", "--full-history", "--", ".pfc")).toBe("");
  expect(remote.git("show", `pfc/${next.json.run_id}:lib.sh`)).toContain(`=${next.json.best}`);
  project.git("reset", "-q", "--hard", "HEAD^");
  await project.pfc("apply");
  project.commit({ notes: "mine" });
  expect((await project.pfc("adopt", "HEAD", "--json")).json).toMatchObject({ score: next.json.best, discarded: [] });
  expect([project.has(".pfc"), project.read("lib.sh")]).toEqual([false, expect.stringContaining(`=${next.json.best}`)]);
});

test("a blind check, a flaky one and a trial that does not apply go back, and the fourth failure stops the run", async ({
  world,
}) => {
  const faults = [
    "CHECK=true",
    `echo 'echo >> "$SHARED/checks"; [ $(wc -l < "$SHARED/checks") != 4 ] && sh test.sh' > .pfc/check.sh; CHECK="sh .pfc/check.sh"; echo junk > .pfc/trials/slow.patch`,
    'say \'{"summary":"","settings":{"eval":"x","goal":"min","link":["~/.ssh"]}}\'; exit',
    "echo '. ./lib.sh; echo $PFC_SEED; answer 0' > .pfc/same.sh",
  ];
  const { code, stderr } = await world
    .project(UNMEASURED)
    .pfc("run", "it is costly", ...agents(world, preparing(...faults)));
  expect(promptOf(world, "prepare-1")).toMatch(
    /The check does not run the code that lanes may change.*`true` still passes/,
  );
  expect(promptOf(world, "prepare-2")).toMatch(
    /flaky: check[\s\S]*slow does not count: it does not apply[\s\S]*4 trials counted/,
  );
  expect(promptOf(world, "prepare-3")).toContain("link names ~/.ssh");
  expect([code, sessionsOf(world), world.shared.has("plan-0.prompt")]).toEqual([1, 4, false]);
  const [, kept] = /no sound evaluator in 4 tries[\s\S]*wrong-3 would be merged[\s\S]*files are in (\S+)/.exec(stderr);
  expect((await world.shared.sh(`cat ${kept}/same.sh`)).stdout).toContain("answer 0");
});

test("a budget that ends keeps the preparer's files, and a crash during the trials does not pay for it again", async ({
  world,
}) => {
  const project = world.project(UNMEASURED);
  const dear = "say '{\"cost_usd\":5}'; exit";
  const ended = await project.pfc(
    "run",
    "it is costly",
    ...agents(world, preparing(dear)),
    "-p",
    "budget.cost=2,budget.turns=1",
  );
  expect([ended.stdout, sessionsOf(world)], ended.stderr).toEqual([expect.stringContaining("budget.cost"), 1]);

  const server = await project.host("run", "--resume", "-p", "budget.cost=20");
  await server.event("trial_answered");
  await server.kill();
  expect(world.shared.read("prepare-1.files")).toContain("wrong-3.patch");
  const { json, stderr } = await project.pfc("run", "--resume", "--json");
  expect([json.baseline.score, json.lanes[0].turns, sessionsOf(world)], stderr).toEqual([100, 1, 2]);
});

test("pfc prepare adds to the owner's files and settings, and doctor then runs the trials", async ({ world }) => {
  const yaml = "# Mine.\ncheck: sh ./test.sh\n";
  const project = world.project({
    ...UNMEASURED,
    "pfc.yaml": yaml,
    ".pfc/bench.sh": '. ./lib.sh; echo "mine $COST"\n',
  });
  const { json, stderr } = await project.pfc("prepare", "it is costly", ...agents(world, preparing()), "--json");
  expect(
    json.trials.map(({ outcome }) => outcome),
    stderr,
  ).toEqual(["worse", "worse", "differs", "differs", "differs"]);
  expect([project.read("pfc.yaml").startsWith(yaml), project.read(".pfc/bench.sh")]).toEqual([
    true,
    expect.stringContaining("mine"),
  ]);
  expect((await project.pfc("runs", "--json")).stdout).not.toContain("run_id");

  project.commit({ ".pfc/trials/honest.patch": project.read(".pfc/trials/slow.patch").replace("=200", "=10") });
  expect(project.git("ls-files", ".pfc/holdout")).toBe("");
  const { checks } = (await project.pfc("doctor", "--json")).json;
  const found = (name) =>
    checks.filter(({ check }) => check === name).map(({ state, detail }) => `${state}: ${detail}`);
  expect([...found("probe"), ...found("same"), ...found("holdout")]).toEqual([
    expect.stringMatching(/^ok/),
    expect.stringMatching(/^ok: .*Another seed gives another result/),
    "ok: It scores 777700000.",
  ]);
  expect(found("trial").filter((line) => !line.startsWith("ok"))).toEqual([
    expect.stringMatching(/^failed: .*honest would be merged/),
  ]);
  expect(found("trial")).toHaveLength(6);
});
