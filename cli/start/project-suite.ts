import { basename } from "node:path";
import { READERS } from "../../score/suites/suite.ts";
import type { SuiteTool } from "../../score/suites/tools.ts";
import { shellQuote } from "../../text/words.ts";
import { type Found, GO_CACHE, type Project, pythonOf, VITEST_FLAGS } from "./project.ts";
import { projectTests } from "./project-tests.ts";

// The benchmark suite that a project has already, and the settings that run it.

/**
 * Setup leaves each package's test binary in the package's folder, and the runs need no compiler. Go's cache stays outside
 * the checkout: two builds of one tree give the same binaries but not the same cache, and pfc would take them to differ.
 */
function goSuite({ has, find }: Project): Found | undefined {
  if (!has("go.mod") || find(/_test\.go$/, /^func Benchmark/m).length === 0) return undefined;
  // grep fails where setup has built nothing, so that the check cannot pass with no test.
  const each = (flags: string): string =>
    `tests=$(find . -name pfc.test | sort | grep .) || exit; for test in $tests; do (cd "\${test%/*}" && ./pfc.test -test.paniconexit0${flags}) || exit; done`;
  // A machine's speed drifts more than a short run scatters, so many short pairs decide sooner than a few long ones.
  const commands = {
    setup: `${GO_CACHE} go test -vet=off -exec 'sh -c "IFS=; cp $0 pfc.test"' ./...`,
    check: each(""),
    eval: each(" -test.run '^$' -test.bench . -test.benchtime 20ms"),
  };
  return { tool: READERS.go.title, settings: { ...commands, protect: ["*_test.go"] } };
}

/** Each harness refuses the others' flags, so each runs only its own targets. Times and counts make no score together. */
const RUST_HARNESSES: { tool: SuiteTool; sign: RegExp; flags?: string }[][] = [
  [
    { tool: "criterion", sign: /criterion_main!/, flags: " -- --noplot --warm-up-time 1 --measurement-time 1" },
    { tool: "divan", sign: /\bdivan::main\(/, flags: " -- --max-time 1" },
    { tool: "libtest", sign: /benchmark_main!|#!\[feature\(test\)\]/ },
  ],
  [
    { tool: "gungraun", sign: /^use (gungraun|iai_callgrind)\b[\s\S]*\bmain!/m },
    { tool: "iai", sign: /\biai::main!|^use iai::[\s\S]*\bmain!/m },
  ],
];

function rustSuite(project: Project): Found | undefined {
  const { find, read } = project;
  const present = RUST_HARNESSES.map((kind) =>
    kind
      .map((harness) => ({ ...harness, benches: find(/bench.*\.rs$/, harness.sign) }))
      .filter(({ benches }) => benches.length > 0),
  ).find((kind) => kind.length > 0);
  if (!present) return undefined;
  const all = present.flatMap(({ benches }) => benches);
  // #[bench] is for nightly Rust, and this variable lets a stable one build it.
  const cargo = `${all.some((path) => read(path).includes("#![feature(test)]")) ? "RUSTC_BOOTSTRAP=1 " : ""}cargo`;
  const members = /^\[workspace\]/m.test(read("Cargo.toml")) ? " --workspace" : "";
  const run = (benches: string[]): string =>
    `${cargo} bench --offline${members} ${benches.map((path) => `--bench ${shellQuote(basename(path.replace(/(\/main)?\.rs$/, "")))}`).join(" ")}`;
  const commands = {
    setup: `${run(all)} --no-run`,
    eval: present.map(({ benches, flags = "" }) => run(benches) + flags).join(" && "),
    // With --release, the tests use the dependencies that setup has built.
    ...(projectTests(project)?.tool === "cargo test" && { check: `${cargo} test --offline --release${members}` }),
  };
  const tool = present.map((harness) => READERS[harness.tool].title).join(" and ");
  return { tool, settings: { ...commands, setup_incremental: true, protect: all } };
}

function pytestSuite(project: Project): Found | undefined {
  const benches = project.find(/\.py$/, /^\s*def test\w*\([^)]*\bbenchmark\b/m);
  if (benches.length === 0) return undefined;
  const { python, ...link } = pythonOf(project);
  const pytest = `${python} -m pytest -q`;
  const commands = {
    eval: `${pytest} --benchmark-only --benchmark-max-time=0.2 --benchmark-json=benchmarks.json ${benches.map(shellQuote).join(" ")}`,
    // pytest fails if it finds no test, as when all of them are in files such as bench_parse.py.
    ...(projectTests(project)?.tool === "pytest" && { check: `${pytest} --benchmark-disable` }),
  };
  const settings = { ...commands, result_file: "benchmarks.json", protect: benches, ...link };
  return { tool: READERS["pytest-benchmark"].title, settings };
}

/** pyperf's own 20 processes would take most of a minute, and pfc repeats the run anyway. */
function pyperfSuite(project: Project): Found | undefined {
  const benches = project.find(/\.py$/, /\bpyperf\.Runner\(/);
  if (benches.length === 0) return undefined;
  const { python, ...link } = pythonOf(project);
  // pyperf gives its workers almost no variables, and a script in a subfolder would not find the package.
  const run = (path: string): string =>
    `${python.includes("=") ? "" : "PYTHONPATH=. "}${python} ${shellQuote(path)} --quiet --processes 1 --values 3 --inherit-environ PYTHONPATH`;
  return { tool: READERS.pyperf.title, settings: { eval: benches.map(run).join(" && "), protect: benches, ...link } };
}

function vitestSuite({ find, read }: Project): Found | undefined {
  const benches = find(/\.bench(mark)?\.[cm]?[jt]sx?$/, /\bbench\b/);
  const wanted = /"vitest": *"\D*(\d*)/.exec(read("package.json"));
  if (benches.length === 0 || !wanted) return undefined;
  const major = /"version": *"(\d+)/.exec(read("node_modules/vitest/package.json"))?.[1] ?? wanted[1];
  const output = major && Number(major) < 5 ? "--outputJson" : "--reporter json --outputFile";
  const command = `node_modules/.bin/vitest bench --run ${VITEST_FLAGS} ${output} benchmarks.json`;
  return {
    tool: READERS.vitest.title,
    settings: { eval: command, result_file: "benchmarks.json", protect: benches, link: ["node_modules"] },
  };
}

/** Benchmark.js prints nothing itself. The usual script prints each result on the event `cycle`. */
function benchmarkJsSuite({ find }: Project): Found | undefined {
  const benches = find(/\.[cm]?js$/, /(require\(|from )["']benchmark["'][\s\S]*["']cycle["']/);
  if (benches.length === 0) return undefined;
  const command = benches.map((path) => `node ${shellQuote(path)}`).join(" && ");
  return { tool: READERS["benchmark-js"].title, settings: { eval: command, protect: benches, link: ["node_modules"] } };
}

const SUITES = [goSuite, rustSuite, pytestSuite, pyperfSuite, vitestSuite, benchmarkJsSuite];

/** If a suite has a `check` of its own, that runs the project's tests from the suite's build. */
export function suiteOf(project: Project): Found | undefined {
  return SUITES.flatMap((find) => find(project) ?? [])[0];
}
