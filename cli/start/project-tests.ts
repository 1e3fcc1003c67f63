import { posix } from "node:path";
import * as z from "zod";
import { wholeJson } from "../../score/reading/json-result.ts";
import { shellQuote } from "../../text/words.ts";
import { type Found, GO_CACHE, type Project, pythonOf, VITEST_FLAGS } from "./project.ts";

// The tests that a project has already, as a `check`. It builds what it needs, and so leaves `setup` to the benchmark.

const Package = z.object({ scripts: z.object({ test: z.string() }) });
const PYTHON_TESTS = /(^|\/)(test_[^/]*|[^/]*_test|tests)\.py$/;
const PYTEST_SETTINGS = /^(pyproject\.toml|setup\.cfg|tox\.ini|[^/]*requirements[^/]*\.txt)$/;

function python(project: Project): Found | undefined {
  const { paths, has, find } = project;
  const tests = paths.filter((path) => PYTHON_TESTS.test(path));
  if (tests.length === 0) return undefined;
  const { python, ...link } = pythonOf(project);
  const found = (tool: string, words: string): Found => ({ tool, settings: { check: `${python} ${words}`, ...link } });
  const usesPytest =
    paths.some((path) => /(^|\/)(conftest\.py|pytest\.ini)$/.test(path)) ||
    find(PYTEST_SETTINGS, /\bpytest\b/).length > 0 ||
    find(PYTHON_TESTS, /^(import pytest|from pytest|(async )?def test)/m).length > 0;
  if (usesPytest) return found("pytest", "-m pytest -q");
  if (has("manage.py")) return found("Django's tests", "manage.py test");
  // unittest looks only in packages, and before Python 3.12 passes when it finds nothing.
  const [folder = "."] = tests.map(posix.dirname).sort((one, other) => one.length - other.length);
  const start = folder === "." ? "" : ` -s ${shellQuote(folder)}${has(`${folder}/__init__.py`) ? " -t ." : ""}`;
  const pattern = tests.some((path) => posix.basename(path).startsWith("test")) ? "" : " -p '*_test.py'";
  return found("unittest", `-m unittest discover${start}${pattern}`);
}

function javaScript({ has, read }: Project): Found | undefined {
  const script = Package.safeParse(wholeJson(read("package.json"))).data?.scripts.test;
  if (!script || script.includes("no test specified")) return undefined;
  const runner = has(".pnp.cjs") ? "yarn test" : has("bun.lock") || has("bun.lockb") ? "bun run test" : "npm test";
  const linked = has("node_modules");
  const flags = linked && /(^|&& *)vitest\b[^&|;]*$/.test(script) ? ` -- ${VITEST_FLAGS}` : "";
  // Without CI, some runners wait for changes and never end.
  return { tool: runner, settings: { check: `CI=true ${runner}${flags}`, ...(linked && { link: ["node_modules"] }) } };
}

function go({ has, paths }: Project): Found | undefined {
  const tested = has("go.mod") && paths.some((path) => path.endsWith("_test.go"));
  return tested ? { tool: "go test", settings: { check: `${GO_CACHE} go test ./...` } } : undefined;
}

function rust({ read, find }: Project): Found | undefined {
  const manifest = read("Cargo.toml");
  if (!manifest || find(/\.rs$/, /#\[(\w+::)?test\b|^\s*\/\/[/!] ```/m).length === 0) return undefined;
  const members = /^\[workspace\]/m.test(manifest) ? " --workspace" : "";
  return { tool: "cargo test", settings: { check: `cargo test --offline${members}` } };
}

function java({ has, paths }: Project): Found | undefined {
  if (!paths.some((path) => /(^|\/)src\/test\//.test(path))) return undefined;
  if (has("pom.xml")) return { tool: "Maven", settings: { check: `${has("mvnw") ? "./mvnw" : "mvn"} -o -q test` } };
  if (!paths.some((path) => /^(build|settings)\.gradle(\.kts)?$/.test(path))) return undefined;
  return {
    tool: "Gradle",
    settings: { check: `${has("gradlew") ? "./gradlew" : "gradle"} --offline --no-daemon test` },
  };
}

/** A Makefile that Git ignores was generated, and no checkout has it. */
function make({ paths, read }: Project): Found | undefined {
  const rules = read(["GNUmakefile", "makefile", "Makefile"].find((name) => paths.includes(name)) ?? "");
  const target = ["test", "check", "tests"].find((name) =>
    new RegExp(`^([\\w-]+ +)*${name}( +[\\w-]+)* *:(?!=)`, "m").test(rules),
  );
  return target ? { tool: `make ${target}`, settings: { check: `make ${target}` } } : undefined;
}

/** CMake gets no build type, since a release build turns `assert` off. */
function c(project: Project): Found | undefined {
  const { paths, find } = project;
  const found = (tool: string, check: string): Found => ({ tool, settings: { check } });
  if (paths.includes("CMakeLists.txt") && find(/CMakeLists\.txt$/, /enable_testing|include *\( *CTest/i).length > 0) {
    const build = "cmake -S . -B build-tests && cmake --build build-tests -j 4";
    return found("CTest", `${build} && ctest --test-dir build-tests --output-on-failure --no-tests=error`);
  }
  if (paths.includes("meson.build") && find(/meson\.build$/, /\btest *\(/).length > 0)
    return found("Meson", "meson setup build-tests && meson test -C build-tests --print-errorlogs");
  if (find(/Makefile\.am$/, /^TESTS\b/m).length > 0)
    return found("Automake", `${paths.includes("configure") ? "" : "autoreconf -i && "}./configure && make check`);
  return make(project);
}

const ECOSYSTEMS: [sources: RegExp, tests: (project: Project) => Found | undefined][] = [
  [/\.py$/, python],
  [/\.[cm]?[jt]sx?$/, javaScript],
  [/\.go$/, go],
  [/\.rs$/, rust],
  [/\.(java|kt|scala)$/, java],
  [/\.(c|cc|cpp|cxx|h|hpp)$/, c],
];

/** The language with the most files goes first, so that a few scripts in another one do not decide. */
export function projectTests(project: Project): Found | undefined {
  const ranked = ECOSYSTEMS.map(([sources, tests]) => ({
    tests,
    files: project.paths.filter((path) => sources.test(path)).length,
  }))
    .filter(({ files }) => files > 0)
    .sort((one, other) => other.files - one.files);
  for (const { tests } of [...ranked, { tests: make }]) {
    const found = tests(project);
    if (found) return found;
  }
  return undefined;
}
