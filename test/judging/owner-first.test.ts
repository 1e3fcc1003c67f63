import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { sandboxTest, test } from "../support/test.ts";
import { benchAfter, PROJECT } from "../support/world.ts";

test("a grader outside the project is watched, and a file that the command writes is not", async ({ world }) => {
  const grader = world.folder().write({ "grade.sh": PROJECT["bench.sh"] });
  const command = `date +%N | tee $SHARED/last >&2; ${grader.path("grade.sh")}`;
  const forge = await Forge.serve(world, {}, "--eval", command);
  const ada = await forge.lane();
  expect([(await ada.propose({ "a.cost": "90\n" })).state, (await forge.server.status()).warnings]).toEqual([
    "merged",
    [],
  ]);
  grader.write({ "grade.sh": PROJECT["bench.sh"].replace("sum }", "sum / 2 }") });
  expect(await ada.fresh().propose({ "a.cost": "200\n" })).toMatchObject({ cause: "worse" });
  expect((await forge.server.status()).warnings).toEqual([expect.stringContaining("grade.sh changed during this run")]);
});

sandboxTest(
  "a hidden grader outside the project scores trees, and no lane's command can read it",
  async ({ world }) => {
    const [grader, data] = [
      world.folder().write({ "grade.sh": PROJECT["bench.sh"] }),
      world.folder().write({ open: "7" }),
    ];
    const forge = await Forge.serve(
      world,
      {},
      "--eval",
      grader.path("grade.sh"),
      "--hidden",
      grader.dir,
      "--link",
      data.dir,
    );
    const ada = await forge.lane();
    expect((await ada.pfc("evaluate", "--", `cat ${grader.path("grade.sh")}`)).stderr).toContain("No such file");
    expect((await ada.pfc("evaluate", "--", `cat ${data.path("open")}`)).json.score).toBe(7);
    expect((await ada.propose({ "a.cost": "90\n" })).state).toBe("merged");
    const inside = await world
      .project({ x: "" }, "other")
      .pfc("serve", "--eval", "x", "--goal", "min", "--link", "../other/x");
    expect(inside.stderr).toContain("Write it as x.");
  },
);

test("an adoption shows its progress, goes before ready pull requests, and keeps a push that got in ahead", async ({
  world,
}) => {
  const bench = benchAfter(
    '[ ! -e mine ] || until [ -e "$SHARED/go" ]; do sleep 0.05; done; echo METRIC rss=$(cat mine || echo 1)',
  );
  const forge = await Forge.serve(world, { "bench.sh": bench }, "--guard", "rss <= 5", "-p", "eval_concurrency=2");
  const [ada, bob] = await forge.lanes(2);
  ada.commit({ "a.cost": "90\n" });
  await ada.pfc("evaluate");
  forge.project.commit({ mine: "9" });
  const adopting = forge.project.start([...world.pfc, "adopt", "HEAD"]);
  await adopting.says(/measuring the owner's change: running/);
  const id = await bob.submit({ "b.cost": "50\n" });
  expect((await forge.server.api(`/prs/${id}`)).waits_for).toContain("the owner's change");
  expect((await ada.push("origin", "HEAD:main")).code).toBe(0);
  world.shared.write({ go: "" });
  expect((await adopting.exited).stderr).toContain("Warning: Main breaks the guard rss <= 5");
  expect([(await forge.decision(id)).cause, forge.costs()]).toEqual(["guard", [90, 100, 100]]);
  expect((await bob.pfc("pr", "show", `${id}`)).stdout).toContain("Checks: paths passed, score passed, guards failed");
});

test.for(["only", "merge"])(
  "a reverted change leaves a workspace that took it by %s, and stays out of the next run",
  async (how, { world }) => {
    const forge = await Forge.serve(world, { "a.cost": "100\n0\n0\n0\n100\n" });
    const { project } = forge;
    const ada = await forge.lane();
    for (const files of [
      { "a.cost": "90\n0\n0\n0\n100\n" },
      { "a.cost": "90\n0\n0\n0\n1\n", cheat: "yes" },
      { "b.cost": "90\n" },
    ])
      await ada.fresh().propose(files);
    await forge.server.stop();
    project.git("config", "user.name", "The Owner");
    project.git("config", "user.email", "owner@example.com");
    if (how === "only") await project.pfc("apply", "--only", "1,2", "--flagged");
    else project.git("merge", "-q", `pfc/${forge.start.run_id}`);
    expect((await project.pfc("revert", "2", "--reason", "It cheats")).code).toBe(0);

    const next = await project.host("serve", "--after", forge.start.run_id);
    expect((await next.event("receipt_issued", { kind: "baseline" })).score).toBe(380);
    await next.stop();
    expect((await project.pfc("apply", "--run", forge.start.run_id)).stdout).toContain("cheat");
    expect([project.has("cheat"), project.read("a.cost"), project.read("b.cost")]).toEqual([
      false,
      "90\n0\n0\n0\n100\n",
      "90\n",
    ]);
  },
);

test("pfc restore puts the run's branch back, and keeps what it had under another name", async ({ world }) => {
  const forge = await Forge.serve(world);
  const { project, start } = forge;
  const [ada, file] = [await forge.lane(), world.folder().path("run.tar.gz")];
  await ada.propose({ "a.cost": "90\n" });
  const saved = forge.main();
  await project.pfc("backup", file);
  await ada.fresh().propose({ "a.cost": "80\n" });
  const abandoned = forge.main();
  await forge.server.stop();
  await project.sh(`mv ${start.dir} ${world.dir}/old-run`);
  const { kept } = (await project.pfc("restore", file, "--json")).json;
  expect(project.git("rev-parse", `pfc/${start.run_id}`, ...kept).split("\n")).toEqual([saved, abandoned]);
});
