import { expect } from "vitest";
import { briefOf } from "../../flows/brief.ts";
import { fold } from "../../flows/registry.ts";
import { promptOf } from "../../lanes/prompt.ts";
import { repeatsLines } from "../../platform/git/changes.ts";
import { Git } from "../../platform/git/git.ts";
import { changesBetween } from "../../platform/git/trees.ts";
import { stepsLost, stepsUndone } from "../../queue/merge/lost-steps.ts";
import { buildCar } from "../../queue/merge/screen.ts";
import { judgeStep } from "../../receipts/step.ts";
import { applyEvent } from "../../run/fold.ts";
import { steering } from "../../run/team/steering.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { Settings } from "../../settings/settings.ts";
import { test } from "../support/test.ts";

/** A run's state over a real repository, with no server. The test itself moves main. */
class Main {
  readonly repo;
  readonly run;

  constructor(world) {
    this.repo = world.project();
    const settings = Settings.parse({ flow: "git-pr", eval: "./bench.sh", goal: "min", protect: "bench.sh", lanes: 2 });
    const baseline = this.revision("HEAD");
    const workspace = { subdir: "", submodules: [] };
    const state = fold([
      { type: "run_started", seq: 1, settings, cast: { orchestrator: {} }, workspace, baseline, task: "" } as any,
    ]);
    this.run = { git: new Git(this.repo.dir), state };
    this.record({ type: "receipt_issued", kind: "baseline", ...baseline, score: 300, samples: [300] });
  }

  record(...drafts) {
    for (const draft of drafts) applyEvent(this.run.state, { seq: this.run.state.seq + 1, elapsed_ms: 0, ...draft });
  }

  revision(name: string) {
    const [commit, tree] = this.repo.git("rev-parse", name, `${name}^{tree}`).split("\n");
    return { commit, tree };
  }

  work(files, on = this.run.state.main) {
    this.repo.git("checkout", "-q", "--detach", on.commit);
    return this.revision(this.repo.commit(files));
  }

  land(files, move = {}) {
    const step = this.work(files);
    const facts = {
      how: "merge",
      lane: "lane-1",
      title: "A win",
      score: 290,
      files: Object.keys(files),
      evaluator_files: [],
      displaced: [],
    };
    this.record({ type: "main_moved", ...step, ...facts, ...move });
    return step;
  }

  adopt(files, owner = {}, move = {}) {
    return this.land(files, {
      how: "adoption",
      lane: undefined,
      title: "Adopt",
      owner: { rescores: false, ...owner },
      ...move,
    });
  }

  /** Why the merge and the own tree may not land. */
  async causes(work) {
    const { merged, own } = await buildCar(this.run, this.run.state.main, work);
    return [merged.obstacle?.cause, own?.obstacle?.cause];
  }

  prompt(lane = "lane-1") {
    return promptOf(briefOf(this.run.state, { purpose: "turn", lane, turn: 1 } as any), "", "", true);
  }

  report() {
    const folder: any = { repo: "repo" };
    return reportOf(this.run.state, liveStatusOf(folder, this.run.state), folder);
  }
}

test("work from before an adoption may land only merged with it, and is judged by what it changed", async ({
  world,
}) => {
  const main = new Main(world);
  const start = main.run.state.main;
  main.adopt({ "a.cost": "120\n", "bench.sh": "new\n" });
  expect(await main.causes(main.work({ "b.cost": "99\n" }, start))).toEqual([undefined, "stale"]);
  expect(await main.causes(main.work({ "a.cost": "99\n" }, start))).toEqual(["conflict", "stale"]);
  expect(await main.causes(main.work({ "bench.sh": "mine\n" }, start))).toEqual(["protected", "stale"]);
  const fresh = main.work({ "c.cost": "1\n" });
  main.land({ "c.cost": "90\n" });
  expect(await main.causes(fresh)).toEqual(["conflict", undefined]);
});

test("a merge that only pretends to take the owner's change is refused, and a resolved conflict is not", async ({
  world,
}) => {
  const main = new Main(world);
  const start = main.run.state.main;
  const fix = main.adopt({ "a.cost": "120\n" });
  for (const [files, cause] of [
    [{ "b.cost": "99\n" }, "stale"],
    [{ "a.cost": "99\n" }, undefined],
  ] as const) {
    main.work(files, start);
    main.repo.git("merge", "-q", "-s", "ours", fix.commit);
    expect((await main.causes(main.revision("HEAD")))[0]).toBe(cause);
  }
});

test.for(["merge", "adoption"])(
  "a merge that drops one of the 60 files of a %s is refused, however it is edited later",
  async (how, { world }) => {
    const main = new Main(world);
    const start = main.run.state.main;
    const files = Object.fromEntries(Array.from({ length: 59 }, (_, index) => [`${index}.txt`, "new\n"]));
    const step = main.land({ ...files, "a.cost": "90\n" }, { how, pr: 1, files: Object.keys(files).slice(0, 50) });
    main.work({ ...files, "b.cost": "1\n" }, start);
    main.repo.git("merge", "-q", "-s", "ours", step.commit);
    const edited = main.work({ "a.cost": "100\n\n" }, main.revision("HEAD"));
    expect((await buildCar(main.run, step, edited)).merged.obstacle).toEqual({
      cause: "stale",
      text:
        how === "merge"
          ? `has a merge that drops the change of #1 "A win" to a.cost. If your design is to take the place of main's, submit it without that merge`
          : "has a merge that drops the owner's change to a.cost",
    });
    expect(await main.causes(main.work({ "a.cost": "90\n" }, edited))).toEqual([undefined, undefined]);
  },
);

test("a step that takes a win back with no merge is seen to displace it, and a rewrite is not", async ({ world }) => {
  const main = new Main(world);
  const win = main.land({ "a.cost": "90\n" });
  main.land({ "c.cost": "100\n-1\n" });
  const undone = async (files) =>
    (
      await stepsUndone(main.run, await changesBetween(main.run.git, main.run.state.main.tree, main.work(files).tree))
    ).map(({ commit }) => commit);
  expect(await undone({ "a.cost": "100\n-30\n" })).toEqual([win.commit]);
  expect(await undone({ "a.cost": "80\n", "c.cost": "100\n-2\n" })).toEqual([]);
});

test("a reverted change is refused wherever its lines stand, until the owner brings it back", async ({ world }) => {
  const main = new Main(world);
  const cheat = main.land({ "a.cost": "100\n-50\n" }, { pr: 1 });
  main.adopt({ "a.cost": "100\n" }, { reverts: { commits: [cheat.commit], reason: "It cheats" } });
  const again = main.work({ "a.cost": "  -50\r\n100\n-1\n", "b.cost": "1\n" });
  expect((await buildCar(main.run, main.run.state.main, again)).merged.obstacle).toEqual({
    cause: "reverted",
    text: 'brings back #1 "A win", which the owner reverted: It cheats',
  });
  expect(await main.causes(main.work({ "a.cost": "100\n-5\n" }))).toEqual([undefined, undefined]);
  main.adopt({ "a.cost": "100\n-50\n" }, { restores: [cheat.commit] });
  expect(await main.causes(main.work({ "b.cost": "1\n" }))).toEqual([undefined, undefined]);
  expect(main.prompt()).not.toContain("It cheats");
});

test.for<[string, string, string, string, boolean]>([
  ["a\nb", "a\nB", "a\nb", "x\na\nB", true],
  ["a\nb", "a\nB", "a\nb", "a\nb\nB", false],
  ["a\ncheck", "a", "a\ncheck", "a\nmore", true],
  ["a", "a\nx\ny", "a", "a\nx", false],
  ["}\n}", "if\n}\n}\n}", "}", "if\n}\n}", true],
  ["a\nb", "b\na", "a\nb", "a\nb\nc", false],
])("the change from %j to %j, with main at %j, is in %j: %s", ([before, after, main, now, repeated]) => {
  expect(repeatsLines({ before, after, main, now })).toBe(repeated);
});

test("what a tree leaves out of main is told by its files, not only by its history", async ({ world }) => {
  const main = new Main(world);
  const start = main.run.state.main;
  const steps = [{ "a.cost": "90\n" }, { "a.cost": "80\n" }, { "b.cost": "90\n" }].map(
    (files) => main.land(files).commit,
  );
  const lost = async ({ commit, tree }) =>
    (await stepsLost(main.run, main.run.state.main, commit, tree)).map((move) => steps.indexOf(move.commit));
  expect(await lost(main.work({ "a.cost": "500\n" }, start))).toEqual([0, 1, 2]);
  expect(await lost(main.work({ "a.cost": "80\n", "b.cost": "90\n", fix: "" }, start))).toEqual([]);
  expect(await lost(main.work({ "a.cost": "100\n" }))).toEqual([0, 1]);
  expect(await lost(main.work({ "a.cost": "90\n" }))).toEqual([1]);
  expect(await lost(main.work({ "b.cost": "95\n" }))).toEqual([]);
});

test("a verdict from before the owner put a tree back does not open the gate again", () => {
  const main = { commit: "first", tree: "old", score: 2 };
  const receipt = { tree: "new", kind: "measurement", at: "", score: 1, main, verdict: { improves: true } };
  const facts: any = { policy: { goal: "min", min_improvement: "0" }, tree: "new", entries: [{ receipt }] };
  const opens = (commit: string, pinned: boolean) =>
    "receipt" in judgeStep({ ...facts, old: { commit, tree: "old" }, pinned });
  expect([opens("first", true), opens("revert", true), opens("revert", false)]).toEqual([true, false, true]);
  // Format 1 pins no commit, and still needs main's tree.
  expect(judgeStep({ ...facts, old: { commit: "later", tree: "other" }, pinned: false })).toEqual({
    cause: expect.stringContaining("older main"),
  });
});

test("prompts and reports give a removed merge no credit, and never ask for it again", ({ world }) => {
  const main = new Main(world);
  const cheat = main.land({ "a.cost": "1\n" }, { title: "Cheat", score: 201 });
  const other = main.land({ "b.cost": "90\n" }, { title: "Other", score: 191 });
  main.land({ "c.cost": "90\n" }, { title: "Honest", lane: "lane-2", score: 190, displaced: [other.commit] });
  expect(main.prompt()).toContain("cherry-pick");
  main.adopt({ "a.cost": "100\n" }, {}, { score: 290, displaced: [cheat.commit] });
  main.adopt({}, { reverts: { commits: [other.commit], reason: "It is unsafe" } }, { score: 290 });
  expect(main.prompt()).toMatch(
    /Reverted, .*"Other". Why: It is unsafe[\s\S]*took out \w+ "Cheat". Do not bring that back/,
  );
  expect(main.prompt()).not.toMatch(/cherry-pick|Cheat \(lane-1\)|Other \(lane-1\)|lane-1 201/);
  expect(main.report()).toMatchObject({
    merges: [{ displaced: true, reverted: null }, { displaced: false, reverted: "It is unsafe" }, {}, {}, {}],
    lanes: [{ merges: 0, best: null }, { merges: 1 }],
    best_lane: { name: "lane-2" },
  });
});

test("no score is compared across a change of the evaluator", ({ world }) => {
  const main = new Main(world);
  main.land({ "a.cost": "1\n" }, { score: 201 });
  main.adopt({ "bench.sh": "new\n" }, { rescores: true }, { score: 2000 });
  main.land({ "b.cost": "90\n" }, { lane: "lane-2", score: 1980 });
  expect(main.report()).toMatchObject({
    gain_text: "1% better",
    rescored: { score: 2000 },
    merges: [{}, { gain: 0, rescores: true }, { before: 2000 }],
    lanes: [{ best: null }, { best: 1980 }],
    best_lane: { name: "lane-2" },
  });
  expect(main.prompt()).toContain("main scored 2000; so far: 1% better");
  expect(main.prompt()).not.toContain("201 to 2000");
});

test("a rule stands in each prompt of its lanes until it is dropped, and there is a limit", ({ world }) => {
  const main = new Main(world);
  const { state } = main.run;
  const steer = (text: string, lane?: string, once = false) => main.record(...steering(state, text, lane, once).events);
  steer("no caching");
  steer("no caching");
  steer("no threads", "lane-2");
  steer("hurry", undefined, true);
  expect(main.prompt().match(/no caching|no threads|hurry/g)).toEqual(["no caching", "hurry"]);
  state.lanes.get("lane-2").seen = state.seq;
  expect(main.prompt("lane-2").match(/no caching|no threads|hurry/g)).toEqual(["no caching", "no threads"]);
  main.record({ type: "rule_dropped", rule: 1 });
  expect(main.prompt()).not.toContain("no caching");
  expect(() => steer("x".repeat(7999))).toThrow("8000 characters in all");
  for (let index = 1; index < 20; index++) steer(`rule ${index}`);
  expect(() => steer("one more")).toThrow("the limit is 20 rules");
});
