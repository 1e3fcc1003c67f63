// Breaks each rule of the gate and each step of recovery in turn, in a copy of the tree, and expects a test to fail.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const MAIN = ["gate", "main takes"];
const FOREIGN = ["gate", "another key"];
const REFS = ["gate", "only its own branches"];
const LEAVES = ["faults", "leaves in mid-push"];
const SAVED = ["killed-git", "keeps its turn"];
const CLEARED = ["rules/metrics", "holds a signed win"];
const SEALED = ["hidden", "hidden for the evaluator"];
const HELD_OUT = ["hidden", "hidden for a holdout"];
const KILLED = ["slow/run", "after kill -9.*none"];

// What is broken, the file, the text in it, its replacement, and the test file and name that must notice.
const MUTANTS = [
  ["first parent", "hooks/main-rules.ts", "firstParent !== main", "false", ...MAIN],
  ["no deletion", "hooks/main-rules.ts", 'refuse("main is never deleted")', "undefined", ...MAIN],
  ["a receipt is needed", "hooks/main-rules.ts", "refuse(verdict.cause)", "undefined", ...MAIN],
  ["against this main", "receipts/step.ts", "main?.tree === old.tree", "main", "rules/owner", "put a tree back"],
  [
    "the verdict improves",
    "receipts/step.ts",
    "const winners = current.filter(",
    "const winners = current; current.filter(",
    ...MAIN,
  ],
  ["a tie is none", "score/gain.ts", "gained > 0 && gained >=", "gained >=", ...MAIN],
  [
    "the signature",
    "receipts/envelope.ts",
    "!envelope.signatures.some",
    "false && envelope.signatures.some",
    ...FOREIGN,
  ],
  ["the receipt's tree", "receipts/step.ts", "receipt.tree === tree", "receipt", ...FOREIGN],
  ["the run", "receipts/ledger.ts", "predicate.run !== ledger.run", "false", ...FOREIGN],
  ["the policy", "receipts/ledger.ts", "predicate.policy !== ledger.digest", "false", ...FOREIGN],
  [
    "the run's evaluator",
    "run/purposes.ts",
    'receipt: "custom"',
    'receipt: "measurement"',
    "gate",
    "other than the evaluator",
  ],
  ["path rules", "receipts/step.ts", "if (violation)", "if (false)", "evaluation", "every kind of change"],
  ["an adoption works once", "receipts/step.ts", "main?.commit === old.commit", "main", "slow/pulls", "pfc adopt"],
  ["the hook's own path", "forge/server/create-run.ts", "hooksPath = hooks", "", "gate", "own Git settings"],
  ["own branches", "hooks/ref-rules.ts", "!branch.startsWith(`${pusher}/`)", "false", ...REFS],
  ["frozen branches", "hooks/ref-rules.ts", "isReady(branch)", "false", ...REFS],
  ["only branches", "hooks/ref-rules.ts", '{ cause: "only branches can be pushed", next: own }', "undefined", ...REFS],
  [
    "the receipts branch",
    "hooks/ref-rules.ts",
    "if (ref === LEDGER_REF) {",
    "if (ref === LEDGER_REF) { return undefined;",
    ...REFS,
  ],
  [
    "the server's refs",
    "hooks/ref-rules.ts",
    '{ cause: "refs/pfc/ belongs to the server", next: own }',
    "undefined",
    ...REFS,
  ],
  ["a push with no name", "hooks/ref-rules.ts", "if (!pusher) {", "if (!pusher) { return undefined;", ...REFS],
  [
    "failing closed",
    "hooks/pre-receive.ts",
    "(error: unknown) => console",
    "(error) => (process.exitCode = 0) || console",
    ...REFS,
  ],
  ["every ref of a push", "hooks/pre-receive.ts", "of updates)", "of updates.slice(0, 600))", ...REFS],
  [
    "receipts that the journal missed",
    "forge/server/engine.ts",
    "await this.signer.catchUp();",
    "",
    "faults",
    "receipts committed, killing the server",
  ],
  [
    "refs that the journal missed",
    "forge/server/engine.ts",
    "await this.pulls.sync();",
    "",
    "faults",
    "main committed, killing the server",
  ],
  [
    "a repeated append",
    "queue/merge/signer.ts",
    "if (tried)",
    "if (false)",
    "faults",
    "receipts committed, killing git",
  ],
  [
    "stale locks",
    "platform/git/locks.ts",
    "await clearGitLocks(gitDir, STALE_LOCK_MS);",
    "",
    "faults",
    "receipts prepared",
  ],
  ["a dead server's sessions", "forge/server/engine.ts", "[...this.run.state.sessions.values()]", "[]", ...KILLED],
  ["a dead server's strays", "forge/server/host.ts", "killStrays(tag);", "", ...KILLED],
  ["agents die with the server", "platform/process.ts", "kill -9 0", "true", "rules/process", "its pipe closes"],
  ["a dead turn's files", "lanes/clone.ts", "? marker : undefined", "? undefined : undefined", ...KILLED],
  ["a dead turn's checkpoint", "run/fold/sessions.ts", ": lane.checkpoint;", ": undefined;", ...KILLED],
  ["a stale lock before a push", "forge/git-http.ts", "if (receiving) await", "if (false) await", ...LEAVES],
  ["a push whose hook died", "forge/git-http.ts", "if (receiving) engine", "if (false) engine", ...LEAVES],
  ["a killed read", "platform/git/git.ts", "const TRIES = 3", "const TRIES = 1", "killed-git", "without its submodule"],
  [
    "a killed Git is no answer",
    "platform/git/git.ts",
    "code === null || code > 129",
    "false",
    "killed-git",
    "accepted deliverable",
  ],
  ["opening a clone again", "lanes/session.ts", "() => !channel.signal.aborted", "() => false", ...SAVED],
  ["saving a turn again", "lanes/session.ts", "pRetry(place.save, CLONE_RETRIES)", "place.save()", ...SAVED],
  [
    "an evaluation that the machine failed",
    "queue/evaluation/results.ts",
    "const TRIES = 4",
    "const TRIES = 1",
    "evaluation",
    "wedges.*none",
  ],
  [
    "a checkout that was written to",
    "evaluator/checkout.ts",
    "edited.length > 0",
    "false",
    "checkout",
    "equals a fresh",
  ],
  ["a lost worker's lease", "queue/jobs/leases.ts", "onExpiry && !this.closing", "false", "service", "frozen worker"],
  [
    "a verdict names main's commit",
    "hooks/main-rules.ts",
    "tree, true,",
    "tree, false,",
    "slow/owner",
    "pfc revert takes out",
  ],
  [
    "stale work lands only merged",
    "queue/merge/screen.ts",
    "!last ||",
    "true ||",
    "rules/owner",
    "from before an adoption",
  ],
  [
    "a reverted change stays out",
    "queue/merge/screen.ts",
    "if (reverted)",
    "if (false)",
    "rules/owner",
    "a reverted change",
  ],
  [
    "a merge that drops a fix",
    "queue/merge/screen.ts",
    "state.moves.length === 0",
    "true",
    "rules/owner",
    "only pretends",
  ],
  ["context: the gate", "receipts/context.ts", "context !== now.score", "false", "rules/context", "cannot be pushed"],
  [
    "context: the holdout's",
    "receipts/context.ts",
    "context !== now.holdout",
    "false",
    "rules/context",
    "two contexts",
  ],
  [
    "context: main's score",
    "receipts/context.ts",
    "main?.context !== context",
    "false",
    "rules/context",
    "two contexts",
  ],
  ["context: the checks", "receipts/context.ts", "if (mixed)", "if (false)", "rules/context", "two contexts"],
  ["context: the hook looks", "receipts/context-file.ts", '"changed"', "told.digest", "sound-receipts", "gate looks"],
  [
    "context: the train looks",
    "queue/merge/merger.ts",
    "await this.signer.contexts.lookAgain();",
    "",
    "sound-receipts",
    "gate looks",
  ],
  [
    "context: in mid-evaluation",
    "queue/evaluation/context.ts",
    "moved.length > 0",
    "false",
    "rules/context",
    "data shrinks",
  ],
  [
    "context: added samples",
    "queue/evaluation/context.ts",
    "earlier.context !== digest",
    "false",
    "rules/context",
    "never added up",
  ],
  ["context: no output", "queue/evaluation/context.ts", "!isInput(...output)", "output", "rules/context", "own output"],
  [
    "context: verdicts",
    "run/fold/context.ts",
    "state.verdicts = verdictsIn(state, context.digest);",
    "",
    "rules/context",
    "in nights",
  ],
  ["context: builds", "evaluator/watched.ts", "setups.forget()", "void setups", "every-place", "no sandbox"],
  [
    "a file beside the checkout",
    "evaluator/checkout.ts",
    "!OWN_FOLDERS.includes(name)",
    "false",
    "every-place",
    "no sandbox",
  ],
  ["data trimmed on a host", "evaluator/places/ssh.ts", "altered.length > 0", "false", "every-place", "over ssh"],
  [
    "data edited on a host",
    "evaluator/places/host-files.ts",
    "altered.includes(name)",
    "false",
    "every-place",
    "over ssh",
  ],
  [
    "a build that missed a change",
    "evaluator/setup-cache.ts",
    "!entry?.incremental ||",
    "!entry || true ||",
    "builds",
    "setup_incremental",
  ],
  [
    "a measurement's notes",
    "queue/merge/signer.ts",
    "pending?.receipt === receipt.id",
    "false",
    "sound-receipts",
    "a crash between",
  ],
  ["a missing link", "evaluator/linked-data.ts", "missing.length > 0", "false", "sound-receipts", "linked data"],
  ["a setup for each tree", "evaluator/runner.ts", "() => true", "() => false", "sound-receipts", "for every tree"],
  [
    "passes that a check owes",
    "evaluator/runner.ts",
    "passesOwed(failures)",
    "1",
    "sound-receipts",
    "retries let a check",
  ],
  ["only what reads back is signed", "receipts/sign.ts", "schema.parse(predicate);", "", "rules/failures", "read back"],
  [
    "a car's rival is the one ahead",
    "run/methods/exact.ts",
    "mean(known.samples), rival)",
    "mean(known.samples), 1e9)",
    "rules/train",
    "ride in",
  ],
  [
    "a winner's second run",
    "run/methods/exact.ts",
    "if (isUnconfirmed(policy, known.samples, rival))",
    "if (false)",
    "rules/train",
    "eight wins",
  ],
  [
    "the evidence that a win needs",
    "score/deciding/verdict.ts",
    "wealth: 100,",
    "wealth: 9,",
    "rules/noise",
    "one error budget",
  ],
  [
    "an undecided tree's samples",
    "queue/evaluation/results.ts",
    "earlier?.executions ?? []",
    "[]",
    "slow/noise",
    "goes on from its samples",
  ],
  ["a fresh seed for each pair", "evaluator/evaluator.ts", "run.seed ?? newSeed()", "1", "slow/noise", "fresh seed"],
  ["guard: at the gate", "receipts/step.ts", "if (breach) return breach;", "", ...CLEARED],
  [
    "guard: a missing metric",
    "score/guards/guards.ts",
    "limit: null, holds: false",
    "limit: null, holds: true",
    ...CLEARED,
  ],
  [
    "guard: in the train",
    "queue/train/checks.ts",
    "return breach ?",
    "return false ?",
    "rules/checks",
    "a noisy metric",
  ],
  ["guard: under noise", "score/guards/guards.ts", "< reach", "< 0", "merges", "a noisy guard"],
  ["guard: clearance", "receipts/step.ts", "uncleared ?", "false ?", ...CLEARED],
  ["hidden: the paths", "platform/sandbox-rules.ts", "real(mounts.masked)", "[]", ...HELD_OUT],
  ["hidden: a lane's command", "evaluator/runner.ts", '"setup" && !command', '"setup"', ...SEALED],
  ["hidden: the network", "machine/environment.ts", "offline: true", "offline: false", ...HELD_OUT],
  [
    "hidden: writable paths",
    "machine/environment.ts",
    "shared: [],\n    hidden: [...hidden, ...shared]",
    "shared, hidden",
    ...HELD_OUT,
  ],
  ["hidden: the checkout", "evaluator/runner.ts", "if (hidden) await checkout.discard();", "", ...SEALED],
  ["hidden: the exit code", "evaluator/command.ts", "Math.min(1, code)", "code", ...SEALED],
  [
    "hidden: a failure's output",
    "queue/evaluation/results.ts",
    "return { ...failure, detail };",
    "return failure;",
    ...SEALED,
  ],
  ["hidden: a receipt's metrics", "queue/evaluation/results.ts", "!sealed ||", "true ||", ...SEALED],
  ["hidden: events", "run/audience.ts", "OPEN_EVENTS.has(event.type)", "true", ...HELD_OUT],
  ["hidden: the owner's notes", "run/audience.ts", "for_owner: undefined", "", ...SEALED],
  ["hidden: the status", "run/audience.ts", "holdout: null,", "", ...HELD_OUT],
  ["hidden: logs and the report", "forge/auth.ts", 'access === "read" &&', "false &&", ...HELD_OUT],
  ["hidden: other agents", "run/audience.ts", "caller.session !== undefined", "false", ...HELD_OUT],
  ["hidden: no token", "run/audience.ts", "caller === ANYONE", "false", ...HELD_OUT],
  [
    "hidden: prompts and the bridge",
    "queue/train/holdout.ts",
    "(1 + 1e-9) ? passed() : REFUSED",
    '(1 + 1e-9) ? passed() : { ...REFUSED, evidence: "it does not pass at " + step.before }',
    "rules/checks",
    "whose exact holdout",
  ],
  ["hidden: progress lines", "cli/show/progress.ts", 'event.type === "holdout_measured"', "false", ...HELD_OUT],
  ["a check that is missing", "receipts/checks.ts", "if (missing)", "if (false)", "rules/checks", "falls short"],
  ["a tie needs less", "score/guards/tiebreak.ts", "value < rival", "value !== rival", "team", "with tiebreak"],
  ["an incremental win", "run/methods/exact.ts", "known.incremental &&", "false &&", "builds", "setup_incremental"],
  ["holdout: refuses by default", "receipts/checks.ts", "!policy.strict && ", "", "rules/checks", "exact holdout"],
  [
    "holdout: a gain that is not real",
    "score/deciding/holdout.ts",
    "REAL_PART = 0.1",
    "REAL_PART = 0",
    "rules/checks",
    "exact holdout",
  ],
  [
    "holdout: a loss",
    "score/deciding/holdout.ts",
    "at + doubt < needed",
    "needed > 0 && at + doubt < needed",
    "rules/checks",
    "exact holdout",
  ],
  ["holdout: doubt is no pass", "queue/train/holdout.ts", "? IN_DOUBT", "? passed()", "rules/checks", "stays in doubt"],
  [
    "guard: unproven",
    "score/guards/guard-tests.ts",
    "beyond(strict ?",
    "beyond(false ?",
    "rules/checks",
    "leaves unproven",
  ],
  ["a gain of a few steps", "run/methods/exact.ts", "? SURE_RUNS : 2", "? 2 : 2", "rules/noise", "few digits"],
  ["a coarse score", "score/deciding/precision.ts", "< FINE_STEPS *", "< 0 *", "rules/noise", "sped up"],
  ["noise once seen", "run/fold/noise.ts", "|| agree(scores))", "|| true)", "rules/noise", "sped up"],
  ["a replaced change", "run/fold/pulls.ts", 'lacked === "returns"', "false", "rules/train", "five wins"],
  [
    "same: required",
    "receipts/checks.ts",
    "same: comparesBehaviour(policy)",
    "same: false",
    "rules/same",
    "before a seed was kept",
  ],
  [
    "same: kept seeds",
    "run/fold/behaviour.ts",
    "differs && !hasInput(behaviour.kept, differs)",
    "false",
    "rules/same",
    "meets its seed first",
  ],
  ["same: the run's end", "flows/behaviour.ts", "ending && !final", "false", "rules/same", "late difference"],
  [
    "same: a revert keeps the baseline",
    "run/judging/same.ts",
    "!owner?.keeps_oracle",
    "true",
    "rules/same",
    "a revert keeps",
  ],
  [
    "same: the exit status",
    "evaluator/same/compare.ts",
    "own.code !== first.code",
    "false",
    "rules/same",
    "exit status",
  ],
  ["trials: one that lands", "flows/prepare/drafts.ts", "...trials.map(trialProblem),", "", "rules/trials", "unsound"],
  ["tickets that Redis lost", "queue/jobs/loop.ts", "again || !same", "!same", "service", "Redis loses"],
];

const copy = mkdtempSync(join(tmpdir(), "pfc-mutate-"));
cpSync(".", copy, { recursive: true, filter: (path) => !/(^|\/)(node_modules|\.git)$/.test(path) });
// One test builds the last release from the history.
for (const name of ["node_modules", ".git"]) symlinkSync(resolve(name), join(copy, name));
// Vitest cannot stop a test that loops without ever waiting, so `timeout` kills it with its workers.
const run = (...argv) =>
  spawnSync("timeout", ["--signal=KILL", "100", process.execPath, ...argv], {
    cwd: copy,
    encoding: "utf8",
    env: { ...process.env, NO_COLOR: "1" },
  });

/** Builds the copy as it stands, and runs one test in it. */
function outcome(tests, title) {
  if (run("scripts/build.mjs").status !== 0) return "does not build";
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--testTimeout=45000"];
  const { stdout, stderr, signal } = run(...vitest, `${tests}.test.ts`, "-t", title);
  if (signal === "SIGKILL") return "hangs";
  if (/Tests +\d+ failed/.test(stdout)) return stderr.includes("Test timed out") ? "hangs" : "fails";
  return /Tests +\d+ passed/.test(stdout) ? "passes" : "did not run";
}

const sound = new Set();
const only = new RegExp(process.argv[2] ?? "");
for (const [name, file, text, replacement, tests, title] of MUTANTS.filter(([name]) => only.test(name))) {
  const source = readFileSync(file, "utf8");
  if (!source.includes(text)) throw new Error(`${file} no longer has: ${text}`);
  // A test that is red anyway would seem to catch everything.
  if (!sound.has(title) && outcome(tests, title) !== "passes") throw new Error(`"${title}" fails with nothing broken`);
  sound.add(title);
  writeFileSync(
    join(copy, file),
    source.replace(text, () => replacement),
  );
  const result = outcome(tests, title);
  const caught = result === "fails" || result === "hangs";
  console.log(`${caught ? "caught  " : "SURVIVED"} ${name}: its test ${result}`);
  if (!caught) process.exitCode = 1;
  writeFileSync(join(copy, file), source);
}
rmSync(copy, { recursive: true });
