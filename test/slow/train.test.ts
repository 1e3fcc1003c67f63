import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { expectWhole } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

const HELD = { "bench.sh": benchAfter('while [ -e wait -a ! -e "$SHARED/go" ]; do sleep 0.05; done') };

test("cars are measured at once, survive a crash, and land one step each", async ({ world }) => {
  const forge = await Forge.serve(world, HELD, "-p", "eval_concurrency=3");
  const lanes = await forge.lanes(4);
  for (const [index, cost] of [-50, 5, -10, -20].entries())
    await lanes[index].submit({ wait: "", [`${index}.cost`]: `${cost}\n` });
  await forge.server.event("evaluation_started", {}, 5);
  expect((await forge.project.pfc("status")).stdout).toMatch(
    /#3 .*number 3 in line, waiting for its measurement.*\n#4 .*a free evaluation slot/,
  );
  expect((await lanes[1].pfc("pr", "show", "2")).stdout).toContain("number 2 in line");
  await forge.server.kill();
  world.shared.write({ go: "" });
  forge.server = await forge.project.host("serve", "--resume");
  expect([(await forge.decision(4)).state, (await forge.decision(2)).cause]).toEqual(["merged", "worse"]);
  const { of } = await expectWhole(forge.project);
  const moves = of("main_moved");
  expect([moves.map(({ verdict }) => verdict.gain).sort(), moves.at(-1).score]).toEqual([[10, 20, 50], 220]);
  expect((await forge.project.pfc("report")).stdout).toMatch(/The evaluator was busy \d+% of the time, with 3 slots/);
});

test("a closed pull request, and a pfc evaluate whose caller has gone, stop being measured", async ({ world }) => {
  const forge = await Forge.serve(world, HELD);
  const [ada, bob] = await forge.lanes(2);
  const id = await ada.submit({ wait: "", "a.cost": "1\n" });
  await forge.server.event("evaluation_started", {}, 3);
  await ada.pfc("pr", "close", `${id}`);
  ada.commit({ "a.cost": "2\n" });
  const caller = ada.start([...world.pfc, "evaluate"]);
  await forge.server.event("evaluation_started", {}, 4);
  await caller.kill();
  // There is one slot, and neither of those two would ever end.
  expect((await bob.propose({ "b.cost": "1\n" })).state).toBe("merged");
  expect(forge.server.all("evaluation_cancelled")).toHaveLength(2);
});

test("pfc evaluate judges a stale commit against its own base, and says so", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [ada, bob] = await forge.lanes(2);
  await ada.propose({ "a.cost": "50\n" });
  bob.commit({ "b.cost": "94\n" });
  const { json, stderr } = await bob.pfc("evaluate");
  expect(json).toMatchObject({ score: 294, main_score: 250, base_score: 300, judged: "base", improves: true });
  expect(stderr).toContain("294 against 300 for the older main that it is built on, 2% better");
  bob.commit({ "a.cost": "99\n" });
  expect((await bob.pfc("evaluate")).json).toMatchObject({ improves: false, conflicts: ["a.cost"] });
});

test("each slot has its own GPU, and a lane reaches one only through pfc evaluate", async ({ world }) => {
  const project = world.project();
  world.env.CUDA_VISIBLE_DEVICES = "3,5,7";
  const probe = `echo "$PFC_SLOT:$CUDA_VISIBLE_DEVICES" > "$SHARED/slot-$PFC_SLOT"; until [ -e "$SHARED/slot-0" -a -e "$SHARED/slot-1" ]; do sleep 0.05; done`;
  const turn = `echo "$PFC_SLOT:$CUDA_VISIBLE_DEVICES" > "$SHARED/lane"; pfc evaluate -- '${probe}; echo '$N`;
  await project.pfc(...runArgs(project, { turn }, ...GATE, "--lanes", "2", "-p", "devices=5,7,budget.turns=1"));
  expect(["slot-0", "slot-1", "lane"].map((name) => world.shared.read(name))).toEqual(["0:5\n", "1:7\n", ":3\n"]);
});

test("a push says which pull request it cancels, and a change that it lacks still lands", async ({ world }) => {
  const forge = await Forge.serve(world, HELD);
  const ada = await forge.lane();
  await ada.submit({ wait: "", "a.cost": "50\n" });
  ada.fresh().commit({ wait: "", "b.cost": "90\n" });
  const { stderr } = await ada.push("-o", "ready", "origin", "HEAD:ada/second");
  expect(stderr).toContain("#1 was replaced by #2, which lacks its change");
  world.shared.write({ go: "" });
  expect(await forge.server.event("pr_merged", { pr: 1 })).toMatchObject({ score: 240 });
});
