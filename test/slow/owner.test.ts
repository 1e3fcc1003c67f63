import { expect } from "vitest";
import { seeded } from "../../bench/noise-model.ts";
import { promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { SOAKING } from "../support/soak.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

test("work from before an adoption lands only merged with it, by pull request or by push", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [ada, bob] = await forge.lanes(2);
  bob.commit({ "c.cost": "99\n" });
  await bob.pfc("evaluate");
  forge.project.commit({ "a.cost": "120\n" });
  await forge.project.pfc("adopt", "HEAD");

  const evaluated = await bob.pfc("evaluate");
  bob.git("fetch", "-q");
  const step = bob.git("commit-tree", "HEAD^{tree}", "-p", "origin/main", "-p", "HEAD", "-m", "Without the fix");
  expect((await bob.push("origin", `${step}:refs/heads/main`)).code).toBe(1);
  expect(evaluated.json).toMatchObject({ score: 319, improves: true, judged: "merge" });
  expect(await ada.propose({ "b.cost": "99\n" })).toMatchObject({ state: "merged", score: 319 });
  expect(await bob.propose({ "a.cost": "1\n" })).toMatchObject({ state: "refused", cause: "conflict" });
  expect(forge.costs()).toEqual([120, 99, 100]);
});

test("pfc revert takes out any merge and keeps it out, live or not, and a conflict changes nothing", async ({
  world,
}) => {
  const forge = await Forge.serve(world);
  const { project } = forge;
  const [ada, bob] = await forge.lanes(2);
  await ada.propose({ "a.cost": "1\n" });
  const cheat = forge.repo.git("rev-parse", "main^{tree}");
  const reverted = await project.pfc("revert", "1", "--reason", "It stores the answers", "--json");
  expect(reverted.json).toMatchObject({ score: 300, before: 201, reverted: [{ pr: 1 }] });

  // Main has the very tree that the cheat's receipt was signed against.
  ada.git("fetch", "-q");
  const replay = ada.git("commit-tree", cheat, "-p", "origin/main", "-m", "Again");
  expect((await ada.push("origin", `${replay}:refs/heads/main`)).code).toBe(1);
  expect((await ada.propose({ "b.cost": "99\n" })).score).toBe(299);
  const again = await ada.fresh().propose({ "a.cost": "1\n", notes: "" });
  expect(again).toMatchObject({ cause: "reverted", reason: expect.stringContaining("It stores the answers") });
  expect((await ada.pfc("evaluate")).stderr).toContain("It stores the answers");
  await bob.fresh().propose({ "b.cost": "50\n", "c.cost": "50\n" });
  await forge.server.stop();

  const main = forge.main();
  for (const [name, message] of [
    ["1", "reverted already"],
    ["3", "is refused"],
    ["9", "no pull request 9"],
    ["2", "pfc revert 2 4 --reason"],
  ])
    expect(await project.pfc("revert", name, "--reason", "x")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  expect(forge.main()).toBe(main);
  const mend = await project.result();
  mend.commit({ "b.cost": "51\n" });
  await mend.pfc("revert", "#2", "--reason", "Too risky", "--with", "HEAD", "--run", forge.start.run_id);
  expect(forge.costs()).toEqual([100, 51, 50]);

  project.commit({ "a.cost": "1\n" });
  expect((await project.pfc("adopt", "HEAD")).stderr).toContain("add --restore");
  const { merges, best_lane } = (await project.pfc("report", "--json")).json;
  expect([merges.map((merge) => merge.reverted), best_lane.name]).toEqual([
    ["It stores the answers", null, "Too risky", null, null],
    "lane-2",
  ]);
  expect((await (await project.result()).pfc("verify")).stdout).toMatch(/reverts[\s\S]*Verified: 5 steps/);
});

test("later prompts keep the owner's rules and reasons, and never ask for what an adoption discarded", async ({
  world,
}) => {
  const project = world.project();
  const turn = "if [ $PFC_TURN = 1 ]; then improve -o title=Shortcut; decided; signal up; await go; fi";
  const server = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "2", "-p", "budget.turns=3"));
  await server.event("checkpoint_saved", {}, 2);
  const [first, second] = ["lane-1", "lane-2"].map((lane) => server.all("main_moved", { lane })[0].pr);
  await project.pfc("steer", "no caching");
  await project.pfc("revert", `${second}`, "--reason", "It is unsafe");
  const { stdout } = await project.pfc("adopt", "HEAD");
  world.shared.write({ go: "" });
  await server.exited;
  expect(promptOf(world, "lane-1-2")).not.toMatch(/cherry-pick|Shortcut \(lane/);
  expect(stdout).toMatch(new RegExp(`discards 1 step of main:\n.* #${first} Shortcut`));
  expect(promptOf(world, "lane-1-3")).toMatch(/no caching[\s\S]*It is unsafe/);
  await project.pfc("steer", "--once", "hurry");
  expect((await project.pfc("steer", "--list", "--json")).json).toEqual([{ id: 1, lane: null, text: "no caching" }]);
  await project.pfc("steer", "--drop", "1");
  expect((await project.pfc("steer", "--list")).stdout).toContain("no standing rules");
});

test("a new benchmark blames no lane, may print its score anew, and starts the count of gains again", async ({
  world,
}) => {
  const forge = await Forge.serve(world, {}, "--protect", "bench.sh");
  const { project } = forge;
  const ada = await forge.lane();
  project.commit({ "bench.sh": project.read("bench.sh").replace('"cost " sum', '"points " 10 * sum') });
  expect((await project.pfc("adopt", "HEAD")).stdout).toContain("It scores 3000. It changes the evaluator");
  ada.commit({ "a.cost": "70\n" });
  expect((await ada.pfc("evaluate")).json).toMatchObject({ score: 2700, improves: true });
  expect((await ada.propose()).state).toBe("merged");
  const { stdout } = await project.pfc("report");
  expect(stdout).toMatch(/3000 when the evaluator changed \(\w+\), 2700 at best: 10% better/);
  expect(stdout).not.toContain("worse");
  expect((await (await project.result()).pfc("verify", "--rerun")).code).toBe(0);
});

// Fails on the runs that the test lists, which never follow each other.
const FLAKY = 'echo >> "$SHARED/runs"; grep -qx $(wc -l < "$SHARED/runs") "$SHARED/unlucky" && exit 1';

// test/rules/checks plays hundreds of such histories in the simulator. These add real Git and real races.
test.for(SOAKING ? [1, 2, 3] : [2])(
  "history %d of merges, conflicts, adoptions, reverts and failures keeps the owner's changes",
  async (seed, { world }) => {
    const random = seeded(seed);
    const below = (limit: number) => Math.floor(random() * limit);
    world.shared.write({ unlucky: Array.from({ length: 60 }, (_, index) => `${7 * index + 1 + below(3)}\n`).join("") });
    const forge = await Forge.serve(world, { "bench.sh": benchAfter(FLAKY) }, "-p", `eval_concurrency=${seed}`);
    const { server, repo } = forge;
    const [owner, lanes] = [await forge.lane("boss", "owner"), await forge.lanes(3)];
    const [fixes, undone] = [new Map<string, string>(), new Map<number, string>()];
    const propose = (lane, name: string) => {
      if (random() < 0.3) lane.fresh();
      // Each win has a file of its own. Some also rewrite a shared one, and so conflict, or bring back what was reverted.
      const back = [...undone.values()][below(8)];
      return lane.propose(
        {
          [`${name}.cost`]: `${below(30) - 25}\n`,
          ...(random() < 0.3 && { "a.cost": `${below(99)}\n` }),
          ...(back && JSON.parse(back)),
        },
        "-o",
        `title=${name}`,
      );
    };
    // So that every history has a merge to revert and a conflict, however its races go.
    for (const [index, change] of [{ "win.cost": "-5\n" }, { "a.cost": "90\n" }, { "a.cost": "99\n" }].entries())
      await lanes[index].propose(change);
    for (let round = 0; round < 6; round++) {
      const racing = Promise.all(lanes.map((lane, index) => propose(lane, `win-${round}-${index}`)));
      if (round % 2 === 0) {
        const cost = `${20 + below(60)}\n`;
        const commit = owner.fresh().commit({ [`fix-${round}.cost`]: cost });
        await owner.push("origin", `HEAD:boss/fix-${round}`);
        expect(await server.api("/adoptions", { commit })).toHaveProperty("receipt");
        fixes.set(`fix-${round}.cost`, cost.trim());
      } else {
        const alone = server
          .all("main_moved", { how: "merge" })
          .filter(({ pr, files }) => /^win[^,]*$/.test(files.join()) && !undone.has(pr));
        const { pr, files, commit } = alone[below(alone.length)] ?? {};
        if (pr && (await server.api("/reverts", { prs: [pr], reason: "No" })).receipt)
          undone.set(pr, JSON.stringify({ [files[0]]: `${repo.git("show", `${commit}:${files[0]}`)}\n` }));
      }
      await racing;
    }

    const files = (tree: string) =>
      repo
        .git("ls-tree", "--name-only", tree)
        .split("\n")
        .filter((name) => name.endsWith(".cost"));
    for (const [name, cost] of fixes) expect(repo.git("show", `main:${name}`)).toBe(cost);
    for (const change of undone.values()) expect(files("main")).not.toContain(Object.keys(JSON.parse(change))[0]);
    const { steps } = (await forge.project.pfc("verify", "--json")).json;
    const real = (tree: string) =>
      repo
        .git("show", ...files(tree).map((name) => `${tree}:${name}`))
        .split("\n")
        .reduce((sum, line) => sum + Number(line), 0);
    expect(steps.map(({ score }) => score)).toEqual(steps.map(({ tree }) => real(tree)));
    const causes = server.all("pr_refused").map(({ cause }) => cause);
    expect([
      undone.size > 0,
      causes.includes("conflict"),
      server.all("receipt_issued").some(({ retried }) => retried),
    ]).toEqual([true, true, true]);
  },
);
