import { describe, expect, test } from "vitest";
import timings from "../../bench/data/timings.json";
import { bellCurve, drifting, recorded, simulate } from "../../bench/noise-model.ts";
import { resolveSettings } from "../../flows/registry.ts";
import { coresFor, coresUsed } from "../../machine/cpus.ts";
import { compareExactly, compareSamples } from "../../score/compare.ts";
import { calmNoise, residualsOf } from "../../score/noise.ts";
import { comparePairs, pairedScores } from "../../score/paired.ts";
import { marginsOf } from "../../score/pairs.ts";
import { Night } from "../support/night.ts";

const MIN = { goal: "min", min_improvement: "0" } as const;

// The bounds leave room for the few trials. `npm run bench:noise` gives the figures.
test.for<[string, any, number, number]>([
  ["a real machine's", { machine: recorded(timings.own_core), runs: 300 }, 0.05, 85],
  ["a busy machine's", { machine: recorded(timings.shared_cores), runs: 300 }, 0.1, 140],
  ["normal", { machine: bellCurve(0.02), runs: 40 }, 0.05, 10],
  ["a train's first", { machine: bellCurve(0.02), cars: 8, runs: 40 }, 0.05, 14],
  ["drifting", { machine: drifting(0.02, 0.005), runs: 40 }, 0.05, 20],
  ["a seed's", { machine: bellCurve(0.014), runs: 6 }, 0.05, 5],
])(
  "under %s noise, wins merge in few runs, and pressing a no-op five times hardly helps",
  ([, conditions, gain, runs]) => {
    const win = simulate(conditions, gain, 300);
    expect(win.merged).toBeGreaterThan(0.92);
    expect(win.runs).toBeLessThan(runs);
    expect(simulate({ ...conditions, runs: Math.min(40, conditions.runs) }, 0, 500, 5).mergedInTheEnd).toBeLessThan(
      0.025,
    );
  },
);

test("outliers neither hide a win nor make one", () => {
  const main = Array.from({ length: 30 }, (_, index) => 100 + (index % 5));
  const stalled = (side: number[]) => side.map((time, index) => (index % 15 === 7 ? 50 * time : time));
  const win = { candidate: stalled(main.map((time) => 0.9 * time)), main };
  expect(comparePairs(MIN, win, { pairs: 30 }).outcome).toBe("better");
  expect(pairedScores("min", win).score).toBeCloseTo(91.8, 1);
  const same = { candidate: main.toReversed(), main: stalled(main) };
  expect(comparePairs(MIN, same, { pairs: 30 }).outcome).toBe("undecided");
});

test("timings that jump between speeds are never taken for a bell curve", () => {
  for (const times of Object.values(timings)) {
    const [candidate, main] = [0, 1].map((side) => times.slice(0, 200).filter((_, index) => index % 2 === side));
    expect(calmNoise(residualsOf(marginsOf("min", { candidate, main })))).toBeUndefined();
  }
});

test.for<[string, number, number]>([
  ["around zero", -3, 1],
  ["negative", -110, -100],
  ["huge", 1e308, 1.5e308],
])("a verdict's figures agree with each other when scores are %s", ([, score, rival]) => {
  const vary = (value: number, step: number) =>
    Array.from({ length: 20 }, (_, index) => value * (1 + ((index * step) % 7) / 1000));
  const samples = { candidate: vary(score, 2), main: vary(rival, 3) };
  const [verdict, scores] = [comparePairs(MIN, samples, { pairs: 20 }), pairedScores("min", samples)];
  expect(verdict).toMatchObject({ improves: true, gain: scores.main - scores.score });
  expect(verdict.gain).toBeGreaterThanOrEqual(verdict.interval[0]);
  expect(verdict.gain).toBeLessThanOrEqual(verdict.interval[1]);
});

test("a sure gain that is short of min_improvement is not better", () => {
  const main = Array.from({ length: 30 }, (_, index) => 100 + (index % 5));
  const samples = { candidate: main.map((time, index) => time * (0.98 + index / 10_000)), main };
  expect(comparePairs({ goal: "min", min_improvement: "5%" }, samples, { pairs: 30 }).outcome).toBe("not_better");
});

describe("an undecided pull request", () => {
  const SMALL = { name: "small", cost: -20 };
  /** A night whose first decision has left a true 2% win undecided. */
  function undecided(seed = 4) {
    const night = new Night({ noise: 0.02, seed, decide_time: "16s" });
    const pr = night.submit(SMALL);
    while (pr.state === "ready") night.finish(night.now + 1000);
    expect([pr.state, pr.cause]).toEqual(["refused", "undecided"]);
    return { night, pr, first: night.state.measurements.at(-1) };
  }

  test("goes on from its samples when it is submitted again, by any lane", () => {
    const { night, first } = undecided();
    night.submit(SMALL, { lane: "other" });
    night.finish();
    const next = night.state.measurements.find(({ continues }) => continues === first.receipt);
    expect(next.lane).toBe("other");
    expect(next.samples.slice(0, first.samples.length)).toEqual(first.samples);
    expect(next.verdict.plan).toEqual(first.verdict.plan);
  });

  test("lands once idle slots have shown its gain", () => {
    const { night, pr } = undecided();
    night.finish();
    expect([pr.state, pr.cause, night.main()]).toEqual(["merged", undefined, ["small"]]);
    expect(night.state.decided).toEqual([pr]);
  });

  test("gives way at once to new work, and is then compared with the new main", () => {
    const { night } = undecided(1);
    night.submit({ name: "large", cost: -300 });
    night.settle();
    expect([...night.state.evaluations.values()].map(({ purpose, lane }) => [purpose, lane])).toEqual([
      ["merge", "large"],
    ]);
    const { against, continues } = night
      .finish()
      .state.measurements.find(({ lane, seq }) => lane === "small" && seq > night.state.moves[0].seq);
    expect([night.trees.changes(against).map(({ name }) => name), continues]).toEqual([["large"], undefined]);
  });

  test("that does nothing costs idle slots a bounded time", () => {
    const night = new Night({ noise: 0.02, seed: 4, decide_time: "16s" });
    const pr = night.submit({ name: "nothing", cost: 0 });
    expect([night.finish().main(), pr.state]).toEqual([[], "refused"]);
    expect(night.runs).toBeLessThanOrEqual(4 * 16);
  });
});

test("later comparisons are short, since the run has learnt its noise", () => {
  const night = new Night({ noise: 0.01, seed: 2 });
  const costs = ["a", "b", "c", "d"].map((name) => {
    const before = night.runs;
    night.submit({ name, cost: -60 });
    return night.finish().runs - before;
  });
  expect(night.main()).toHaveLength(4);
  expect([costs[0] > 12, costs[3]]).toEqual([true, 6]);
});

test.for<[string, number, number, number, any]>([
  ["one of two cores", 2, 1, 1, { own: [1], off: [1] }],
  ["none if it needs them all", 4, 4, 1, undefined],
  ["none if the slots together need them all", 4, 2, 2, undefined],
  ["its own, and lanes leave their sibling threads too", 8, 2, 1, { own: [6, 7], off: [2, 3, 6, 7] }],
])("an evaluator gets %s", ([, amount, need, slots, expected]) => {
  const cpus = Array.from({ length: amount }, (_, cpu) => cpu);
  expect(coresFor(cpus, need, 0, slots, (cpu) => [cpu % (amount / 2), (cpu % (amount / 2)) + amount / 2])).toEqual(
    expected,
  );
});

test("an evaluator's cores are counted from its processor time", () => {
  expect([0, 1100, 1300, 7800].map((cpu_ms) => coresUsed({ cpu_ms, ms: 1000 }))).toEqual([1, 1, 2, 8]);
});

test.for<[any, string, number, number, boolean]>([
  ["min", "0", 99, 100, true],
  ["min", "0", 100, 100, false],
  ["max", "0", -1, -2, true],
  ["max", "0.1", 0.3, 0.2, true],
  ["min", "0.5%", 99.6, 100, false],
  ["min", "0.5%", -100.5, -100, true],
])("goal %s, min_improvement %s: %d against %d improves: %s", ([goal, min_improvement, score, main, improves]) => {
  expect(compareExactly({ goal, min_improvement }, score, main).improves).toBe(improves);
});

test("with fixed repeats, a gain that noise can explain says so, with its interval", () => {
  const verdict = compareSamples(
    { goal: "min", min_improvement: "0" },
    { candidate: [97, 100, 100], main: [99, 100, 101] },
  );
  expect(verdict).toMatchObject({
    improves: false,
    gain: 1,
    reason: expect.stringMatching(/^within noise: 99 against main's 100.*95% interval/),
  });
  expect(verdict.interval[0]).toBeLessThan(0);
});

test.for([[" 0 - 1, 4"], ["0-1 4"], [["0-1", 4]]])("eval_cpus can be written as %j", ([value]) => {
  expect(resolveSettings([{ path: ["eval_cpus"], value, source: "pfc.yaml" }]).eval_cpus).toBe("0-1,4");
});
