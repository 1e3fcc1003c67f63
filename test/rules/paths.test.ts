import { expect, test } from "vitest";
import { pathJudge } from "../../receipts/path-rules.ts";

const NONE = { paths: [], protect: [], link: [], dir: "" };

test.for<[object, object, string?]>([
  [{}, { path: "bench.sh" }],
  [{}, { path: "TASK.md" }, "protected"],
  [{}, { path: "docs/TASK.md" }],
  [{ dir: "sub" }, { path: "sub/pfc.yaml" }, "protected"],
  [{ protect: ["tests"] }, { path: "tests/.hidden/x.py" }, "protected"],
  [{ protect: ["./tests/"] }, { path: "Tests/x.py" }, "protected"],
  [{ protect: ["tests/**"] }, { path: "tests/line\nbreak" }, "protected"],
  [{ protect: ["tests/**"] }, { path: "tests2/x" }],
  [{ protect: ["*.test.js"] }, { path: "src/a.test.js" }, "protected"],
  [{ protect: ["app/[id]"] }, { path: "app/[id]/page.js" }, "protected"],
  [{ protect: ["données"] }, { path: "donne\u0301es/x" }, "protected"],
  [{ protect: ["tests"] }, { path: ".gitattributes" }, "protected"],
  [{ link: ["data"] }, { path: "data/x.csv" }, "protected"],
  [{ paths: ["src"] }, { path: "src/a/b.c" }],
  [{ paths: ["solver.py"] }, { path: "tests/solver.py" }, "outside the allowed"],
  [{ paths: ["src"], protect: ["src/check.c"] }, { path: "src/check.c" }, "protected"],
  [{ paths: ["*.c"], dir: "my (old) dir" }, { path: "my (old) dir/a.c" }],
  [{}, { path: ".pfc/bench.sh" }],
  [{ strict: true, paths: [".pfc"] }, { path: ".pfc/bench.sh" }, "protected"],
  [{ strict: true }, { path: "src/.gitattributes" }, "protected"],
  [{ default_protect: ["tests"], dir: "sub" }, { path: "other/tests/new.py" }, "protected"],
  [{ default_protect: ["*.test.*"], paths: ["src"] }, { path: "src/a.test.js" }, "protected"],
  [{ default_protect: ["*.test.*"], paths: ["src/**/*.test.js"] }, { path: "src/a.test.js" }],
  [{ default_protect: ["/train.py"], paths: ["*.py"] }, { path: "train.py" }, "protected"],
  [{ default_protect: ["/sub/train.py"], paths: ["./train.py"], dir: "sub" }, { path: "sub/train.py" }],
  [{ default_protect: ["tests"], paths: [".", "tests/util.py"] }, { path: "tests/util.py" }],
  [{ default_protect: ["tests"], paths: [".", "tests/util.py"] }, { path: "tests/other.py" }, "protected"],
  [{ default_protect: ["bench", "/bench/run.py"], paths: ["bench/"] }, { path: "bench/kernel.py" }],
  [{ default_protect: ["bench", "/bench/run.py"], paths: ["bench/"] }, { path: "bench/run.py" }, "protected"],
  [{ default_protect: ["/a"], protect: ["a"], paths: ["a"] }, { path: "a" }, "protected"],
  [{}, { path: "a/link", target: "../b/file" }],
  [{}, { path: "link", target: "../file" }, "symlinks"],
  [{}, { path: "link", target: "/etc/hostname" }, "symlinks"],
  [{}, { path: "link", target: "here/../.." }, "symlinks"],
  [{}, { path: "vendor", submodule: true }, "submodules"],
])("under %j, the change %j breaks: %s", ([rules, change, broken]) => {
  expect(pathJudge({ ...NONE, ...rules })([change as any])).toEqual(broken && expect.stringContaining(broken));
});
