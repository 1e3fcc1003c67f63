import { expect, test } from "vitest";
import { fold } from "../../flows/registry.ts";
import { MOST_PASSED_OVER, planTrain } from "../../queue/train/train.ts";
import { median } from "../../score/deciding/pairs.ts";
import { Night } from "../support/night.ts";
import { type Change, START } from "../support/trees.ts";

const wins = (amount: number, cost = -50) =>
  Array.from({ length: amount }, (_, index) => ({ name: `win-${index}`, cost }));

/** Submits them all from the same main, and lets the night end. `time` is in runs of the evaluator. */
function race(changes: Change[], options = {}) {
  const night = new Night(options);
  const started = night.now;
  const prs = changes.map((change) => night.submit(change));
  night.finish();
  return { night, prs, time: (night.now - started) / 1000 };
}

/** A night on which `first` has landed, and the pull request of `second`, made before that, has been decided. */
function after(first: Change, second: Change, evaluated = false) {
  const night = new Night();
  night.submit(first);
  night.finish().runs = 0;
  const pr = night.submit(second, { on: START, evaluated });
  night.finish();
  return { main: night.main(), runs: night.runs, cause: pr.cause };
}

test.for([
  [1, 16, 16],
  [8, 16, 2],
])("eight wins that nobody has measured take, on %d slots, %d runs in the time of %d", ([slots, runs, time]) => {
  const { night, ...result } = race(wins(8), { slots });
  expect([night.state.moves.map(({ pr, score }) => [pr, score]), night.runs, result.time]).toEqual([
    wins(8).map((_, index) => [index + 1, 950 - 50 * index]),
    runs,
    time,
  ]);
});

test("eight wins that their lanes have measured are stacked at once", () => {
  const night = new Night({ slots: 8 });
  const started = night.now;
  for (const win of wins(8)) night.submit(win, { evaluated: true });
  expect([night.finish().state.moves.length, night.runs, night.now - started]).toEqual([8, 14, 2000]);
});

test("under 2% noise, eight slots land eight wins over four times as fast as one", () => {
  const time = (slots: number) =>
    median(
      Array.from({ length: 20 }, (_, seed) => race(wins(8), { slots, seed, noise: 0.02, decide_time: "2m" }).time),
    );
  expect(time(1) / time(8)).toBeGreaterThan(4);
});

test("once cars have lost, nothing is stacked on one that has shown no gain, so a regression costs one run", () => {
  const { night } = race([{ name: "earlier", cost: 10 }], { slots: 8 });
  night.runs = 0;
  for (const cost of [10, 20, -90]) night.submit({ name: `${cost}`, cost });
  expect([night.finish().main(), night.runs]).toEqual([["-90"], 4]);
});

test("a first measurement goes on when the car ahead of it has lost", () => {
  const night = new Night({ slots: 2 });
  night.submit({ name: "bad", cost: 10 });
  night.finish(night.now + 500).submit({ name: "win", cost: -90 });
  expect([night.finish().main(), night.events.filter(({ type }) => type === "evaluation_cancelled")]).toEqual([
    ["win"],
    [],
  ]);
});

test("five wins that a lane submits faster than they are measured all land, even as the run ends", () => {
  const night = new Night();
  const prs = wins(5).map((win) => night.finish(night.now + 500).submit(win, { lane: "lane", on: START }));
  expect([prs[0].state, night.state.notes[0]]).toMatchObject([
    "replaced",
    { to: "lane", summary: expect.stringMatching(/#1 .* was replaced by #2, which lacks its change/) },
  ]);
  night.record({ type: "run_stopping", reason: "budget", message: "", now: false });
  expect([night.finish().main().length, night.state.decided.map(({ id }) => id)]).toEqual([5, [5, 1, 2, 3, 4]]);
});

test("a replaced pull request does not return if the newer one has its change, or rewrites it, or the lane closes it", () => {
  const night = new Night();
  const [had, rewritten, closed] = ["a", "b", "c"].map((name) => night.submit({ name, cost: -90 }));
  night.submit({ name: "more", cost: 100 }, { lane: "a", on: had.tree });
  night.submit({ name: "again", cost: 10, conflicts: "b" }, { lane: "b" });
  night.submit({ name: "other", cost: 10 }, { lane: "c" });
  night.record({ type: "pr_closed", pr: closed.id, reason: "" });
  expect([night.finish().main(), had.state, rewritten.reason]).toEqual([
    [],
    "replaced",
    expect.stringContaining("pfc pr ready 2"),
  ]);
});

test("a tree that hangs goes to the back after its first timeout, and is refused after its second", () => {
  const { night, prs } = race([{ name: "hangs", cost: -99, hangs: true }, ...wins(3)]);
  const merged = night.events.filter(({ type }) => type === "pr_merged").map(({ elapsed_ms }) => elapsed_ms);
  expect([night.state.decided.at(-1), prs[0].cause, night.runs, night.now - merged.at(-1) >= 30_000]).toEqual([
    prs[0],
    "failed",
    // Two timeouts, the wins, and one run that shows that main still works.
    2 * 30 + 6 + 1,
    true,
  ]);
});

test("a regression does not ride in on a larger win", () => {
  const { night, prs } = race(
    [
      { name: "a", cost: -90 },
      { name: "bad", cost: 1 },
      { name: "c", cost: -90 },
    ],
    { slots: 8 },
  );
  expect([night.main(), prs[1].cause, night.state.main.score]).toEqual([["a", "c"], "worse", 820]);
});

test("nor does a change that wins alone, and loses on top of the car ahead, ride in", () => {
  const night = new Night({ slots: 8 });
  night.submit({ name: "a", cost: -90 }, { evaluated: true });
  const pr = night.submit({ name: "b", cost: -5, spoils: "a" }, { evaluated: true });
  expect([night.finish().main(), pr.cause]).toEqual([["a"], "worse"]);
});

test.for<[string, Change, boolean, object]>([
  [
    "a clean merge that wins lands, and the own tree is never measured",
    { name: "b", cost: -90 },
    false,
    { main: ["a", "b"], runs: 2 },
  ],
  ["a conflict lets a better own tree displace", { name: "b", cost: -90, conflicts: "a" }, false, { main: ["b"] }],
  ["but not a worse one", { name: "b", cost: -5, conflicts: "a" }, false, { main: ["a"], cause: "conflict", runs: 1 }],
  ["so does a merge that fails", { name: "b", cost: -90, breaks: "a" }, false, { main: ["b"] }],
  ["and one that is worse than main", { name: "b", cost: -20, spoils: "a" }, false, { main: ["b"] }],
  [
    "and one that wins, but is known to lose to the own tree",
    { name: "b", cost: -90, spoils: "a" },
    true,
    { main: ["b"] },
  ],
  [
    "a failed merge and a worse own tree are refused",
    { name: "b", cost: -5, breaks: "a" },
    false,
    { main: ["a"], cause: "failed" },
  ],
])("%s", ([, second, evaluated, outcome]) => {
  expect(after({ name: "a", cost: -10 }, second, evaluated)).toMatchObject(outcome);
});

test("an own tree that the owner's change bars never displaces anything", () => {
  const night = new Night();
  const { car } = night.trees;
  night.trees.car = (base, pr) => {
    const built = car.call(night.trees, base, pr);
    return { ...built, own: built.own && { ...built.own, obstacle: { cause: "stale", text: "is stale" } } };
  };
  for (const change of [
    { name: "a", cost: -1 },
    { name: "b", cost: -90, conflicts: "a" },
  ])
    night.submit(change);
  expect(night.finish().main()).toEqual(["a"]);
});

test("under 2% noise, a stale 3% win whose merge is truly better hardly ever displaces the work before it", () => {
  const mains = Array.from({ length: 300 }, (_, seed) => {
    const night = new Night({ noise: 0.02, seed });
    night.state.main = { ...night.trees.with(START, [{ name: "a", cost: -10 }]), score: 990 };
    night.submit({ name: "b", cost: -30 }, { on: START, evaluated: true });
    return night.finish().main().join();
  });
  expect(mains.filter((main) => main === "b").length).toBeLessThanOrEqual(3);
  expect(mains.filter((main) => main === "a,b").length).toBeGreaterThan(200);
});

test("the largest gain over its own base goes first, though its score is stale", () => {
  const night = new Night();
  night.submit({ name: "earlier", cost: -300 });
  night.finish();
  night.submit({ name: "small", cost: -10 }, { evaluated: true });
  night.submit({ name: "unknown", cost: -99 });
  night.submit({ name: "large", cost: -200 }, { on: START, evaluated: true });
  expect(night.finish().state.moves.map(({ title }) => title)).toEqual(["earlier", "large", "small", "unknown"]);
});

test("a stream of larger wins cannot keep a small one waiting for ever", () => {
  const night = new Night();
  const small = night.submit({ name: "small", cost: -1 }, { evaluated: true });
  for (const change of wins(30, -10)) night.submit(change, { evaluated: true });
  expect(night.finish().state.decided.indexOf(small)).toBe(MOST_PASSED_OVER);
});

test("closing a pull request cancels its measurement and those behind it at once, and no other", () => {
  const night = new Night({ slots: 3 });
  const first = night.submit({ name: "first", cost: -60 }, { evaluated: true });
  const [, second] = wins(4).map((change) => night.submit(change, { evaluated: true }));
  night.settle();
  expect([first.state, ...planTrain(night.state).line.map(({ waits_for }) => waits_for)]).toEqual([
    "merged",
    "measurement",
    "measurement",
    "measurement",
    "slot",
  ]);
  const [ahead, ...behind] = night.running.keys();
  night.record({ type: "pr_closed", pr: second.id, reason: "" });
  night.settle();
  expect(
    night.events.filter(({ type }) => type === "evaluation_cancelled").map(({ evaluation }) => evaluation),
  ).toEqual(behind);
  expect([night.running.has(ahead), night.running.size]).toEqual([true, 3]);
  expect(night.finish().main()).toEqual(["first", "win-0", "win-2", "win-3"]);
});

test("the train leaves lanes the slots that they want", () => {
  const night = new Night({ slots: 3 });
  const tree = night.trees.with(START, [{ name: "other", cost: 0 }]);
  for (const evaluation of [90, 91])
    night.record({ type: "evaluation_requested", evaluation, purpose: "custom", lane: "lane", ...tree });
  for (const change of wins(3)) night.submit(change);
  night.settle();
  expect(planTrain(night.state).wanted).toHaveLength(1);
});

test("with twelve pull requests ready, the owner's revert is measured once, and lands first", () => {
  const night = new Night();
  const cheat = night.submit({ name: "cheat", cost: -100 });
  night.finish();
  for (const change of wins(12)) night.submit(change);
  night
    .finish(night.now + 500)
    .revert(cheat)
    .settle();
  expect(new Set(planTrain(night.state).line.map(({ waits_for }) => waits_for))).toEqual(new Set(["owner"]));
  expect([...night.state.evaluations.values()].map(({ purpose, running }) => [purpose, running])).toEqual([
    ["adoption", true],
  ]);
  expect(night.finish().state.moves.map(({ how }) => how)).toEqual([
    "merge",
    "adoption",
    ...wins(12).map(() => "merge"),
  ]);
});

test("in 400 random histories, every step is better than the one before, and no clean win is lost", () => {
  const seen = new Set();
  for (let seed = 0; seed < 400; seed++) {
    const night = new Night({ seed, slots: [1, 2, 4, 8][seed % 4] });
    const { state, trees, random } = night;
    const below = (limit: number) => Math.floor(random() * limit);
    for (let index = 0; index < 14; index++) {
      const on = [START, ...state.moves.map(({ tree }) => tree)].slice(-3)[below(Math.min(3, state.moves.length + 1))];
      const other = `change-${below(index)}`;
      const clash =
        index === 0 || trees.changes(on).some(({ name }) => name === other)
          ? {}
          : [{ conflicts: other }, { breaks: other }, { spoils: other }][below(9)];
      night.submit({ name: `change-${index}`, cost: below(40) - 28, ...clash }, { on, evaluated: random() < 0.4 });
      night.finish(night.now + below(4) * below(900));
      const ready = [...state.ready.values()][below(12)];
      if (ready) night.record({ type: "pr_closed", pr: ready.pr.id, reason: "" });
      if (random() < 0.05) night.crash();
    }
    night.finish();
    expect([state.ready.size, state.evaluations.size], `seed ${seed}`).toEqual([0, 0]);
    let main = { tree: START };
    for (const event of night.events) {
      seen.add(event.cause ?? event.type);
      const pr = state.prs[event.pr - 1];
      if (event.type === "pr_refused") {
        const { merged } = trees.car(main, pr);
        const scores = [merged.obstacle ? null : trees.score(merged.tree), trees.score(pr.tree)];
        expect(
          scores.filter((score) => score !== null && score < trees.score(main.tree)),
          `seed ${seed}`,
        ).toEqual([]);
      }
      if (event.type !== "main_moved") continue;
      expect([event.score, event.score < trees.score(main.tree)], `seed ${seed}`).toEqual([
        trees.score(event.tree),
        true,
      ]);
      const { merged } = trees.car(main, pr);
      const together = merged.obstacle ? null : trees.score(merged.tree);
      if (event.tree !== merged.tree) {
        seen.add("displacing");
        expect([event.tree, together === null || together > event.score], `seed ${seed}`).toEqual([pr.tree, true]);
      }
      main = event;
    }
    if (seed % 50 === 0) expect(fold(night.events)).toEqual(state);
  }
  expect([...seen]).toEqual(
    expect.arrayContaining(["worse", "conflict", "failed", "displacing", "evaluation_cancelled", "run_resumed"]),
  );
});
