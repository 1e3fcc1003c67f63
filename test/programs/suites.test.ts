import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { readSample, suiteIn, withSuite } from "../../score/reading/sample.ts";
import { READERS } from "../../score/suites/suite.ts";
import { lacking, need, ROOT } from "../support/programs.ts";
import { test } from "../support/test.ts";

// Each benchmark tool, really run.

function timesIn(text: string, stderr = "") {
  const rules = { strict: true };
  const { metrics, error } = readSample(text, withSuite(rules, suiteIn(text, rules)), {}, {}, { stderr }) as any;
  return (
    error ??
    Object.fromEntries(
      [...metrics].flatMap(([name, value]) => (name.endsWith(".time_ns") ? [[name.slice(0, -8), value]] : [])),
    )
  );
}

/** `slow` sleeps for 2 ms, which shows that the unit was read rightly. */
function expectTimes(text: string, slow: string, ...others: string[]) {
  const times = timesIn(text);
  expect(Object.keys(times).sort(), text).toEqual([slow, ...others].sort());
  expect(times[slow]).toBeGreaterThan(1.9e6);
  expect(times[slow]).toBeLessThan(1e9);
}

/** `pfc init` alone must give settings that work. These projects are only benchmarks, and the probe has nothing to spoil. */
async function expectInit(project, tool: string, workloads: number) {
  expect((await project.pfc("init")).stdout).toContain(`benchmarks for ${tool}`);
  const server = await project.host("serve", "-p", "repeats=1,probe=false");
  const { suite, names } = await server.event("workloads_fixed");
  expect([READERS[suite].title, names.length]).toEqual([tool, workloads]);
  await server.stop();
}

test("go test -bench", async ({ world, skip }) => {
  need({ skip }, "go");
  // With an empty cache, Go would first vet its whole standard library, for every build.
  world.env.GOFLAGS = "-vet=off";
  const file = (name: string, more = "") => `package ${name}
import ("fmt"; "testing"; "time")
func BenchmarkSlow(b *testing.B) { b.Log("a log of 12 ns/op"); fmt.Println("printed 3"); for i := 0; i < b.N; i++ { time.Sleep(2 * time.Millisecond) } }
${more}`;
  const sub =
    'func BenchmarkSub(b *testing.B) { for _, name := range []string{"n", "n-2"} { b.Run(name, func(b *testing.B) { for i := 0; i < b.N; i++ { _ = fmt.Sprint(i) } }) } }';
  const project = world.project({
    "go.mod": "module m\ngo 1.19\n",
    "a/a_test.go": file("a", sub),
    "b/b_test.go": file("b"),
  });
  for (const flags of ["", "-v -count 2 -benchmem -cpu 1"])
    expectTimes(
      (await project.sh(`go test -bench . -benchtime 3x ${flags} ./...`)).stdout,
      "m/a.BenchmarkSlow",
      "m/b.BenchmarkSlow",
      "BenchmarkSub/n",
      "BenchmarkSub/n-2",
    );
  await expectInit(project, "go test -bench", 4);

  // Two builds of one tree must be the same byte for byte, or pfc builds again before every run.
  const { setup, check } = parse(project.read("pfc.yaml"));
  const build = async () => (await project.sh(`(${setup}) >&2; git ls-files -oz | xargs -0 cksum`)).stdout;
  expect(await build()).toBe(await build());
  const both = await project.sh("a/pfc.test -test.bench Sub -test.benchtime 3x -test.cpu 1,2 -test.count 2");
  expect(Object.keys(timesIn(both.stdout))).toEqual(
    ["n", "n-2 #1", "n-2 #2", "n-2-2"].map((name) => `BenchmarkSub/${name}`),
  );

  const bad = 'func BenchmarkBad(b *testing.B) { b.Fatal("no") }\nfunc TestBad(t *testing.T) { t.Fail() }';
  project.write({ "a/a_test.go": file("a", bad) });
  expect((await project.sh(`(${setup}); (${check}) || echo refused`)).stdout).toMatch(/FAIL: TestBad.*refused/s);
  expect((await project.sh(`rm */pfc.test; (${check}) || echo refused`)).stdout).toBe("refused\n");
  expect((await project.pfc("doctor", "-p", "check=true,probe=false")).stdout).toContain(
    "a workload failed: BenchmarkBad",
  );
});

test("Google Benchmark", async ({ world, skip }) => {
  need({ skip }, "g++", existsSync("/usr/include/benchmark") ? undefined : "Google Benchmark is not installed");
  const project = world.project({
    "b.cc": `#include <benchmark/benchmark.h>
#include <unistd.h>
void BM_Slow(benchmark::State& s) { for (auto _ : s) usleep(2000); s.counters["hits"] = 1500; }
BENCHMARK(BM_Slow)->Unit(benchmark::kMillisecond)->Iterations(3);
void BM_rolling_mean(benchmark::State& s) { for (auto _ : s) benchmark::DoNotOptimize(1); }
BENCHMARK(BM_rolling_mean);
template <class A, class B> void BM_Pair(benchmark::State& s) { for (auto _ : s) benchmark::DoNotOptimize(1); }
BENCHMARK_TEMPLATE(BM_Pair, int, long)->Iterations(999);
void BM_Load(benchmark::State& s) { s.SkipWithError("no input file"); for (auto _ : s) {} }
BENCHMARK(BM_Load);
BENCHMARK_MAIN();`,
  });
  await project.sh("g++ b.cc -lbenchmark -lpthread -o b");
  for (const format of ["--benchmark_format=json", ""]) {
    for (const repeats of [
      "",
      "--benchmark_repetitions=3",
      "--benchmark_repetitions=3 --benchmark_report_aggregates_only",
    ]) {
      const { stdout } = await project.sh(
        `./b --benchmark_min_time=0.001 --benchmark_filter=-Load ${format} ${repeats}`,
      );
      expectTimes(stdout, "BM_Slow/iterations:3", "BM_rolling_mean", "BM_Pair<int, long>/iterations:999");
      expect(readSample(stdout, { suite: "google-benchmark", primary: "BM_Slow/iterations:3.hits" })).toMatchObject({
        score: 1500,
      });
    }
    const only = (name: string) => `./b ${format} --benchmark_filter=${name}`;
    const { stdout } = await project.sh(`${only("Slow")}; ${only("Pair")}`);
    expectTimes(stdout, "BM_Slow/iterations:3", "BM_Pair<int, long>/iterations:999");
    expect(timesIn((await project.sh(only("Load"))).stdout)).toBe("a workload failed: BM_Load (no input file).");
  }
});

test("pytest-benchmark", async ({ world, skip }) => {
  need({ skip }, "pytest-3");
  const project = world.project({
    "test_b.py": `import time, pytest
def test_slow(benchmark): benchmark(time.sleep, 0.002)
@pytest.mark.benchmark(group="g")
@pytest.mark.parametrize("n", ["a b"])
def test_sum(benchmark, n): benchmark(sum, range(100))\n`,
  });
  const { stdout } = await project.sh("pytest-3 --benchmark-max-time=0.01 --benchmark-json=$SHARED/out.json");
  for (const text of [stdout, world.shared.read("out.json")]) expectTimes(text, "test_slow", "test_sum[a b]");
  await expectInit(project, "pytest-benchmark", 2);
});

test("hyperfine", async ({ world, skip }) => {
  need({ skip }, "hyperfine");
  const run = async (words: string) =>
    (await world.shared.sh(`hyperfine -N -r 2 --export-json out.json ${words}`)).stdout;
  const stdout = await run("'sleep 0.002' 'sleep 0'");
  for (const text of [stdout, world.shared.read("out.json")]) expectTimes(text, "sleep 0.002", "sleep 0");
  await run("-L n 1,2 --prepare 'echo {n}' 'sleep 0.002'");
  expectTimes(world.shared.read("out.json"), "sleep 0.002/n=1", "sleep 0.002/n=2");
  const failed = await world.shared.sh("hyperfine -N -r 2 --export-json out.json -i false");
  expect(timesIn(failed.stdout, failed.stderr)).toContain("did not exit 0");
  expect(timesIn(world.shared.read("out.json"))).toContain("false (its command did not exit 0)");
});

test("vitest bench", async ({ world }) => {
  const file = (body: string) => `import { bench, describe } from "vitest";
const quick = { time: 10, iterations: 2, warmupTime: 0, warmupIterations: 0 };
describe("group", () => {
  bench("slow one", () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2), quick);
  bench("other", () => { ${body} }, quick);
});`;
  const project = world.project({
    "package.json": '{ "type": "module", "devDependencies": { "vitest": "4" } }',
    ".gitignore": "node_modules\n",
    "a.bench.js": file(""),
  });
  await project.sh(`ln -s ${ROOT}/node_modules .`);
  const run = async () => [
    (await project.sh("node_modules/.bin/vitest bench --run --no-cache --outputJson $SHARED/out.json")).stdout,
    world.shared.read("out.json"),
  ];
  for (const text of await run()) expectTimes(text, "slow one", "other");
  await expectInit(project, "vitest bench", 2);
  project.write({ "a.bench.js": file("throw new Error()") });
  for (const text of await run()) expect(timesIn(text)).toContain("a workload failed: other");
});

// Building criterion takes about a minute of one core.
test("criterion, beside Rust's own harness", async ({ world, skip }) => {
  const [cargo, crates] = [need({ skip }, "cargo"), "/usr/share/cargo/registry"];
  if (!existsSync(crates)) lacking({ skip }, "librust-criterion-dev is not installed");
  Object.assign(world.env, {
    PATH: `${dirname(cargo)}:${world.env.PATH}`,
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? `${homedir()}/.rustup`,
  });
  const project = world.project({
    "Cargo.toml":
      '[package]\nname = "c"\nversion = "0.1.0"\nedition = "2021"\n[dev-dependencies]\ncriterion = "0"\n[[bench]]\nname = "all"\nharness = false\n[profile.bench]\nopt-level = 0\ncodegen-units = 1\n',
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "${crates}"\n`,
    "src/lib.rs": "",
    "benches/own.rs": `#![feature(test)]
extern crate test;
#[bench] fn own(b: &mut test::Bencher) { b.iter(|| test::black_box(1) + 1) }`,
    "benches/all.rs": `use criterion::*;
fn all(c: &mut Criterion) {
  c.bench_function("sum 2", |b| b.iter(|| black_box(1) + 1));
  c.bench_function("a name that needs a line of its own", |b| b.iter(|| std::thread::sleep(std::time::Duration::from_millis(2))));
}
criterion_group! { name = group; config = Criterion::default().sample_size(10).nresamples(1001); targets = all }
criterion_main!(group);`,
  });
  await project.pfc("init");
  const server = await project.host("serve", "-p", "repeats=1,probe=false");
  const { metrics } = await server.event("receipt_issued");
  for (const name of ["sum 2", "own"]) expect(metrics[`${name}.time_ns`]).toBeLessThan(1e4);
  expect(metrics["a name that needs a line of its own.time_ns"]).toBeGreaterThan(1.9e6);
});
