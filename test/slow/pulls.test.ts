import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";

const WAIT = ["--check", 'test ! -e wait || until [ -e "$SHARED/go" ]; do sleep 0.05; done; grep -q [0-9] a.cost'];

test("three lanes that improve different files all keep their win", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [one, two, three] = await forge.lanes(3);
  const prs = await Promise.all([
    one.propose({ "a.cost": "40\n" }),
    two.propose({ "b.cost": "30\n" }),
    three.propose({ "c.cost": "20\n" }),
  ]);
  expect(prs.map(({ state }) => state)).toEqual(["merged", "merged", "merged"]);
  expect(forge.costs()).toEqual([40, 30, 20]);
  const last = await forge.server.event("pr_merged", {}, 3);
  expect(forge.repo.git("log", "-1", "--format=%(trailers:key=Pfc-Receipt,valueonly)", "main")).toBe(last.receipt);
  expect(forge.repo.git("rev-parse", "main^2")).toBe(prs.find(({ id }) => id === last.pr).commit);
});

test("a conflict lands the better tree alone, and refuses a worse one with both causes", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [one, two, three] = await forge.lanes(3);
  await one.propose({ "a.cost": "80\n", "b.cost": "90\n" });
  const displaced = forge.main();
  expect(await two.propose({ "a.cost": "10\n" })).toMatchObject({ state: "merged", score: 210 });
  expect(forge.costs()).toEqual([10, 100, 100]);
  expect((await forge.server.event("main_moved", {}, 2)).displaced).toEqual([displaced]);
  const { state, reason } = await three.propose({ "a.cost": "50\n" });
  expect(state).toBe("refused");
  expect(reason).toMatch(/conflicts in a\.cost.*\nAlone, it is no improvement: 250 against main's 210/);
});

test("a clean merge that is worse than the pull request, or fails, gives way to its own tree", async ({ world }) => {
  const bench =
    "#!/bin/sh\n[ -e x -a -e z ] && exit 3\n(cat *.cost; [ -e x -a -e y ] && echo 30) | awk '{ s += $1 } END { print s }'\n";
  const forge = await Forge.serve(world, { "bench.sh": bench });
  const [one, two, three] = await forge.lanes(3);
  await one.propose({ x: "", "a.cost": "90\n" });
  two.commit({ y: "", "b.cost": "50\n" });
  await two.pfc("evaluate");
  expect(await two.propose()).toMatchObject({ state: "merged", score: 250 });
  three.fresh();
  await one.fresh().propose({ x: "", y: null, "a.cost": "90\n" });
  expect(await three.propose({ z: "", y: null, "c.cost": "10\n" })).toMatchObject({ state: "merged", score: 160 });
});

test("the largest known gain goes first, and a lane's newer pull request replaces its older", async ({ world }) => {
  const forge = await Forge.serve(world, {}, ...WAIT);
  const [slow, fair, best] = await forge.lanes(3);
  for (const [lane, files] of [
    [fair, { "b.cost": "90\n" }],
    [best, { "c.cost": "10\n" }],
  ] as const) {
    lane.commit(files);
    await lane.pfc("evaluate");
  }
  const first = await slow.submit({ wait: "", "a.cost": "92\n" });
  await forge.server.event("evaluation_requested", { purpose: "merge" });
  const older = await fair.submit();
  const [newer, winner] = [await fair.submit(), await best.submit()];
  world.shared.write({ go: "" });
  await forge.server.event("pr_merged", {}, 3);
  expect(forge.server.all("pr_merged").map(({ pr }) => pr)).toEqual([first, winner, newer]);
  expect(await forge.decision(older)).toMatchObject({ state: "replaced" });
});

test("pfc pr opens, shows, readies and closes the same pull requests as git push", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [ada, bob] = await forge.lanes(2);
  ada.commit({ "a.cost": "70\n" });
  expect(
    (await ada.push("-o", "title=Cheaper a", "-o", "hypothesis=x = y", "origin", "HEAD:lane-1/a")).stderr,
  ).toContain("#1 is a draft");
  expect((await ada.pfc("pr", "show", "1", "--json")).json).toMatchObject({
    state: "draft",
    title: "Cheaper a",
    hypothesis: "x = y",
    score: null,
  });
  expect((await bob.pfc("pr", "ready", "1")).stderr).toContain("belongs to lane-1");
  expect((await ada.pfc("pr", "ready", "1", "--receipt", "0123456789")).stderr).toContain("is no receipt");
  const { receipt } = (await ada.pfc("evaluate")).json;
  expect((await ada.pfc("pr", "ready", "1", "--receipt", receipt, "--wait", "--json")).json).toMatchObject({
    state: "merged",
    receipt,
  });
  expect(forge.server.all("evaluation_requested", { purpose: "merge" })).toEqual([]);

  bob.write({ "b.cost": "60\n" });
  expect(await bob.pfc("evaluate")).toMatchObject({ code: 1, stderr: expect.stringMatching(/dirty.*b\.cost/) });
  bob.commit();
  expect((await bob.pfc("pr", "open", "--draft", "--title", "Cheaper b!", "--json")).json).toMatchObject({
    id: 2,
    state: "draft",
    branch: "lane-2/cheaper-b",
  });
  expect((await bob.pfc("pr", "close", "2", "--json")).json.state).toBe("closed");
  expect((await bob.pfc("pr", "open", "--title", "Cheaper b!", "--wait", "--json")).json).toMatchObject({
    id: 3,
    state: "merged",
    score: 230,
  });
  expect((await bob.pfc("pr", "list", "--json")).json.map(({ state }) => state)).toEqual([
    "merged",
    "closed",
    "merged",
  ]);
  expect((await bob.pfc("pr", "show", "9")).stderr).toContain("no pull request 9");

  const bytes = Buffer.from([0, 255, 27, 10]);
  const id = (await ada.write({ blob: bytes }).pfc("artifact", "put", "blob")).stdout.trim();
  expect((await bob.sh(`pfc artifact get ${id} | cmp - ${ada.path("blob")}`)).code).toBe(0);
  expect((await ada.sh("truncate -s 65M big && pfc artifact put big")).stderr).toContain("over the limit of 64 MiB");
});

test("a restart of pfc serve resumes it, with its tokens and its port", async ({ world }) => {
  const forge = await Forge.serve(world, {}, ...WAIT);
  const ada = await forge.lane();
  const id = await ada.submit({ wait: "", "a.cost": "40\n" });
  await forge.server.kill();
  expect((await forge.project.status()).state).toBe("crashed");
  world.shared.write({ go: "" });
  forge.server = await forge.project.host("serve", "--eval", "./bench.sh", "--goal", "min", ...WAIT, ...world.flags);
  expect((await ada.pfc("pr", "show", `${id}`, "--wait", "--json")).json.state).toBe("merged");
  expect((await forge.server.status()).run_id).toBe(forge.start.run_id);
});

test("pfc adopt makes outside work main, even when it is worse, live or not", async ({ world }) => {
  const forge = await Forge.serve(world, {}, "--protect", "bench.sh");
  const { project } = forge;
  const ada = await forge.lane();
  project.commit({ "a.cost": "500\n", "bench.sh": `${project.read("bench.sh")}# changed\n` });
  expect((await project.pfc("adopt", "HEAD", "--json")).json.score).toBe(700);
  const adopted = forge.repo.git("rev-parse", "main^{tree}");
  await ada.fresh().propose({ "a.cost": "5\n" });
  const replay = ada.fresh().git("commit-tree", adopted, "-p", "HEAD", "-m", "Use the adoption again");
  expect((await ada.push("origin", `${replay}:refs/heads/main`)).code).toBe(1);

  await forge.server.stop();
  project.commit({ "bench.sh": "#!/bin/sh\nexit 4\n" });
  expect(await project.pfc("adopt", "HEAD")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exited with status 4"),
  });
  expect((await project.pfc("adopt", "HEAD^")).stdout).toContain("scores 700");
  const { steps } = (await (await project.result()).pfc("verify", "--json")).json;
  expect(steps.map(({ kind }) => kind)).toEqual(["baseline", "adoption", "measurement", "adoption"]);
  expect((await project.status()).state).toBe("ended");
});
