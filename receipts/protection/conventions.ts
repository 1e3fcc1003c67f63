// How projects tell their program from what judges it. A glob with no slash matches at any depth, in any letter case.

export interface Ecosystem {
  /** A project belongs to the ecosystem if it has source files with one of these extensions. */
  sources: string[];
  /** Tests, benchmarks and their runners' settings. These are protected whether they exist yet or not. */
  judge: string[];
  /** A build tool's names, and the rules that it reads. These are protected once a command runs the tool. */
  tools: Record<string, string[]>;
}

const words = (text: string): string[] => text.trim().split(/\s+/);

/** What is the judge in every project. */
export const ANY_PROJECT = words(`
  test tests *-test *-tests test-data test_data testdata testsuite fixtures fuzz fuzzing ossfuzz
  bench benches benchmark benchmarks {test,tests,bench,benchmark,benchmarks}.* {bench,benchmark}[-_]*`);

export const ECOSYSTEMS: Record<string, Ecosystem> = {
  Python: {
    sources: words("py pyi pyx pxd"),
    // Python runs the last three by itself at its start, if it finds them.
    judge:
      words(`test_*.py *_{test,tests,bench,benchmark}.py conftest.py pytest.ini .pytest.ini pytest.toml asv.conf.json
      sitecustomize.py usercustomize.py *.pth`),
    tools: {
      "pytest py.test tox nox": words("pyproject.toml setup.cfg tox.ini noxfile.py"),
      "pip pip3 uv poetry pdm hatch": words("pyproject.toml setup.py setup.cfg requirements*.txt {uv,poetry,pdm}.lock"),
    },
  },
  JavaScript: {
    sources: words("js mjs cjs jsx ts mts cts tsx vue svelte wat"),
    judge: words(`*.{test,spec,bench,benchmark,test-d}.* spec __tests__ __mocks__ __fixtures__ __snapshots__
      {jest,vitest,ava,karma,playwright}.{config,conf,setup,workspace}.* .mocharc.* .taprc .nycrc .c8rc.json`),
    tools: {
      "npm npx yarn pnpm bun": words(`package.json package-lock.json yarn.lock pnpm-lock.yaml .npmrc node_modules
        *.config.{js,cjs,mjs}`),
      "jest mocha ava": ["package.json"],
      "vite vitest": ["vite.config.*"],
      tsc: ["tsconfig*.json"],
      "eslint rollup webpack": ["{eslint,rollup,webpack}.config.*"],
    },
  },
  Go: {
    sources: words("go"),
    judge: words("*_test.go"),
    tools: { go: words("go.mod go.sum go.work") },
  },
  Rust: {
    sources: words("rs"),
    judge: words("*_{test,tests}.rs proptest-regressions *.snap"),
    tools: { cargo: words("Cargo.toml Cargo.lock build.rs .cargo rust-toolchain rust-toolchain.toml") },
  },
  "C and C++": {
    sources: words("c h cc cpp cxx hh hpp hxx inc inl ipp tcc def s asm cu cuh cl y l"),
    judge: words("test_*.{c,cc,cpp,cxx,h} *[-_]{test,tests,unittest,bench,benchmark}.{c,cc,cpp,cxx,h} unittests"),
    tools: {
      "make gmake": words("Makefile Makefile.* GNUmakefile *.mk *.make"),
      "cmake ctest": words("CMakeLists.txt *.cmake CMakePresets.json"),
      "meson ninja": words("meson.build meson.options meson_options.txt"),
      "bazel bazelisk": words("BUILD.bazel MODULE.bazel *.bzl .bazelrc"),
    },
  },
  Java: {
    sources: words("java kt scala"),
    judge: words("**/src/{it,jmh,testFixtures,integrationTest}"),
    tools: {
      "mvn mvnw": words("pom.xml .mvn"),
      "gradle gradlew": words("*.gradle *.gradle.kts gradle.properties gradle/wrapper buildSrc"),
    },
  },
};

/** Languages whose conventions pfc does not know. It must still never take their files for data. */
export const OTHER_SOURCES = words(`rb php pl pm lua r jl zig nim d cs fs swift m mm dart hs ml mli ex exs erl clj lisp
  scm f f90 v sv vhd sol glsl wgsl metal ptx proto mojo`);

/** Programs that run the file that they are given. */
export const INTERPRETER = /^((python|pypy)[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|lua|julia|Rscript|java|run)$/;
export const SHELL = /^((ba|da|k|z)?sh|source|\.)$/;

/** Programs that take the project's sources as arguments, to build or to inspect them. */
export const TAKES_SOURCES =
  /^((.*-)?(cc|gcc|g\+\+|c\+\+|clang|clang\+\+)(-\d+)?|nvcc|gfortran|rustc|javac|ghc|zig|build|vet|tsc|esbuild|terser|cython|cythonize|mypy|pyright|ruff|flake8|pylint|eslint|biome|shellcheck|py_compile)$/;

/** The shell's own words, and the tools that only look at files or move them. None of them runs the project. */
export const PLAIN_TOOLS = new Set(
  words(`[ [[ : . awk basename bc break brotli bzip2 case cat cd chmod cmp continue cp cut date diff dirname done du echo
    esac exit export expr false fi find for grep gzip head kill ln local ls mkdir mktemp mv od paste printf pwd read
    return rm sed seq set shift sleep sort source stat tail tee test touch tr trap true uniq wait wc xz zstd`),
);

/** A script runs both the program and its helpers. One of these words in a path marks a helper. */
export const HELPER =
  /(^|[/_.-])(gen|generate|generator|inputs?|workloads?|check|checker|verify|validate|eval|evaluate|evaluator|score|scorer|grade|grader|judge|measure|harness|reference|scripts)([/_.-]|$)/i;
