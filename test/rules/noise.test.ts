import { describe, expect, test } from "vitest";
import timings from "../../bench/data/timings.json";
import { playAlone, playNights, TIMINGS, TRAININGS } from "../../bench/nights.ts";
import { recorded, seeded } from "../../bench/noise-model.ts";
import { resolveSettings } from "../../flows/registry.ts";
import { coresFor, coresUsed } from "../../machine/cpus.ts";
import { residualsOn } from "../../run/judging/noise.ts";
import { compareSamples } from "../../run/methods/fixed.ts";
import { comparePairs } from "../../run/methods/paired.ts";
import { RunFolder } from "../../run/store/folder.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { calibrationOf, nextCalibrationRun } from "../../score/deciding/calibration.ts";
import { calmNoise, residualsOf } from "../../score/deciding/noise.ts";
import { marginsOf } from "../../score/deciding/pairs.ts";
import { stepOf } from "../../score/deciding/precision.ts";
import { compareExactly } from "../../score/deciding/verdict.ts";
import { Night } from "../support/night.ts";
import { START } from "../support/trees.ts";

const MIN = { goal: "min", min_improvement: "0" } as const;

// The bounds leave room for the few trials. `npm run bench:noise` gives the figures.
test.for<[string, any, number]>([
  ["timings", TIMINGS, 25],
  ["trainings", TRAININGS, 2.3],
  ["timings whose no-ops are twice as noisy", { ...TIMINGS, noisier: 2 }, 40],
  ["timings whose builds vary", { ...TIMINGS, night: { noise: 0.01, builds: { noise: 0.02, ms: 3000 } } }, 30],
])("over whole nights of %s, wins land, no-ops do not, and a proposal takes few runs", ([, mix, runs]) => {
  const rates = playNights(mix, 8);
  expect([rates.runs < runs, rates.landed > 0.9, rates.merged < 0.03], JSON.stringify(rates)).toEqual([
    true,
    true,
    true,
  ]);
});

test("wins land under a real machine's noise, and a no-op has one error budget however often main moves", () => {
  expect(playAlone({ machine: recorded(timings.own_core) }, 0.05, 30).landed).toBeGreaterThan(0.9);
  const night = new Night({ noise: 0.02, seed: 3 });
  night.submit({ name: "nothing", cost: 0 });
  for (const name of ["a", "b"]) night.finish(night.now + 60_000).submit({ name, cost: -200 });
  const attempts = night
    .finish()
    .state.measurements.flatMap(({ lane, verdict }) => (lane === "nothing" ? verdict.plan.attempt : []));
  // The second was cancelled by the next win, and counts all the same.
  expect([...new Set(attempts)]).toEqual([1, 3]);
  const samples = { candidate: Array(9).fill(90), main: Array(9).fill(100) };
  expect([1, 2].map((attempt) => comparePairs(MIN, samples, { pairs: 99, attempt }).verdict.outcome)).toEqual([
    "better",
    "undecided",
  ]);
});

describe("where only the seed moves the score", () => {
  /** A night that has learnt its noise, and the runs that it spends on a change. */
  function trainings(options = {}) {
    const night = new Night({ noise: 0.003, random: true, seed: 1, ...options });
    const spend = (name: string, factor: number) => {
      const [before, pr] = [night.runs, night.submit({ name, cost: 0, factor })];
      return [night.until(() => pr.state !== "ready").runs - before, pr.cause ?? pr.state];
    };
    for (const name of "abcde") spend(name, 0.97);
    return { night, spend };
  }

  test("auto finds that out, and never of a timing or of a coarse timer", () => {
    expect([true, false].map((random) => new Night({ noise: 0.003, random }).state.calibration.seeded)).toEqual([
      true,
      false,
    ]);
    const plan: any = { score: 101, seeds: true, rebuild: "never" };
    const runs = [102, 103, 103].map((score) => ({ score, seed: 1, ms: 1 }));
    expect(nextCalibrationRun(plan, runs, 0, 0)).toEqual({ seed: 1, rebuild: false });
  });

  test("main is run twice afresh, and then a clear loser costs one run and a clear winner two", () => {
    const { night, spend } = trainings();
    expect([spend("diverged", 1e6), spend("worse", 1.05), spend("better", 0.95)]).toEqual([
      [2, "worse"],
      [1, "worse"],
      [3, "merged"],
    ]);
    const receipt = night.receipts.get(night.state.moves.at(-1).receipt);
    const winning = night.receipts.get(night.state.moves.at(-2).receipt).samples;
    expect([
      receipt.samples.length,
      receipt.pooled.length,
      receipt.main.samples.filter((one) => winning.includes(one)),
    ]).toEqual([2, 4, []]);
  });

  test("a candidate's runs and main's spread over free slots", () => {
    const { night, spend } = trainings({ slots: 4 });
    const started = night.now;
    expect([spend("better", 0.95), night.now - started]).toEqual([[4, "merged"], 1000]);
  });
});

describe("a score with few digits", () => {
  /** A night whose timer prints `start`, or one step less when `early` says so. The first three runs agree. */
  function timer(start: number, early: (night: Night) => boolean, seed = 0) {
    const night = new Night({ start, seed, decide_time: "10s" });
    const { run } = night;
    night.run = (...args) => ({ ...run.apply(night, args), score: night.trees.score(args[0]) - Number(early(night)) });
    return night;
  }

  test.for([12, 312])("merges no comment when %d is one less in a quarter of the runs", (start) => {
    for (let seed = 0; seed < 15; seed++) {
      const night = timer(start, ({ random }) => random() < 0.25, seed);
      for (const name of "abcdefgh") night.finish().submit({ name, cost: 0 }, { evaluated: name < "e" });
      expect(night.finish().main(), `seed ${seed}`).toEqual([]);
    }
  });

  test("merges no comment when the machine has sped up for good, and knows the score to be noisy from then on", () => {
    const night = timer(12, () => true);
    night.submit({ name: "comment", cost: 0 });
    expect([night.finish().main(), night.state.noise]).toEqual([[], "noisy"]);
    night.adopt([{ name: "new timer", cost: 0 }], undefined, true).finish();
    expect([night.state.rescored.score, night.state.noise]).toEqual([11, "noisy"]);
  });

  test.for([
    [12, -1, 20],
    [312, -4, 9],
    [312, -5, 2],
  ])("at %d, lands a true gain of %d in %d runs", ([start, cost, runs]) => {
    const night = new Night({ start, decide_time: "2s" });
    night.submit({ name: "win", cost });
    expect([night.finish().main(), night.runs, night.state.noise]).toEqual([["win"], runs, "none"]);
  });

  test("has its step read from its last digit", () => {
    expect([[0.12, 0.1], [300], [1.5e-7], [1e21]].map(stepOf)).toEqual([10 ** -2, 1, 10 ** -8, 1]);
  });
});

test("at 0.5% noise, a first win of a third takes 12 runs from the start, and confirming it takes 16", () => {
  const night = new Night({ noise: 0.005 });
  const runs = () =>
    night.state.measurements.flatMap((one) => (one.reuses ? [] : [...one.samples, ...(one.main_samples ?? [])])).length;
  night.submit({ name: "win", cost: -330 });
  night.finish();
  const first = runs();
  night.record({ type: "run_stopping", reason: "user", message: "", now: false });
  expect([night.finish().state.confirmation.verdict.improves, first, runs() - first]).toEqual([true, 12, 16]);
});

test("a gross loser ends after one pair of timings too", () => {
  const night = new Night({ noise: 0.02 });
  const pr = night.submit({ name: "diverged", cost: 6e9 });
  expect([night.finish().runs, pr.cause]).toEqual([2, "worse"]);
});

test("builds that are the same are made once, and those that vary for every run", () => {
  const varies = (noise: number, ms: number) =>
    new Night({ noise: 0.002, seed: 2, builds: { noise, ms } }).state.calibration.builds_vary;
  expect([varies(0.02, 5000), varies(0, 5000), varies(0, 10)]).toEqual([true, false, true]);
  expect(new Night({ builds: { noise: 0.02, ms: 5000 } }).state).toMatchObject({
    noise: "noisy",
    calibration: { builds_vary: true },
  });
  expect(calibrationOf([1, 2, 3].map((score) => ({ score, seed: 1, ms: 1, build: "same" }))).builds_vary).toBe(false);
});

test("noise is learnt for each worker, and not from a lane's own comparisons", () => {
  const night = new Night({ noise: 0.02 });
  const { tree } = night.trees.with(START, [{ name: "a", cost: 0 }]);
  night.record({
    type: "evaluation_requested",
    evaluation: 90,
    purpose: "compare",
    lane: "a",
    commit: tree,
    tree,
    against: night.state.main,
  });
  const before = residualsOn(night.state, "worker");
  expect([night.finish().runs > 4, residualsOn(night.state, "worker"), residualsOn(night.state, "other")]).toEqual([
    true,
    before,
    [],
  ]);
});

test("a loss that is too short to be sure of is not called noise", () => {
  expect(
    comparePairs(MIN, { candidate: [101.6, 101.5, 101.7], main: [100, 100, 100] }, { pairs: 3 }).verdict.reason,
  ).toMatch(/^too few runs to be sure/);
});

test("min_improvement is what a gain is tested against", () => {
  const landed = (min_improvement: string) =>
    playAlone({ noise: 0.02, decide_time: "60s", min_improvement }, 0.03, 20).landed;
  expect([landed("0"), landed("3%") <= 0.05]).toEqual([1, true]);
});

test("outliers neither hide a win nor make one", () => {
  const main = Array.from({ length: 30 }, (_, index) => 100 + (index % 5));
  const stalled = (side: number[]) => side.map((time, index) => (index % 15 === 7 ? 50 * time : time));
  const win = { candidate: stalled(main.map((time) => 0.9 * time)), main };
  expect(comparePairs(MIN, win, { pairs: 30 }).verdict.outcome).toBe("better");
  expect(comparePairs(MIN, win, { pairs: 30 }).score).toBeCloseTo(91.8, 1);
  const same = { candidate: main.toReversed(), main: stalled(main) };
  expect(comparePairs(MIN, same, { pairs: 30 }).verdict.outcome).toBe("undecided");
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
  const { verdict, ...scores } = comparePairs(MIN, samples, { pairs: 20 });
  expect(verdict).toMatchObject({ improves: true, gain: scores.main - scores.score });
  expect(verdict.gain).toBeGreaterThanOrEqual(verdict.interval[0]);
  expect(verdict.gain).toBeLessThanOrEqual(verdict.interval[1]);
});

test("pairs that are all equal show no change, whatever their median rounds to", () => {
  const random = seeded(1);
  for (let trial = 0; trial < 200; trial++) {
    const main = Array.from({ length: 8 }, () => Number((300 + random()).toFixed(6)));
    const { verdict } = comparePairs(MIN, { candidate: main, main }, { pairs: 99 });
    expect(verdict).toMatchObject({ gain: 0, interval: [0, 0], reason: expect.stringContaining(", no change") });
  }
});

test("a sure gain that is short of min_improvement is not better", () => {
  const main = Array.from({ length: 30 }, (_, index) => 100 + (index % 5));
  const samples = { candidate: main.map((time, index) => time * (0.98 + index / 10_000)), main };
  expect(comparePairs({ goal: "min", min_improvement: "5%" }, samples, { pairs: 30 }).verdict.outcome).toBe(
    "not_better",
  );
});

test("a final comparison that fails says why the gain is not confirmed, until one works", () => {
  const night = new Night({ noise: 0.02, seed: 1 });
  night.submit({ name: "win", cost: -200 });
  const warnings = () => liveStatusOf(new RunFolder("run"), night.state).warnings;
  const { run } = night.finish();
  night.run = (tree, ...rest) =>
    tree === START ? { score: null, metrics: undefined } : run.call(night, tree, ...rest);
  night.record({ type: "run_stopping", reason: "user", message: "", now: false });
  night.finish();
  expect(warnings()).toEqual([expect.stringMatching(/not confirmed.*pfc confirm.*it broke/)]);
  night.run = run;
  night.crash().record({ type: "run_stopping", reason: "user", message: "", now: false });
  expect([night.finish().state.confirmation.verdict.improves, warnings()]).toEqual([true, []]);
});

describe("an undecided pull request", () => {
  const SMALL = { name: "small", cost: -20 };
  /** A night whose first decision has left a true 2% win undecided. */
  function undecided(seed = 0) {
    const night = new Night({ noise: 0.02, seed, decide_time: "16s" });
    const pr = night.submit(SMALL);
    night.until(() => pr.state !== "ready");
    return pr.cause === "undecided" ? { night, pr, first: night.state.measurements.at(-1) } : undecided(seed + 1);
  }

  test("goes on from its samples when it is submitted again, by any lane", () => {
    const { night, first } = undecided();
    night.submit(SMALL, { lane: "other" });
    night.finish();
    const next = night.state.measurements.find(({ continues }) => continues === first.receipt);
    expect(next.lane).toBe("other");
    expect(next.samples.slice(0, first.samples.length)).toEqual(first.samples);
    expect(next.verdict.plan.attempt).toBe(1);
  });

  test("lands once idle slots have shown its gain", () => {
    const { night, pr } = undecided();
    night.finish();
    expect([pr.state, pr.cause, night.main()]).toEqual(["merged", undefined, ["small"]]);
    expect(night.state.decided).toEqual([pr]);
  });

  test("gives way at once to new work, and is then compared with the new main", () => {
    const { night } = undecided();
    night.crash({ decide_time: "1m" }).submit({ name: "large", cost: -300 });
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
  expect([costs[0] >= 8, costs[3]]).toEqual([true, 4]);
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
  const { verdict } = compareSamples(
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
