import { expect, test } from "vitest";
import { fixedSeedIn } from "../../receipts/fixed-seed.ts";
import { pathJudge } from "../../receipts/path-rules.ts";
import { describeProtection, protectionOf } from "../../receipts/protection.ts";
import { seedProblem } from "../../run/judging/start-problems.ts";

/** A file whose text starts with #! is executable, and one whose text starts with -> is a symlink. */
function projectOf(texts: Record<string, string>) {
  const files = Object.entries(texts).map(
    ([path, text]) => [path, { executable: text.startsWith("#!"), symlink: text.startsWith("->") }] as const,
  );
  return { files: new Map(files), read: async (path) => (texts[path] ?? "").replace(/^->/, "") };
}

async function rulesFor(texts: Record<string, string>, commands) {
  const rules = { paths: [], protect: [], link: [], dir: "", strict: true, ...commands };
  return { ...rules, default_protect: await protectionOf(projectOf(texts), rules) };
}

const empty = (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, ""]));

const SOLVER = {
  ...empty("solver.c eval.c README.md inputs/big.txt cases/expected.txt"),
  Makefile: "solver: solver.c eval.c\n\t$(CC) -o $@ $^\ntest: solver\n\t@sh ci/compare.sh\n",
  "ci/compare.sh": "./solver < inputs/big.txt | diff - cases/expected.txt # it's README.md\n",
  "run.sh": '#!/bin/sh\nHERE=$(dirname "$0")\nsh "$HERE/load/make.sh" | ./solver > README.md\n',
  "load/make.sh": "for name in a b; do cat inputs/$name.txt; done\n",
};
const SOLVER_COMMANDS = { setup: "make", eval: "./run.sh", check: "make test" };
const SOLVER_JUDGE =
  "run.sh load/make.sh inputs/big.txt inputs/new.txt ci/compare.sh cases/expected.txt Makefile GNUmakefile";

// Each case names the paths that lanes may not write, and those that they may. Not all of them exist yet.
test.for<[string, object, object, string, string]>([
  [
    "scripts, their data and the rules of make",
    SOLVER,
    SOLVER_COMMANDS,
    SOLVER_JUDGE,
    "solver.c eval.c README.md new.h",
  ],
  [
    "the same, saved on Windows",
    Object.fromEntries(Object.entries(SOLVER).map(([path, text]) => [path, text.replaceAll("\n", "\r\n")])),
    SOLVER_COMMANDS,
    SOLVER_JUDGE,
    "solver.c eval.c README.md",
  ],
  ["no rules that no command reaches", SOLVER, { eval: "./run.sh" }, "run.sh", "Makefile ci/compare.sh"],
  [
    "Python",
    empty("src/lib/core.py src/lib/testing.py src/lib/latest.py pyproject.toml"),
    { eval: ".venv/bin/python -m pytest -q --benchmark-only" },
    "conftest.py src/conftest.py tests/new.sql src/test_new.py pyproject.toml pytest.py sitecustomize.py",
    "src/lib/core.py src/lib/testing.py src/lib/latest.py",
  ],
  [
    "Go, with the data that a benchmark reads",
    { ...empty("lex.go doc/big.toml doc/small.toml"), "bench_test.go": 'os.ReadFile("doc/big.toml")' },
    { eval: `GOCACHE="$PWD/.gocache" go test -run '^$' -bench . ./...` },
    "bench_test.go new_test.go internal/toml-test/tests/valid/a.toml testdata/a doc/big.toml go.mod",
    "lex.go doc/small.toml internal/tz.go",
  ],
  [
    "JavaScript, through the scripts of package.json",
    {
      ...empty("src/a.js bin/cli.js corpus/a.md other/a.md tools/verify.js"),
      "package.json": JSON.stringify({
        scripts: {
          speed: "npm run -s once",
          once: "node bin/cli.js corpus",
          postonce: "node tools/verify.js",
          x: "x other",
        },
      }),
    },
    { eval: "npm run speed" },
    "package.json corpus/a.md corpus/new.md tools/verify.js src/a.test.js src/__tests__/a.js vitest.config.ts",
    "src/a.js bin/cli.js other/a.md",
  ],
  [
    "Rust",
    empty("src/lib.rs"),
    { eval: "cargo bench" },
    "benches/support/mod.rs src/tests.rs a/Cargo.toml build.rs .cargo/config.toml",
    "src/lib.rs src/new.rs",
  ],
  [
    "C++, compiled by the command itself",
    empty("sort.cc sort.h"),
    { setup: "g++ -O2 -o sort sort.cc", eval: "./sort", check: "ctest" },
    "sort_test.cc lib/CMakeLists.txt",
    "sort.cc sort.h",
  ],
  [
    "Java",
    empty("src/main/java/Contest.java"),
    { eval: "mvn -q verify" },
    "src/test/java/A.java core/src/jmh/java/B.java core/pom.xml",
    "src/main/java/Contest.java",
  ],
  [
    "a harness, with its data and its helper",
    {
      ...empty("model.py workload.py rows/a.csv"),
      "go.py": "import model\nfrom workload import x\nopen(f'rows/{n}.csv')",
    },
    { eval: "python3 -u go.py", check: "ruff check model.py" },
    "go.py workload.py rows/a.csv rows/b.csv",
    "model.py",
  ],
  [
    "what a timed program is given, but not the program",
    empty("fmt.py big.py make_input.py"),
    { eval: "python3 fmt.py --in=big.py", time: "x", same: "python3 make_input.py | python3 fmt.py" },
    "big.py make_input.py",
    "fmt.py",
  ],
  [
    "a command in quotes, after a cd, in a folder of the tree",
    empty("app/main.c app/sets/big.txt big.txt"),
    { dir: "app", eval: "cd sets && hyperfine '../main big.txt'" },
    "app/sets/big.txt",
    "app/main.c big.txt",
  ],
  [
    "where a symlink leads",
    { ...empty("a.c sets/big.txt"), run: "->ci/run.sh", "ci/run.sh": "./a sets/big.txt" },
    { eval: "./run" },
    "run ci/run.sh sets/big.txt",
    "a.c",
  ],
  [
    "not the file whose size is the score",
    empty("index.html app.js want.txt same.js"),
    { eval: "cat index.html app.js | gzip | wc -c", check: "node same.js index.html want.txt" },
    "same.js want.txt",
    "index.html app.js",
  ],
  [
    "not what a scorer reads, if paths would otherwise open nothing",
    {
      ...empty("tours/a.txt tours/README.md src/a.js src/big.txt"),
      "score.js": "read(`tours/${name}.txt`, 'src/big.txt')",
    },
    { eval: "node score.js", paths: ["tours", "src"] },
    "score.js src/big.txt",
    "tours/a.txt src/a.js",
  ],
  [
    "not the program of a project that is all shell",
    { ...empty("solver.sh big.txt"), "run.sh": "sh solver.sh < big.txt" },
    { eval: "sh run.sh" },
    "run.sh big.txt",
    "solver.sh",
  ],
])("with no setting, pfc protects %s", async ([, files, commands, closed, open]) => {
  const judge = pathJudge(await rulesFor(files as any, commands));
  const paths = `${closed} ${open}`.split(" ");
  expect(paths.filter((path) => judge([{ path }])).join(" ")).toBe(closed);
});

test("the owner is told in two lines what is open, what is protected, and how to open that", async () => {
  const files = empty("train.py lib/a.py lib/b.py lib/b.md tests/a.py tests/b.py README.md");
  expect(describeProtection(await rulesFor(files, { eval: "python3 train.py" }), Object.keys(files))).toEqual([
    "Lanes may change 4 of 7 files, such as lib/.",
    "Protected as tests, benchmarks, their data or build rules: train.py, tests/. To open one: --paths . --paths FILE",
  ]);
});

test.for<[string, object, string?]>([
  ["python3 train.py", { "train.py": "import torch\r\ntorch.manual_seed(1337 + offset)\r\n" }, "train.py:2"],
  [
    "python3 train.py",
    { "train.py": "from lib.data import rows", "lib/data.py": "default_rng(seed=0)" },
    "lib/data.py:1",
  ],
  ["python3 train.py --seed 3", { "train.py": "random.seed(args.seed)" }, "the command"],
  ["python3 train.py a.yaml", { "train.py": "import random", "a.yaml": "lr: 1\nseed: 42" }, "a.yaml:2"],
  ["cargo run", { "src/main.rs": "StdRng::seed_from_u64(7)" }, "src/main.rs:1"],
  ["python3 train.py", { "train.py": "split(random_state=0)\nseed(os.environ['PFC_SEED'])" }],
  ["python3 train.py", { "train.py": "seed(1)\n# Use PFC_SEED one day", "same.py": "env.PFC_SEED" }, "train.py:1"],
  ["python3 train.py", { "train.py": "import random\n# random.seed(1)", "sample.py": "random.seed(1)" }],
  ["./hash", { "hash.c": "unsigned seed = 0;", "tests/fuzz.c": "srand(1);" }],
])("for `%s` on %j, the constant seed is at %s", async ([command, files, place]) => {
  expect((await fixedSeedIn(projectOf(files as any), { eval: command, dir: "" }))?.place).toBe(place);
});

test.for<[object, boolean]>([
  [{ label: "val_loss", steady: false }, true],
  [{ label: "", steady: true }, true],
  [{ label: "", steady: false }, false],
  [{ label: "took", steady: true }, false],
  [{ primary: "pfc.wall_ms", steady: true }, false],
  [{ label: "loss", noise: "none", steady: true }, false],
])("a constant seed stops a run with %j: %s", ([{ label, primary, noise = "auto", steady }, stops]: any) => {
  const facts = {
    policy: { primary },
    settings: { noise },
    format: { label },
    fixedSeed: { place: "a:1", line: "" },
    steady,
  };
  expect(seedProblem(facts as any) !== undefined).toBe(stops);
});
