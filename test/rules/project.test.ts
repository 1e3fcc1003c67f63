import { expect, test } from "vitest";
import type { Project } from "../../cli/start/project.ts";
import { suiteOf } from "../../cli/start/project-suite.ts";
import { projectTests } from "../../cli/start/project-tests.ts";

// What `pfc init` makes of a project's files. test/programs/suites.test.ts runs such settings with the real tools.

/** A name that starts with ! is a file that Git ignores. */
function projectOf(files: Record<string, string>): Project {
  const paths = Object.keys(files).filter((path) => !path.startsWith("!"));
  const read = (path: string) => files[path] ?? files[`!${path}`] ?? "";
  return {
    paths,
    read,
    has: (path) => Object.keys(files).some((one) => `${one.replace("!", "")}/`.startsWith(`${path}/`)),
    find: (path, text) => paths.filter((one) => path.test(one) && text.test(read(one))),
  };
}

const scripts = (test: string) => JSON.stringify({ scripts: { test } });
const UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";

test.for<[Record<string, string>, string | undefined]>([
  [{ "a.py": "", "tests/test_a.py": "def test_a(): pass" }, "python3 -m pytest -q"],
  [
    { "tests/test_a.py": UNITTEST, "tox.ini": "deps = pytest", "!.venv/bin/python": "" },
    ".venv/bin/python -m pytest -q",
  ],
  [
    { "src/a/b.py": "", "tests/__init__.py": "", "tests/test_a.py": UNITTEST },
    "PYTHONPATH=src python3 -m unittest discover -s tests -t .",
  ],
  [{ "a_test.py": UNITTEST }, "python3 -m unittest discover -p '*_test.py'"],
  [{ "manage.py": "", "app/tests.py": UNITTEST }, "python3 manage.py test"],
  [{ "a.js": "", "package.json": scripts("node --test") }, "CI=true npm test"],
  [
    { "a.ts": "", "package.json": scripts("tsc && vitest"), "!node_modules/a": "" },
    "npm test -- --configLoader runner --no-cache",
  ],
  [{ "a.js": "", "package.json": scripts('echo "Error: no test specified" && exit 1') }, undefined],
  [{ "a.js": "", "package.json": "{ broken" }, undefined],
  [{ "go.mod": "", "a_test.go": "" }, "go test ./..."],
  [{ "Cargo.toml": "[workspace]\n", "a/src/lib.rs": "#[test]" }, "cargo test --offline --workspace"],
  [{ "pom.xml": "", "src/test/java/A.java": "" }, "mvn -o -q test"],
  [{ "build.gradle.kts": "", gradlew: "", "src/test/java/A.java": "" }, "./gradlew --offline --no-daemon test"],
  [
    { "a.c": "", "CMakeLists.txt": "ENABLE_TESTING()" },
    "ctest --test-dir build-tests --output-on-failure --no-tests=error",
  ],
  [{ "a.c": "", "meson.build": "test('a', a)" }, "meson test -C build-tests --print-errorlogs"],
  [{ "a.c": "", "Makefile.am": "TESTS = a", "!Makefile": "check:" }, "autoreconf -i && ./configure && make check"],
  [
    { "a.c": "", "b.c": "", "test_docs.py": "def test_a(): pass", Makefile: "test:=1\r\nall check: a\r\n" },
    "make check",
  ],
  [{ "a.lua": "", Makefile: "test:\n" }, "make test"],
  [{ "a.py": "" }, undefined],
])("the tests of %j run with %j", ([files, ending]) => {
  expect(projectTests(projectOf(files))?.settings.check?.slice(-(ending?.length ?? 0))).toBe(ending);
});

const vitest = (range: string) => ({ "a.bench.js": "bench", "package.json": `{"vitest": "${range}"}` });

test.for<[Record<string, string>, string]>([
  [vitest("^4.1"), "--outputJson benchmarks.json"],
  [vitest("^5.1"), "--reporter json --outputFile benchmarks.json"],
  [{ ...vitest("catalog:"), "!node_modules/vitest/package.json": '{"version": "4.1.0"}' }, "--outputJson"],
  [{ "bench/a.js": `require("benchmark"); suite.on("cycle", print)` }, "node bench/a.js"],
  [{ "bench/a.py": "pyperf.Runner()" }, "PYTHONPATH=. python3 bench/a.py --quiet"],
  [{ "benches/a.rs": "#![feature(test)]" }, "RUSTC_BOOTSTRAP=1 cargo bench --offline --bench a"],
  [{ "benches/a/main.rs": "use gungraun::main;\nmain!(a);" }, "cargo bench --offline --bench a"],
  [
    { "benches/a.rs": "criterion_main!(a);", "benches/b.rs": "divan::main();" },
    "--measurement-time 1 && cargo bench --offline --bench b -- --max-time 1",
  ],
])("the benchmarks of %j run with %j", ([files, words]) => {
  expect(suiteOf(projectOf(files)).settings.eval).toContain(words);
});
