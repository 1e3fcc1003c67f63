// Breaks each rule of the gate and each step of recovery in turn, in a copy of the tree, and expects a test to fail.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const MAIN = ["gate", "in process main takes"];
const FOREIGN = ["gate", "another key"];
const REFS = ["gate", "only its own branches"];
const KILLED = ["run", "in process after kill -9.*none"];

// What is broken, the file, the text in it, its replacement, and the test file and name that must notice.
const MUTANTS = [
  ["first parent", "hooks/main-rules.ts", "firstParent !== main", "false", ...MAIN],
  ["no deletion", "hooks/main-rules.ts", 'refuse("main is never deleted")', "undefined", ...MAIN],
  ["a receipt is needed", "hooks/main-rules.ts", "refuse(verdict.cause)", "undefined", ...MAIN],
  ["against this main", "receipts/step.ts", "main?.tree === old.tree", "main", ...MAIN],
  [
    "the verdict improves",
    "receipts/step.ts",
    "return receipt ? { receipt }",
    "return current[0] ? { receipt: current[0] }",
    ...MAIN,
  ],
  ["a tie is none", "receipts/gain.ts", "gained > 0 && gained >=", "gained >=", ...MAIN],
  [
    "the signature",
    "receipts/envelope.ts",
    "!envelope.signatures.some",
    "false && envelope.signatures.some",
    ...FOREIGN,
  ],
  ["the run", "receipts/ledger.ts", "predicate.run !== ledger.run", "false", ...FOREIGN],
  ["the policy", "receipts/ledger.ts", "predicate.policy !== policyDigest(ledger.policy)", "false", ...FOREIGN],
  [
    "the run's evaluator",
    "queue/evaluation/desk.ts",
    'custom: "custom"',
    'custom: "measurement"',
    "gate",
    "other than the evaluator",
  ],
  ["path rules", "receipts/step.ts", "if (violation)", "if (false)", "evaluation", "every kind of change"],
  ["an adoption works once", "receipts/step.ts", "main?.commit === old.commit", "main", "integrator", "pfc adopt"],
  ["the hook's own path", "run/create.ts", "hooksPath = hooks", "", "gate", "own Git settings"],
  ["own branches", "hooks/ref-rules.ts", "!branch.startsWith(`${pusher}/`)", "false", ...REFS],
  ["frozen branches", "hooks/ref-rules.ts", "isReady(branch)", "false", ...REFS],
  ["only branches", "hooks/ref-rules.ts", '{ cause: "only branches can be pushed", next: own }', "undefined", ...REFS],
  ["every ref of a push", "hooks/pre-receive.ts", "of updates)", "of updates.slice(0, 600))", ...REFS],
  [
    "receipts that the journal missed",
    "queue/engine.ts",
    "await this.notary.catchUp();",
    "",
    "faults",
    "receipts committed, killing the server",
  ],
  [
    "refs that the journal missed",
    "queue/engine.ts",
    "await this.pulls.sync();",
    "",
    "faults",
    "main committed, killing the server",
  ],
  ["a repeated append", "queue/notary.ts", "if (tried)", "if (false)", "faults", "receipts committed, killing git"],
  [
    "stale locks",
    "platform/git-locks.ts",
    "await clearGitLocks(gitDir, STALE_LOCK_MS);",
    "",
    "faults",
    "receipts prepared",
  ],
  ["a dead server's sessions", "queue/engine.ts", "[...this.run.state.sessions.values()]", "[]", ...KILLED],
  ["a dead server's strays", "cli/host.ts", "killStrays(mark);", "", ...KILLED],
  ["agents die with the server", "platform/process.ts", "kill -9 0", "true", ...KILLED],
  ["a dead turn's files", "lanes/clone.ts", "? marker : undefined", "? undefined : undefined", ...KILLED],
  ["a lost worker's lease", "queue/leases.ts", "onExpiry && !this.closing", "false", "service", "frozen worker"],
  ["tickets that Redis lost", "queue/loop.ts", "again || !same", "!same", "service", "Redis loses"],
];

const copy = mkdtempSync(join(tmpdir(), "pfc-mutate-"));
cpSync(".", copy, { recursive: true, filter: (path) => !/(^|\/)(node_modules|\.git)$/.test(path) });
symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
const run = (...argv) =>
  spawnSync(process.execPath, argv, { cwd: copy, encoding: "utf8", env: { ...process.env, NO_COLOR: "1" } });

const only = process.argv[2] ?? "";
for (const [name, file, text, replacement, tests, title] of MUTANTS.filter(([name]) => name.includes(only))) {
  const source = readFileSync(file, "utf8");
  if (!source.includes(text)) throw new Error(`${file} no longer has: ${text}`);
  writeFileSync(
    join(copy, file),
    source.replace(text, () => replacement),
  );
  if (run("scripts/build.mjs").status !== 0) throw new Error(`${name} does not build`);
  const { stdout } = run(
    "node_modules/vitest/vitest.mjs",
    "run",
    `test/${tests}.test.ts`,
    "-t",
    title,
    "--testTimeout=45000",
  );
  const caught = /Tests +\d+ failed/.test(stdout);
  console.log(`${caught ? "caught  " : "SURVIVED"} ${name}`);
  if (!caught) process.exitCode = 1;
  writeFileSync(join(copy, file), source);
}
rmSync(copy, { recursive: true });
