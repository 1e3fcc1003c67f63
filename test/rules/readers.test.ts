import { expect, test } from "vitest";
import { readSample, suiteIn, withSuite } from "../../score/reading/sample.ts";

// The outputs here are shortened from real runs. Those of divan, gungraun, BenchmarkDotNet, Dart and JMH follow the source.

/** Reads `text` as a new run's baseline. */
function first(text: string, rules: any = { strict: true }, stderr = "") {
  const policy = withSuite(rules, suiteIn(text, rules));
  return { policy, ...readSample(text, policy, {}, {}, { stderr }) } as any;
}

function workloadsIn(text: string, rules?: any) {
  const { names, metrics, error } = first(text, rules);
  return error ?? Object.fromEntries(names.map((name) => [name.replace(/\.\w+$/, ""), metrics.get(name)]));
}

const RULE = "-".repeat(79);
const catchCase = (title: string, rows: string, last = "est run time\n  mean  low mean  high mean") =>
  `${RULE}\n${title}\n${RULE}\nb.cc:3\n${".".repeat(79)}\n\nbenchmark name   samples   iterations   ${last}\n${RULE}\n${rows}\n`;
const catchRow = (name: string, mean: string) =>
  `${name}      3     156     71.6 us \n      ${mean}    1 ns    2 ns \n      0.7 ns    0 ns   0.8 ns \n      \n`;
const vitestRow = (name: string, hz: string) => `       ${name}  ${hz}  ${"0.0100  ".repeat(7)}±0.78%   5   fastest`;
const vitestTest = (fullName: string, status: string, ...tasks: object[]) => ({
  fullName,
  status,
  benchmarks: tasks.length > 0 ? [{ name: fullName, tasks }] : [],
});
const vitestJson = (...assertionResults: object[]) =>
  JSON.stringify({ testResults: [{ name: "/somewhere/a.bench.js", assertionResults }] });
const task = (name: string, mean: number, more = {}) => ({ name, throughput: { mean }, ...more });
const dotnet = (...Benchmarks: object[]) => JSON.stringify({ HostEnvironmentInfo: {}, Benchmarks });
const method = (job: string, Median?: number) => ({
  DisplayInfo: `Sort.Quick: ${job} [N=10]`,
  Namespace: "App",
  Type: "Sort",
  Method: "Quick",
  Parameters: "N=10",
  Statistics: Median ? { Median } : null,
});
const iaiBlock = (name: string, count: number) =>
  `${name}\n  Instructions:    ${count} (+1.1%)\n  L1 Accesses:   2341 (No change)\n  Estimated Cycles:   2461\n\n`;
const googleTable = (...rows: string[]) =>
  `${RULE}\nBenchmark    Time    CPU   Iterations\n${RULE}\n${rows.join("\n")}\n`;
const googleRow = (name: string, ns: number, iterations = 1000) => `${name}    ${ns} ns    ${ns} ns    ${iterations}`;
const googleJson = (...benchmarks: object[]) =>
  `${JSON.stringify({ benchmarks: benchmarks.map((one) => ({ time_unit: "ns", ...one })) }, null, 2)}\n`;
const hyperfine = (n: string, median: number) => ({ command: "./run", median, user: 0, system: 0, parameters: { n } });
const HYPERFINE =
  "Benchmark 1: ./run\n  Time (mean ± σ):  1.0 ms ± 0.2 ms\nBenchmark 2: ./run\n  Time (mean ± σ):  3.0 ms ± 0.2 ms\n";
const go = (...rows: [string, number][]) =>
  `pkg: m\n${rows.map(([name, ns]) => `Benchmark${name} \t 5\t ${ns} ns/op\n`).join("")}PASS\n`;
const jmh = (name: string) => `Benchmark  Mode  Cnt  Score  Error  Units\n${name}  avgt  5  2.000 ± 0.1  us/op\n`;

test.for<[string, string, string, Record<string, number>]>([
  [
    "libtest",
    "Rust's own harness, and criterion's bencher format",
    `running 3 tests\ntest t ... ignored\ntest a::slow ... bench:   93,527.57 ns/iter (+/- 6,212.62) = 10 MB/s\n
test For loop ... printed 3\nbench:   12314 ns/iter (+/- 123)\n\ntest result: ok. 0 passed; 0 failed; finished in 0.71s\n`,
    { "a::slow": 93527.57, "For loop": 12314 },
  ],
  [
    "divan",
    "a tree, with throughput, and two targets",
    `one          fastest  │ slowest  │ median   │ mean     │ samples │ iters
├─ fib                │          │          │          │         │
│  ├─ 8      57.3 ns  │ 62.5 ns  │ 57.9 ns  │ 58.5 ns  │ 100     │ 12800
│  │         1.7 GB/s │ 1.6 GB/s │ 1.7 GB/s │ 1.7 GB/s │         │
│  ╰─ 16     2.8 µs   │ 3.8 µs   │ 2.9 µs   │ 3 µs     │ 100     │ 200
├─ off       (ignored)│          │          │          │         │
╰─ sum       1 ms     │ 3 ms     │ 2 ms     │ 2.1 ms   │ 100     │ 100

two     fastest │ slowest │ median │ mean  │ samples │ iters
╰─ sum  1 m     │ 1.5 m   │ 1.2 m  │ 1.3 m │ 1       │ 1\n`,
    { "fib/8": 57.9, "fib/16": 2900, "one/sum": 2e6, "two/sum": 7.2e10 },
  ],
  ["iai", "every block", iaiBlock("short", 1724) + iaiBlock("long", 26214724), { short: 1724, long: 26214724 }],
  [
    "gungraun",
    "the new count, and not the old one beside it",
    `b::group::fib short:10\n  ======= CALLGRIND ====\n  Instructions:   1734|1650   (+5.09%) [+1.05x]
  ======= DHAT ====\n  Total bytes:   29|N/A   (*****)\nb::group::sum\n  Instructions:   12|N/A   (*****)\n`,
    { "b::group::fib short": 1734, "b::group::sum": 12 },
  ],
  [
    "pyperf",
    "the console",
    "..\n* the standard deviation (194 ns) is 31% of the mean (617 ns)\nslow one: Mean +- std dev: 1.08 sec +- 0.01 sec\nMean +- std dev: 28.5 ns +- 10.5 ns\n",
    { "slow one": 1.08e9, timeit: 28.5 },
  ],
  [
    "pyperf",
    "JSON, where one benchmark's name is the file's",
    JSON.stringify({
      version: "1.0",
      metadata: { name: "sum", unit: "second" },
      benchmarks: [{ runs: [{}, { values: [1, 2] }, { values: [9] }] }],
    }),
    { sum: 2e9 },
  ],
  [
    "benchmark-js",
    "calls a second",
    "slow x one x 500 ops/sec ±0.17% (4 runs sampled)\nsum x 40,000,000 ops/sec ±1.18% (1 run sampled)\nFastest is sum 2\n",
    { "slow x one": 2e6, sum: 25 },
  ],
  [
    "catch2",
    "long names, and one name in two test cases",
    catchCase("one", `a name that needs   \n${catchRow("line 2", "2.5 ms")}${catchRow("sum", "150 ns")}`) +
      catchCase("two\n  inner", catchRow("sum", "3 us")),
    { "a name that needs line 2": 2.5e6, "one/sum": 150, "two/inner/sum": 3000 },
  ],
  [
    "catch2",
    "with no analysis",
    catchCase("one", "a long   \nname     3     1    2.1 ms \nsum     3    152    151 ns \n", "mean"),
    { "a long name": 2.1e6, sum: 151 },
  ],
  [
    "benchmark-dotnet",
    "JSON, with two jobs",
    dotnet(method("Net8", 40), method("Net9", 30)),
    { "App.Sort.Quick: Net8 [N=10]": 40, "App.Sort.Quick: Net9 [N=10]": 30 },
  ],
  [
    "benchmark-dotnet",
    "the log",
    `// Benchmark: Sort.Quick: DefaultJob [N=10]\nMean = 1.250 μs, StdErr = 0.1 μs (0.2%), N = 15
// ***** BenchmarkRunner: Finish  *****\nSort.Quick: DefaultJob [N=10]\nMean = 1.250 μs, StdErr = 0.1 μs\n`,
    { "Sort.Quick [N=10]": 1250 },
  ],
  ["dart", "every line", "Parse(RunTime): 1.5 us.\nPrint(RunTime): 2.0 us.\n", { Parse: 1500, Print: 2000 }],
  [
    "vitest",
    "version 5's console",
    ` RUN  v5.1.2 /app\n ✓  bench  a.bench.js (2 tests) 244ms\n   ✓ one 89ms\n${vitestRow("slow one", "500.00")}
${vitestRow("sum", "40,000,000.00")}\n   ✓ two 9ms\n${vitestRow("sum", "1,000.00")}\n   Duration  460ms\n`,
    { "slow one": 2e6, "a.bench.js > one > sum": 25, "a.bench.js > two > sum": 1e6 },
  ],
  [
    "vitest",
    "version 5's JSON",
    vitestJson(
      vitestTest("t", "passed", task("now", 500), task("stored", 9, { fromStore: true })),
      vitestTest("u", "skipped"),
    ),
    { now: 2e6 },
  ],
  [
    "google-benchmark",
    "names that end like aggregates",
    googleTable(googleRow("BM_rolling_mean", 1), googleRow("BM_rolling_median", 2), googleRow("BM_rolling_stddev", 3)),
    { BM_rolling_mean: 1, BM_rolling_median: 2, BM_rolling_stddev: 3 },
  ],
  [
    "google-benchmark",
    "such a name, repeated",
    googleTable(
      ...[1, 2, 6].map((ns) => googleRow("BM_rolling_mean", ns)),
      ...["mean", "median", "stddev", "max"].map((kind, at) =>
        googleRow(`BM_rolling_mean_${kind}`, [3, 2, 2.6, 6][at], 3),
      ),
    ),
    { BM_rolling_mean: 2 },
  ],
  [
    "google-benchmark",
    "two tables, and a skip",
    googleTable(googleRow("BM_A", 1), "BM_Gpu    SKIPPED: 'no device'") + googleTable(googleRow("BM_A", 2)),
    { "BM_A #1": 1, "BM_A #2": 2 },
  ],
  [
    "google-benchmark",
    "two documents, a skip, and a runner's last line",
    `${googleJson({ name: "BM_A", real_time: 1 }, { name: "BM_Gpu", skipped: true })}${googleJson({ name: "BM_B", real_time: 2 })}Done in 2.52s.\n`,
    { BM_A: 1, BM_B: 2 },
  ],
  [
    "hyperfine",
    "a parameter that is not in the command",
    JSON.stringify({ results: [hyperfine("1", 1), hyperfine("2", 3)] }),
    { "./run/n=1": 1e9, "./run/n=2": 3e9 },
  ],
  ["hyperfine", "one command twice on the console", HYPERFINE, { "./run #1": 1e6, "./run #2": 3e6 }],
  [
    "go",
    "-cpu 1,2 -count 2, with a benchmark named keys-2",
    go(
      ...[
        ["/keys", 1],
        ["/keys-2", 2],
        ["/keys-2", 30],
        ["/keys-2-2", 40],
      ].flatMap((row) => [row, row] as any),
    ),
    { "Benchmark/keys": 1, "Benchmark/keys-2 #1": 2, "Benchmark/keys-2 #2": 30, "Benchmark/keys-2-2": 40 },
  ],
  [
    "go",
    "the same on two processors",
    go(["/keys-2", 1], ["/keys-2-2", 30]),
    { "Benchmark/keys": 1, "Benchmark/keys-2": 30 },
  ],
  ["go", "the whole command twice", go(["A-2", 1]) + go(["A-2", 3]), { BenchmarkA: 2 }],
  ["jmh", "two tables", jmh("A.one") + jmh("B.two"), { "A.one": 2000, "B.two": 2000 }],
  [
    "criterion",
    "beside Rust's own harness",
    "test a ... bench:  10 ns/iter (+/- 1)\nb   time:   [1.0 ns 2.0 ns 3.0 ns]\n",
    { a: 10, b: 2 },
  ],
])("%s: %s", ([tool, , text, workloads]) => {
  for (const variant of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`])
    expect(workloadsIn(variant)).toEqual(workloads);
  const { policy, names, format, score } = first(text);
  expect([policy.suite, (readSample(text, policy, { names, format }) as any).score]).toEqual([tool, score]);
});

test.for([
  ["test a ... bench:  10 ns/iter (+/- 1)\ntest b ... FAILED\n", "b (cargo bench reports FAILED)"],
  ["test a ... bench:  10 cycles/iter (+/- 1)\n", "a (its result is not a time)"],
  ["b   time:   [1.0 ns 2.0 ns 3.0 ns]\nerror: bench failed\n", "the one after b"],
  [`${iaiBlock("a", 5)}b   time:   [1.0 ns 2.0 ns 3.0 ns]\n`, "Run one kind"],
  [iaiBlock("empty", 0), "empty (it ran no instructions)"],
  ["a: Mean +- std dev: 10.7 MiB +- 0.1 MiB\n", "a (its result is not a time)"],
  ["a x 500 ops/sec ±0.17% (4 runs sampled)\nbad: \n", "bad (it threw)"],
  [catchCase("one", "throws      Benchmark failed (no) \n"), "throws (no)"],
  [dotnet(method("Net8")), "Sort.Quick [N=10] (it has no result"],
  [
    "// Benchmark: A.B: Job\n// ***** BenchmarkRunner: Finish  *****\nMean = 1 ns, StdErr = 0 ns\n",
    "A.B (it has no result",
  ],
  [vitestJson(vitestTest("t", "passed", task("a", 5)), vitestTest("bad", "failed")), "bad (its test failed)"],
])("%j has no score, because of %s", ([text, failure]) => {
  expect(workloadsIn(text)).toContain(failure);
});

test("hyperfine's console has no score if stderr says that a run failed", () => {
  expect(first(HYPERFINE, undefined, "  Warning: Ignoring non-zero exit code.\n").error).toContain("did not exit 0");
});

test("a tool that counts is scored by its instructions, and its other counts are metrics", () => {
  const { policy, score, metrics } = first(iaiBlock("a", 4) + iaiBlock("b", 9));
  expect([policy.primary, score, metrics.get("a.estimated_cycles")]).toEqual(["geomean(*.instructions)", 6, 2461]);
});

test("a workload that the baseline ran may not be skipped, or get a namesake", () => {
  const { policy, names } = first(googleTable(googleRow("BM_A", 5), googleRow("BM_B", 5)));
  for (const rows of [["BM_A    SKIPPED: 'no'"], [googleRow("BM_A", 1), googleRow("BM_A", 5)]])
    expect(readSample(googleTable(...rows, googleRow("BM_B", 5)), policy, { names })).toMatchObject({
      error: expect.stringContaining("lacks BM_A.time_ns"),
    });
});

test("a run that an earlier pfc started keeps its workloads", () => {
  expect([
    workloadsIn(JSON.stringify({ results: [hyperfine("1", 1), hyperfine("2", 3)] }), {}),
    workloadsIn(googleJson({ name: "BM_A", real_time: 1 }) + googleJson({ name: "BM_A", real_time: 2 }), {}),
  ]).toEqual([{ "./run": 2e9 }, { BM_A: 2 }]);
});
