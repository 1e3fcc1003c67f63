import { expect, test } from "vitest";
import { suiteNight } from "../../bench/suite-model.ts";
import { judgeStep } from "../../receipts/step.ts";
import { flagsOf } from "../../run/views/figures/flags.ts";
import { parseGuard } from "../../score/guards/guards.ts";
import { matcherOf } from "../../score/patterns.ts";
import { readSample, suiteIn, withSuite } from "../../score/reading/sample.ts";

/** Reads `text` as a run's baseline is read. */
function first(text: string, rules: any = {}) {
  const policy = withSuite(rules, suiteIn(text, rules));
  return { policy, ...readSample(text, policy) } as any;
}

function timesIn(text: string) {
  const { metrics, error } = first(text);
  return (
    error ??
    Object.fromEntries(
      [...metrics].flatMap(([name, value]) => (name.endsWith(".time_ns") ? [[name.slice(0, -8), value]] : [])),
    )
  );
}

const goOutput = (...rows: string[]) =>
  `goos: linux\npkg: example.com/codec\n${rows.join("\n")}\nPASS\nok  \texample.com/codec\t1.457s\n`;
const GO = goOutput(
  "BenchmarkEncode/size=16-2         \t  173258\t       369.3 ns/op\t  43.33 MB/s\t      24 B/op\t       2 allocs/op",
  "BenchmarkEncode/size=16-2         \t  601957\t       253.5 ns/op\t  63.11 MB/s\t      24 B/op\t       2 allocs/op",
  "BenchmarkDecode-2                 \t   30421\t      2292 ns/op\t       0 B/op\t       0 allocs/op",
  "BenchmarkDecode-2                 \t   52930\t      2600 ns/op\t       0 B/op\t       0 allocs/op",
);
const SUM = { name: "BM_Sum/64", run_type: "iteration", real_time: 113, cpu_time: 34.9, time_unit: "ns" };
const SORT = { name: "BM_Sort", run_type: "iteration", real_time: 3.64, cpu_time: 1.13, time_unit: "ms" };
const google = (...benchmarks: object[]) => `${JSON.stringify({ context: { num_cpus: 2 }, benchmarks })}\n`;
const FAILED = { ...SUM, error_occurred: true, error_message: "no input file", real_time: 0 };

test("a suite's score is the geometric mean of its times, and repeats count by their median", () => {
  for (const text of [GO, `\ufeff${GO.replaceAll("\n", "\r\n")}`]) {
    expect(timesIn(text)).toEqual({ "BenchmarkEncode/size=16": 311.4, BenchmarkDecode: 2446 });
    expect(first(text).score).toBeCloseTo(872.75, 1);
  }
  expect(first(GO).metrics.get("BenchmarkEncode/size=16.B/op")).toBe(24);
  expect([timesIn(google(SUM, SORT)), first(google(SUM, SORT)).score.toFixed(2)]).toEqual([
    { "BM_Sum/64": 113, BM_Sort: 3640000 },
    "20281.03",
  ]);
});

test("a script that prints a score of its own after the suite keeps that score, and so does a stored policy", () => {
  expect([
    first(`${GO}total 7\n`).score,
    first(GO, { metric: "(\\d+) B/op" }).score,
    (readSample(GO, {}) as any).score,
  ]).toEqual([7, 0, 1.457]);
});

test("workloads go by name: order, units and new ones change nothing, and one that fails or goes is named", () => {
  const { policy, names, score } = first(google(SUM, SORT));
  const later = (...entries: object[]) => readSample(google(...entries), policy, { names }) as any;
  expect(later({ ...SORT, real_time: 3640, time_unit: "us" }, { ...SUM, name: "BM_New" }, SUM).score).toBe(score);
  expect(later(SORT).error).toContain("lacks BM_Sum/64.time_ns");
  expect(later(FAILED, SORT).error).toBe("a workload failed: BM_Sum/64 (no input file).");
  expect(later({ ...SUM, real_time: 0 }, SORT).error).toContain("BM_Sum/64 (it took no time)");
  expect(first(google(FAILED)).error).toContain("BM_Sum/64");
});

test("a name by position fails when that entry failed, or changed its name or unit", () => {
  const { policy, format, score } = first(google(SUM, SORT), { primary: "benchmarks.0.real_time" });
  const later = (...entries: object[]) => (readSample(google(...entries), policy, { format }) as any).error;
  expect([score, policy.suite, later(SUM)]).toEqual([113, undefined, undefined]);
  expect([later(FAILED), later(SORT, SUM), later({ ...SUM, time_unit: "us" })]).toEqual([
    "the workload BM_Sum/64 failed.",
    "benchmarks.0 is now BM_Sort in ms, and at the baseline it was BM_Sum/64 in ns.",
    expect.stringContaining("is now BM_Sum/64 in us"),
  ]);
});

test("Go's names lose their processor count, whether that is 1 or more", () => {
  const { policy, names } = first(goOutput("BenchmarkA/n-16-8 \t 5\t 10 ns/op"));
  expect([names, (readSample(goOutput("BenchmarkA/n-16 \t 5\t 20 ns/op"), policy, { names }) as any).score]).toEqual([
    ["BenchmarkA/n-16.time_ns"],
    20,
  ]);
  expect(timesIn(goOutput("BenchmarkA \t 5\t 10 ns/op", "BenchmarkA-2 \t 5\t 6 ns/op"))).toEqual({
    BenchmarkA: 10,
    "BenchmarkA-2": 6,
  });
});

// No registry that CI can reach has JMH. These follow JSONResultFormat.java and TextResultFormat.java of its source.
test("JMH's throughput becomes a time, in JSON and on the console", () => {
  const result = (mode: string, score: number, scoreUnit: string) => ({
    benchmark: "a.Sort.quick",
    mode,
    params: { n: "10" },
    primaryMetric: { score, scoreUnit },
    secondaryMetrics: {},
  });
  expect(timesIn(JSON.stringify([result("thrpt", 4, "ops/ms"), result("avgt", 2, "us/op")], null, 4))).toEqual({
    "a.Sort.quick/n=10/thrpt": 250_000,
    "a.Sort.quick/n=10/avgt": 2000,
  });
  const table = `Benchmark               (n)   Mode  Cnt   Score   Error  Units
Sort.quick               10  thrpt   25   4.000 ± 0.206  ops/s
Sort.quick:gc.count      10  thrpt   25  12.000          counts
Sort.merge              N/A   avgt        2,500          us/op\n`;
  expect(timesIn(table)).toEqual({ "Sort.quick/n=10": 250_000_000, "Sort.merge": 2500 });
  expect(timesIn(`# Benchmark: a.Sort.heap\n<failure>\n${table}`)).toContain("a.Sort.heap (JMH reports a failure)");
});

test.for([
  ["geomean(*_ms)", 4],
  ["Mean( a*_ms )", 2],
  ["sum(*_ms)", 10],
])("primary %s combines any named metrics", ([primary, score]) => {
  expect(first("METRIC a.b_ms=2 c_ms=8, rss=5\n", { primary }).score).toBe(score);
});

test("a geometric mean refuses a zero, and a suite has at most 5,000 workloads", () => {
  expect(first("METRIC a_ms=0 b_ms=8\n", { primary: "geomean(*_ms)" }).error).toContain("unlike those of a_ms");
  const suite = (amount: number) =>
    first(google(...Array.from({ length: amount }, (_, index) => ({ ...SUM, name: `BM_${index}` }))));
  expect([suite(5000).score, suite(5001).error]).toEqual([113, expect.stringContaining("the limit is 5000")]);
});

test("only * is special in a pattern, and a guard's name can hold any sign", () => {
  expect(["a[1].time_ns", "a1.time_ns", "a[1]xtime_ns"].map(matcherOf("a[*].time_ns"))).toEqual([true, false, false]);
  expect(
    ["Encode/size=16.time_ns<=main+3%", "Sort<int>.time_ns < 5", "a <= 1, b <= 2"].map(
      (text) => parseGuard(text)?.metric,
    ),
  ).toEqual(["Encode/size=16.time_ns", "Sort<int>.time_ns", undefined]);
});

// `npm run bench:noise` gives the figures.
test("of 50 workloads at 3% noise, one that looks slower by chance refuses no win, and one that is slower does", () => {
  const landed = (slowdown: number) =>
    Array.from({ length: 30 }, (_, seed) => suiteNight(seed, slowdown)).filter(({ state }) => state === "merged")
      .length;
  expect([landed(0) >= 29, landed(0.1) <= 1]).toEqual([true, true]);
  expect(suiteNight(1, 0.1)).toMatchObject({ cause: "guard", reason: expect.stringContaining("w0.time_ns is") });
});

test("the gate refuses a pattern that was not tested, and a build that was not clean", () => {
  const [old, guard] = [{ commit: "main", tree: "old" }, "*.time_ns <= main"];
  const cause = (more: object) => {
    const receipt = {
      tree: "new",
      kind: "measurement",
      at: "",
      score: 1,
      main: { ...old, score: 2 },
      verdict: { improves: true },
      ...more,
    };
    return (
      judgeStep({
        policy: { goal: "min", min_improvement: "0", guards: [guard] },
        old,
        tree: "new",
        entries: [{ receipt }],
      } as any) as any
    ).cause;
  };
  const tested = (outcome: string) => ({ guard_tests: [{ guard, outcome, text: "" }] });
  expect([
    cause(tested("holds")),
    cause({}),
    cause(tested("in_doubt")),
    cause(tested("broken")),
    cause({ ...tested("holds"), incremental: true }),
  ]).toEqual([
    undefined,
    ...["not been tested", "not been tested", "breaks the guard", "not built from clean"].map((text) =>
      expect.stringContaining(text),
    ),
  ]);
});

test("a workload that gets ten times faster is flagged", () => {
  const step: any = {
    goal: "min",
    score: 9,
    before: 10,
    metrics: {},
    metricsBefore: {},
    judged: [],
    evaluatorFiles: [],
  };
  expect(
    [9, 11].map((after) =>
      flagsOf({ ...step, workloads: [{ name: "w", before: 100, after }] }).map(({ code }) => code),
    ),
  ).toEqual([["outsized_workload"], []]);
});
