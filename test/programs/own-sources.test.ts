import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { need } from "../support/programs.ts";
import { sandboxTest as test } from "../support/test.ts";

const setup = (name: string, more: string) =>
  `from setuptools import setup\nsetup(name="${name}", version="1", ${more})\n`;

// setuptools installs the first package through a .pth file, and the second through a finder.
const PROJECT = {
  ".gitignore": ".venv\n*.egg-info\n__pycache__\n",
  "setup.py": setup("plain", 'package_dir={"": "src"}, packages=["plain"]'),
  "src/plain/__init__.py": "COST = 100\n",
  "other/setup.py": setup("renamed", 'package_dir={"renamed": "code"}, packages=["renamed"]'),
  "other/code/__init__.py": "COST = 20\n",
  "tools/bench.py": "import plain, renamed\nprint(plain.COST + renamed.COST)\n",
};

test("an editable install in a linked environment imports the checkout, with and without the sandbox", async ({
  world,
  skip,
}) => {
  need({ skip }, "python3");
  const project = world.project(PROJECT);
  const installed = await project.sh(
    "python3 -m venv --without-pip --system-site-packages .venv && .venv/bin/python -m pip install -q --no-index --no-build-isolation --use-pep517 -e . -e other",
  );
  expect(installed.code, installed.stderr).toBe(0);
  const bench = ".venv/bin/python tools/bench.py";
  const turn = `echo "COST = 7" > src/plain/__init__.py; echo "COST = 1" > other/code/__init__.py
    ${bench} > "$SHARED/in-turn"; submit; decided
    echo "(" > src/plain/__init__.py; submit; decided > "$SHARED/broken" 2>&1 || true`;
  for (const sandbox of ["bwrap", "none"]) {
    const settings = `budget.turns=1,repeats=1,resume_mode=fresh,sandbox=${sandbox}`;
    const gate = ["--eval", bench, "--goal", "min", "--link", ".venv", "--lanes", "1", "-p", settings];
    const { stderr } = await project.pfc(...runArgs(project, { turn }, ...gate));
    const { baseline, main } = await project.status();
    expect([baseline.score, main.score, world.shared.read("in-turn")], stderr).toEqual([120, 8, "8\n"]);
    expect(world.shared.read("broken")).toContain("SyntaxError");
    world.shared.write({ "in-turn": null, broken: null });
  }
});

test("an inherited CARGO_TARGET_DIR does not give both sides one binary", async ({ world, skip }) => {
  need({ skip }, "cargo");
  const program = (cost: number) => `fn main() { println!("${cost}"); }\n`;
  const project = world.project({
    ".gitignore": "Cargo.lock\n",
    "Cargo.toml": '[package]\nname = "cost"\nversion = "0.1.0"\n',
    "src/main.rs": program(100),
  });
  world.env.CARGO_TARGET_DIR = world.shared.path("target");
  const turn = `echo '${program(7)}' > src/main.rs; submit; decided`;
  const gate = ["--setup", "cargo build -q --offline", "--eval", '"$CARGO_TARGET_DIR"/debug/cost', "--goal", "min"];
  const { stderr } = await project.pfc(
    ...runArgs(project, { turn }, ...gate, "--lanes", "1", "-p", "budget.turns=1,repeats=1"),
  );
  const { baseline, main } = await project.status();
  expect([baseline.score, main.score, world.shared.has("target")], stderr).toEqual([100, 7, false]);
});
