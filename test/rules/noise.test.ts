import { expect, test } from "vitest";
import { NOISES, simulate } from "../../bench/noise-model.ts";
import { compareExactly, compareSamples } from "../../score/compare.ts";

test("with 2% noise, few no-ops merge, nearly all 5% wins do, and decisions are short", () => {
  const [none, win] = [0, 0.05].map((gain) => simulate(NOISES["normal, 2%"], gain, 10_000));
  expect(none.merged).toBeLessThanOrEqual(0.015);
  expect(win.merged).toBeGreaterThanOrEqual(0.95);
  expect(Math.max(none.runs, win.runs)).toBeLessThanOrEqual(14);
});

test.for(Object.keys(NOISES).slice(1))("%s noise lets no more no-ops through", (name) => {
  expect(simulate(NOISES[name], 0, 10_000).merged).toBeLessThanOrEqual(0.015);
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

test("a gain that noise can explain says so, with its interval", () => {
  const verdict = compareSamples(
    { goal: "min", min_improvement: "0", repeats: 3 },
    { candidate: [97, 100, 100], main: [99, 100, 101] },
  );
  expect(verdict).toMatchObject({
    improves: false,
    gain: 1,
    reason: expect.stringMatching(/^within noise: 99 against main's 100.*95% interval/),
  });
  expect(verdict.interval[0]).toBeLessThan(0);
});

test("three equal readings a side are not yet trusted, and five are", () => {
  const rules = { goal: "min", min_improvement: "0", repeats: "auto" } as const;
  expect(compareSamples(rules, { candidate: [1, 1, 1], main: [2, 2, 2] })).toBeUndefined();
  expect(compareSamples(rules, { candidate: Array(5).fill(1), main: Array(5).fill(2) }).improves).toBe(true);
});
