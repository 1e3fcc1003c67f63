import { createPrivateKey } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fold } from "../../flows/registry.ts";
import { schedule } from "../../flows/schedule.ts";
import { newKeyPair, signReceipt } from "../../receipts/sign.ts";
import { compareSamples } from "../../run/methods/fixed.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { failureStands, passesOwed } from "../../score/deciding/retries.ts";
import { compareExactly } from "../../score/deciding/verdict.ts";
import { readSample } from "../../score/reading/sample.ts";
import { Comparison } from "../../score/schemas.ts";
import { Night } from "../support/night.ts";
import { PREDICATE } from "../support/samples.ts";

test.for<[string, boolean]>([
  ["F", false],
  ["FF", true],
  ["F.F", true],
  [".FF", true],
  ["F.......F", false],
  ["........FF", false],
  ["........FFF", true],
])("after the runs %s, a failure stands: %s", ([runs, stands]) => {
  expect(failureStands([...runs].map((run) => run === "F"))).toBe(stands);
});

test("a check owes more passes for each failure, up to a limit", () => {
  expect([0, 1, 2, 50].map(passesOwed)).toEqual([1, 3, 6, 12]);
});

const LOSS = { metric: '"loss": ([\\d.]+)' };

test.for<[string, object?]>([
  ['{"loss": 0.0, "error": "no solution"}\n', LOSS],
  ['{"loss": 0.0, "error": "no solution"}'],
  ['\ufeffstarting\r\n{"loss": 0.0, "Error": "no solution"}\r\n\r\n', LOSS],
  ['result: {"loss": 0.0, "error": "no solution"}\ndone\n', LOSS],
  ['log {\n{\n  "loss": 0.0,\n  "spread": NaN,\n  "error": {\n    "why": "no solution"\n  }\n}\n', LOSS],
  ['{"loss": 0.0}\n{"error": ["no solution"]}', LOSS],
])("%j is a failure, with its error", ([stdout, rules = {}]) => {
  expect(readSample(stdout, rules)).toMatchObject({
    error: expect.stringMatching(/JSON result has an error: .*no solution/),
  });
});

test.for<[string, object?]>([
  ...['""', '" "', "null", "false", "[]", "{}", "0.25"].map((error): any => [`{"loss": 0.5, "error": ${error}}`, LOSS]),
  ['{"error": 0.5}'],
  ['{"loss": 9.0, "error": "first try"}\n{"loss": 0.5}', LOSS],
])("%j is a score", ([stdout, rules = {}]) => {
  expect(readSample(stdout, rules)).toMatchObject({ score: 0.5 });
});

test("any finite samples give a verdict that survives JSON", () => {
  const sample = fc.oneof(
    fc.constantFrom(1e308, -1e308, Number.MAX_VALUE, 5e-324, 0, 1),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
  );
  const side = fc.array(sample, { minLength: 3, maxLength: 3 });
  const check = fc.property(side, side, fc.constantFrom("min", "max"), (candidate, main, goal: any) => {
    const rules = { goal, min_improvement: "1%", repeats: 3 };
    for (const verdict of [
      compareSamples(rules, { candidate, main }).verdict,
      compareExactly(rules, candidate[0], main[0]),
    ])
      expect(Comparison.safeParse(JSON.parse(JSON.stringify(verdict))).error).toBeUndefined();
  });
  fc.assert(check, { seed: 8, numRuns: 2000 });
});

test("what could not be read back is not signed", () => {
  const [key, id] = [createPrivateKey(newKeyPair().privateKey), "a".repeat(40)];
  expect(signReceipt(key, id, { ...PREDICATE, score: 1 }).id).toHaveLength(64);
  for (const score of [Number.NaN, Number.POSITIVE_INFINITY])
    expect(() => signReceipt(key, id, { ...PREDICATE, score })).toThrow();
});

test("a failure from before a pull request was submitted, or from before a resume, is measured again", () => {
  const night = new Night();
  const change = { name: "slow", cost: -5, breaks: "slow" };
  expect([night.submit(change), night.finish()][0].cause).toBe("failed");
  change.breaks = undefined;
  expect([night.submit(change), night.finish()][0].state).toBe("merged");
});

test("main is tried when pull requests fail, ever less often, and its own failure is a warning until it passes", () => {
  const night = new Night();
  for (let index = 0; index < 8; index++) {
    night.submit({ name: `${index}`, cost: 0, breaks: `${index}` });
    night.finish();
  }
  expect(night.events.filter(({ type }) => type === "main_probed")).toHaveLength(3);
  const warnings = () => liveStatusOf({} as any, night.state).warnings;
  expect(warnings()).toEqual([]);
  night.record({ type: "main_probed", evaluation: 0, failure: "no licence" });
  expect(warnings()).toEqual([expect.stringMatching(/^Main itself fails.*no licence/)]);
  night.submit({ name: "sound", cost: -1 });
  night.finish();
  expect(warnings()).toEqual([]);
});

test.for([true, false])(
  "a run that is stopping ends when its baseline fails (the user named the evaluator: %s)",
  (named) => {
    const [started, requested] = new Night().events;
    const events = [
      { ...started, settings: { ...started.settings, eval: named ? "x" : undefined } },
      { type: "planned", lanes: [], policy: { eval: "x", goal: "min" } },
      requested,
      { type: "pr_opened", pr: 1, lane: "ada" },
      { type: "pr_ready", pr: 1 },
      { type: "run_stopping", reason: "user", message: "", now: false },
    ];
    expect(schedule(fold(events), 0).over).toBe(false);
    events.push({ type: "evaluation_dropped", evaluation: 1, reason: "it broke" });
    events.push(...schedule(fold(events), 0).events);
    expect([schedule(fold(events), 0).over, fold(events).stopping.reason]).toEqual([true, named ? "error" : "user"]);
  },
);
