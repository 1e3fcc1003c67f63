import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { leadsOutside } from "../../platform/files.ts";
import { READERS } from "../../score/suites/suite.ts";
import type { Settings } from "../../settings/settings.ts";
import { shellQuote } from "../../text/words.ts";
import { workspaceFiles } from "../../workspace/import.ts";
import { inspectWorkspace } from "../../workspace/inspect.ts";

// The benchmark suite that a project has already, and the settings that run it.

const MOST_FILES_READ = 500;

export interface ProjectSuite {
  tool: string;
  settings: Partial<Settings>;
}

interface Project {
  has(path: string): boolean;
  /** The files whose path and text match. */
  find(path: RegExp, text: RegExp): string[];
}

function goSuite({ has, find }: Project): ProjectSuite | undefined {
  if (!has("go.mod") || find(/_test\.go$/, /^func Benchmark/m).length === 0) return undefined;
  // Only what setup writes inside the checkout is kept.
  const go = `GOCACHE="$PWD/.gocache" go test`;
  const commands = {
    setup: `${go} -run '^$' ./...`,
    check: `${go} ./...`,
    eval: `${go} -run '^$' -bench . -benchtime 200ms ./...`,
  };
  return { tool: READERS.go.title, settings: { ...commands, setup_incremental: true, protect: ["*_test.go"] } };
}

function criterionSuite({ find }: Project): ProjectSuite | undefined {
  const benches = find(/\.rs$/, /criterion_main!/);
  if (benches.length === 0) return undefined;
  // Cargo's own harness would refuse criterion's flags, so only these targets run.
  const targets = benches
    .map((path) => `--bench ${shellQuote(basename(path.replace(/(\/main)?\.rs$/, "")))}`)
    .join(" ");
  const run = `cargo bench --offline ${targets}`;
  const commands = { setup: `${run} --no-run`, eval: `${run} -- --noplot --warm-up-time 1 --measurement-time 1` };
  return { tool: READERS.criterion.title, settings: { ...commands, setup_incremental: true, protect: benches } };
}

function pytestSuite({ has, find }: Project): ProjectSuite | undefined {
  const benches = find(/\.py$/, /^\s*def test\w*\([^)]*\bbenchmark\b/m);
  if (benches.length === 0) return undefined;
  const venv = [".venv", "venv"].find((folder) => has(`${folder}/bin/python`));
  const command = `${venv ? `${venv}/bin/python` : "python3"} -m pytest -q --benchmark-only --benchmark-max-time=0.2 --benchmark-json=benchmarks.json ${benches.map(shellQuote).join(" ")}`;
  return {
    tool: READERS["pytest-benchmark"].title,
    settings: { eval: command, result_file: "benchmarks.json", protect: benches, ...(venv && { link: [venv] }) },
  };
}

function vitestSuite({ find }: Project): ProjectSuite | undefined {
  const benches = find(/\.bench(mark)?\.[cm]?[jt]sx?$/, /\bbench\b/);
  if (benches.length === 0 || find(/^package\.json$/, /"vitest"/).length === 0) return undefined;
  // Vite's usual loader of its configuration writes into node_modules, which is linked read-only.
  const command = "node_modules/.bin/vitest bench --run --configLoader runner --no-cache --outputJson benchmarks.json";
  return {
    tool: READERS.vitest.title,
    settings: { eval: command, result_file: "benchmarks.json", protect: benches, link: ["node_modules"] },
  };
}

export async function projectSuite(dir: string): Promise<ProjectSuite | undefined> {
  const workspace = await inspectWorkspace(dir);
  const paths = (await workspaceFiles(workspace, ["node_modules", ".venv", "venv", "target"]))
    .map((path) => posix.relative(workspace.subdir, path))
    .filter((path) => !leadsOutside(path) && statSync(join(dir, path), { throwIfNoEntry: false })?.isFile())
    .sort((one, other) => Number(/bench/i.test(other)) - Number(/bench/i.test(one)));
  const project: Project = {
    has: (path) => existsSync(join(dir, path)),
    find: (path, text) =>
      paths
        .filter((one) => path.test(one))
        .slice(0, MOST_FILES_READ)
        .filter((one) => text.test(readFileSync(join(dir, one), "utf8"))),
  };
  return goSuite(project) ?? criterionSuite(project) ?? pytestSuite(project) ?? vitestSuite(project);
}
