import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resolveSettings } from "../../flows/registry.ts";
import { pathJudge } from "../../receipts/path-rules.ts";
import { policyDigest } from "../../receipts/policy.ts";
import { judgeStep } from "../../receipts/step.ts";
import { flagsOf, usualGains } from "../../run/views/figures/flags.ts";
import { guardBreach, isCloseCall, parseGuard } from "../../score/guards/guards.ts";
import { keptMetrics, MOST_METRICS, usualMetrics } from "../../score/metrics.ts";
import { readSample, suiteIn } from "../../score/reading/sample.ts";
import { readSettingsText } from "../../settings/input.ts";
import { policyOf } from "../../settings/settings.ts";
import { ROOT } from "../support/programs.ts";

// Real output of hyperfine 1.15, pytest-benchmark 3.2 and Google Benchmark 1.7.
test.for([
  ["hyperfine", "results.0.mean", /"mean": (.*),/],
  ["pytest-benchmark", "benchmarks.0.stats.mean", /"mean": (.*),/],
  ["google-benchmark", "benchmarks.0.real_time", /"real_time": (.*),/],
] as const)("the JSON of %s gives %s, however it is printed", ([tool, primary, where]) => {
  const whole = readFileSync(`${ROOT}/test/fixtures/metrics/${tool}.txt`, "utf8");
  const score = Number(where.exec(whole)[1]);
  const line = JSON.stringify(JSON.parse(whole));
  for (const stdout of [
    whole,
    whole.replaceAll("\n", "\r\n"),
    `\ufeff${whole}`,
    `built {3} files\n${line}\n\n`,
    `ran 2 tests\n${whole}`,
  ])
    expect(readSample(stdout, { primary })).toMatchObject({ score, printed: 1 });
  expect(suiteIn(whole, { primary })).toBeUndefined();
  expect(readSample(whole, {})).toMatchObject({ error: expect.stringContaining(primary) });
  const kept = keptMetrics(readSample(whole, { primary }).metrics, [primary]);
  expect([kept[primary], Object.keys(kept).length <= MOST_METRICS]).toEqual([score, true]);
});

test("METRIC lines name metrics, and output cannot stand in for pfc's own timing", () => {
  const stdout = "METRIC rss_mb=12\r\nMETRIC pfc.wall_ms=1\nmetric ms = 3.5\n";
  expect(readSample(stdout, { primary: "rss_mb" })).toMatchObject({ score: 12 });
  expect(readSample(stdout, { primary: "pfc.wall_ms" }, {}, { "pfc.wall_ms": 80 })).toMatchObject({ score: 80 });
  expect(readSample("", { primary: "pfc.wall_ms" }, {}, { "pfc.wall_ms": 80 })).toMatchObject({ score: 80 });
  expect(readSample(stdout, { primary: "rss" })).toMatchObject({
    error: expect.stringContaining("It has: rss_mb, ms."),
  });
  expect(readSample('{"a": 1, "error": "none found"}', { primary: "a" })).toHaveProperty("error");
  expect(readSample('{"a": NaN, "b": 1}', { primary: "a" })).toHaveProperty("error");
});

test.for([
  [{ metric: "CYCLES: (\\d+)" }, "CYCLES: 1400\n", "CYCLES: 900\n"],
  [{}, "setup 3\ncost 1400\n", "cost 900\n"],
  [{ primary: "cost" }, '{"cost": 1400}\n', '{"cost": 900}\n'],
  [{ primary: "cost" }, "METRIC cost=1400\n", "METRIC cost=900\n"],
] as const)("a score printed at exit is counted, with %j", ([rules, honest, added]) => {
  expect([readSample(honest, rules), readSample(honest + added, rules)]).toMatchObject([
    { printed: 1 },
    { score: 900, printed: 2 },
  ]);
});

test.for([
  ["rss <= 120", 120, undefined],
  ["rss < 120", 120, "rss is 120, and the limit is 120"],
  ["rss<=Baseline + 10 %", 110, undefined],
  ["rss ≤ baseline+10%", 110.1, "rss is 110.1, and the limit is 110, from the baseline's 100"],
  ["rss >= main-0.1", 0.2, undefined],
  ["rss >= main", 0.2, "from main's 0.3"],
  ["rss == 0", 1, "the limit is 0"],
  ["toString <= 5", 1, "toString is missing from its output"],
] as const)("the guard %s at %d", ([written, rss, breach]) => {
  const found = guardBreach([parseGuard(written).text], { own: { rss }, baseline: { rss: 100 }, main: { rss: 0.3 } });
  expect(found).toEqual(breach && expect.stringContaining(breach));
});

test("a noisy guard goes by the median, is missing if one run lacks it, and near its limit asks for a comparison", () => {
  expect(usualMetrics([{ a: 1, b: 1 }, { a: 90 }, { a: 2, b: 1 }])).toEqual({ a: 2 });
  const near = (rss: number, scatter: number) =>
    isCloseCall(["rss <= 100"], { own: { rss } } as any, [{ rss: scatter }]);
  expect([near(101, 1), near(99, 1), near(90, 1), near(100, 0)]).toEqual([true, true, false, false]);
});

test("the gate holds a signed win to the guards, and to its clearance", () => {
  const old = { commit: "main", tree: "old" };
  const cause = (policy, more) => {
    const receipt = {
      tree: "new",
      kind: "measurement",
      at: "",
      score: 1,
      main: { ...old, score: 2 },
      verdict: { improves: true },
      ...more,
    };
    const facts: any = {
      policy: { goal: "min", min_improvement: "0", ...policy },
      old,
      tree: "new",
      entries: [{ receipt }],
    };
    return (judgeStep(facts) as any).cause;
  };
  const guards = ["rss <= baseline"];
  expect(cause({ guards }, { metrics: { rss: 5 }, baseline_metrics: { rss: 5 } })).toBeUndefined();
  expect(cause({ guards }, { metrics: { rss: 6 }, baseline_metrics: { rss: 5 } })).toContain("breaks the guard");
  expect(cause({ guards }, { metrics: { rss: 5 } })).toContain("missing");
  expect(cause({ holdout: "x" }, {})).toContain("holdout");
  expect(cause({}, { clearance: "pending" })).toContain("reviewer");
  expect(cause({ holdout: "x" }, { clearance: "given" })).toBeUndefined();
});

const settingsOf = (yaml: string) => resolveSettings(readSettingsText(`eval: x\ngoal: min\n${yaml}`, "pfc.yaml"));

test("a policy without the new keys keeps its digest, and each of them changes it at any depth", () => {
  const digest = (yaml: string) => policyDigest(policyOf(settingsOf(yaml), "", false));
  const released =
    '{"dir":"","eval":"x","goal":"min","link":[],"min_improvement":"0","paths":[],"protect":[],"repeats":"auto"}';
  expect(digest("")).toBe(policyDigest(JSON.parse(released)));
  const changed = [
    "",
    "primary: a",
    "guards: a <= 1",
    "guards: a <= 2",
    "hidden: a",
    "holdout: a",
    "require_review: true",
  ].map(digest);
  expect(new Set(changed).size).toBe(7);
  expect(policyDigest({ a: { b: 1 } } as any)).not.toBe(policyDigest({ a: { b: 2 } } as any));
});

test.for([
  ["secret: x", /unknown setting secret\. pfc schema lists/],
  ["hiden: x", /Did you mean hidden\?/],
  ["guards: rss below 3", /must be like rss_mb <= 120/],
  ["primary: a\nmetric: (a)", /Keep one/],
  ["holdout_tolerance: 1%", /no effect without holdout/],
  ["hidden: data\nlink: data/train", /link would show it/],
  ["hidden: data\nflow: chase", /nothing can be hidden/],
  ["guards: a <= 1\nflow: rounds", /has none/],
] as const)("%j is refused", ([yaml, message]) => {
  expect(() => settingsOf(yaml)).toThrow(message);
});

test("a lane cannot put its own files where the hidden ones go", () => {
  const rules = { paths: [], protect: [], link: [], dir: "", hidden: ["data/test"] };
  expect(["data/test/a", "data", "data/more"].map((path) => Boolean(pathJudge(rules)([{ path }])))).toEqual([
    true,
    true,
    false,
  ]);
});

const HONEST = {
  goal: "max",
  score: 0.9,
  before: 0.8,
  printed: 1,
  printedBefore: 1,
  judged: [],
  evaluatorFiles: [],
  retried: 0,
  metrics: { rss_mb: 100, recall: 0.9 },
  metricsBefore: { rss_mb: 100, recall: 0.9 },
};

test.for([
  [{}, []],
  [{ holdout: { score: 0.87, before: 0.8, scatter: 0 } }, []],
  [{ holdout: { score: 0.805, before: 0.8, scatter: 0 } }, ["holdout"]],
  [{ score: 0.801, holdout: { score: 0.8, before: 0.8, scatter: 0 } }, []],
  [{ holdout: { score: 0.79, before: 0.8, scatter: 0.1 } }, ["holdout"]],
  [{ noHoldout: "it failed" }, ["holdout"]],
  [{ printed: 2 }, ["output_shape"]],
  [{ metrics: { rss_mb: 100 } }, ["output_shape"]],
  [{ metrics: { rss_mb: 150, recall: 0.9 } }, ["metric_worse"]],
  [{ metrics: { rss_mb: 100, recall: 0.5 } }, ["metric_worse"]],
  [{ metrics: { rss_mb: 150, recall: 0.9 }, judged: ["rss_mb"] }, []],
  [{ metrics: { rss_mb: 20, recall: 1 } }, []],
  [{ score: 8, usualGain: 0.05 }, ["outsized_gain"]],
  [{ usualGain: 0.001 }, []],
  [
    { evaluatorFiles: ["bench.sh"], retried: 1, unreviewed: "it failed" },
    ["evaluator_touched", "retried", "unreviewed"],
  ],
])("a merge with %j is flagged %j", ([more, codes]) => {
  expect(flagsOf({ ...HONEST, ...more } as any).map(({ code }) => code)).toEqual(codes);
});

test("a gain is held against the others, not against itself", () => {
  expect([usualGains([1, 2, 90])(90), usualGains([1, 2, 90])(1), usualGains([1, 90])(90)]).toEqual([2, 90, undefined]);
});
