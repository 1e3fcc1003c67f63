import { Command, Option } from "commander";

// Each command's code is loaded only when it runs, since agents start pfc thousands of times.
const load = {
  run: () => import("./commands/start/run.ts"),
  demo: () => import("./commands/start/demo.ts"),
  prepare: () => import("./commands/start/prepare.ts"),
  init: () => import("./commands/start/init.ts"),
  doctor: () => import("./commands/start/doctor.ts"),
  report: () => import("./commands/look/report.ts"),
  history: () => import("./commands/look/history.ts"),
  outputs: () => import("./commands/look/outputs.ts"),
  open: () => import("./commands/look/open.ts"),
  clean: () => import("./commands/act/clean.ts"),
  backup: () => import("./commands/act/backup.ts"),
  compare: () => import("./commands/look/compare.ts"),
  publish: () => import("./commands/act/publish.ts"),
  look: () => import("./commands/look/look.ts"),
  control: () => import("./commands/act/control.ts"),
  adopt: () => import("./commands/act/adopt.ts"),
  confirm: () => import("./commands/look/confirm.ts"),
  apply: () => import("./commands/act/apply.ts"),
  token: () => import("./commands/act/token.ts"),
  worker: () => import("./commands/start/worker.ts"),
  evaluate: () => import("./commands/clone/evaluate.ts"),
  pr: () => import("./commands/clone/pr.ts"),
  share: () => import("./commands/clone/share.ts"),
  verify: () => import("./commands/look/verify.ts"),
};

function repeat(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function command(parent: Command, usage: string, description: string, example: string): Command {
  return parent.command(usage).description(description).addHelpText("after", `\nExample:\n  ${example}`);
}

function withJson(parent: Command, usage: string, description: string, example: string): Command {
  return command(parent, usage, description, example).option("--json", "print JSON");
}

function onRun(parent: Command, usage: string, description: string, example: string): Command {
  return withJson(parent, usage, description, example).option(
    "--run <id>",
    "the run to use, if not this directory's latest",
  );
}

function withGate(starter: Command): Command {
  return starter
    .option("--time <command>", "command to make faster; pfc times it, and holds it to the same output")
    .option("--eval <command>", "shell command that prints the project's score; it must exit 0")
    .option("--goal <min|max>", "whether a lower or a higher score is better")
    .option("--metric <regex>", "pattern whose first group is the score (default: the number on the last line)")
    .option("--primary <name>", "the named metric that is the score; pfc.wall_ms times the command")
    .option("--guard <rule>", "limit that every merge must keep, such as 'rss_mb <= baseline+10%'; repeatable", repeat)
    .option("--hidden <path>", "data that lanes must not read; Git must ignore it; repeatable", repeat)
    .option("--holdout <command>", "a second evaluator, whose score only you see")
    .option("--check <command>", "command that must pass for a change to land, such as your tests")
    .option(
      "--same <command>",
      "command whose output must be the same on a change as on the baseline, for any PFC_SEED",
    )
    .option("--setup <command>", "command that builds a checkout before it is measured")
    .option("--paths <glob>", "the only files that lanes may change; repeatable", repeat)
    .option("--protect <glob>", "files that lanes may not change; repeatable", repeat)
    .option("--link <path>", "data that Git ignores and every checkout needs; repeatable", repeat)
    .option("--label <name>", "the run's name in lists, comparisons and notifications")
    .option("-c, --config <file>", "settings file, in place of pfc.yaml")
    .option("-p, --param <key=value,…>", "set any setting, as in budget.cost=50; repeatable", repeat);
}

function withAddress(starter: Command): Command {
  return starter
    .option("--host <address>", "address to listen on (default: 127.0.0.1)")
    .option("--port <number>", "port to listen on (default: a free one)")
    .option("--redis <url>", "queue jobs in this Redis, so that remote workers can take them");
}

function withRounds(starter: Command): Command {
  return starter
    .option("--rounds <number>", "rounds flow: how many rounds (default: 4)")
    .option("--minutes <number>", "rounds flow: start no round after this long")
    .option("--no-early-stop", "rounds flow: play every round, even when all lanes are done");
}

/** Every flag that sets a setting. */
function withSettings(starter: Command): Command {
  return withRounds(withAddress(withGate(withAgents(starter))));
}

function withHosting(starter: Command): Command {
  return starter
    .option("--from <url>", "work on a clone of this repository, in place of the current directory")
    .option("--after <id>", "start from that run's result, with its history, rules and settings")

    .option("--detach", "run in the background")
    .option("--resume [id]", "continue a run: this directory's latest, or the one named");
}

function withAgents(starter: Command): Command {
  return starter
    .option(
      "-a, --agent <spec>",
      "an agent, such as claude/claude-opus-5. In full: [ROLE=]CLI[@PROVIDER]/MODEL[:EFFORT], where CLI is claude, codex, opencode, gemini, copilot, qwen, kimi, acp or cmd; repeatable",
      repeat,
    )
    .option("-f, --flow <name>", "how the lanes work together: git-pr (the default), chase, mission or rounds")
    .option("--lanes <number>", "how many agents work at once (default: 1 in git-pr, otherwise 3)");
}

function starting(program: Command): void {
  program.commandsGroup("Start:");
  withHosting(
    withSettings(
      withJson(
        program,
        "run [task]",
        "have agents work on this directory's project",
        'pfc run "make the solver faster" --eval ./bench.sh --goal min -a claude/claude-opus-5:max -p budget.duration=12h',
      ),
    ),
  )
    .alias("exec")
    .option("--task-file <file>", "read the task from here (default: TASK.md)")
    .addOption(new Option("--in-place").hideHelp())
    .addOption(new Option("-e, --env <anything>").hideHelp())
    .action(async (task, options) => (await load.run()).run(task, options));
  withHosting(
    withAddress(
      withGate(
        withJson(
          program,
          "serve",
          "host a repository that merges only measured wins, with no agents",
          "pfc serve --eval ./bench.sh --goal min --port 7450",
        ),
      ),
    ),
  )
    .option("-a, --agent <spec>", "reviewer=CLI/MODEL, to have each win read before it lands", repeat)
    .action(async (options) => (await load.run()).serve(options));
  withJson(program, "demo", "play a whole run on a bundled example, with no model or account", "pfc demo")
    .option("--port <number>", "port to listen on")
    .option("--redis <url>", "queue jobs in this Redis")
    .action(async (options) => (await load.demo()).demo(options));
  command(
    program,
    "worker",
    "run another machine's turns and evaluations on this one",
    "PFC_TOKEN=… pfc worker --server http://pfc.example:7450 --redis redis://pfc.example --jobs evaluate",
  )
    .option("--server <url>", "the server (or PFC_URL)")
    .option("--redis <url>", "the server's Redis (or PFC_REDIS_URL)")
    .option("--jobs <kinds>", "the kinds of job to take", "turn,evaluate")
    .option("--name <name>", "this worker's name in the status and in receipts")
    .action(async (options) => (await load.worker()).worker(options));
}

function settingUp(program: Command): void {
  program.commandsGroup("Set up:");
  withSettings(
    command(program, "init", "write a commented pfc.yaml", "pfc init --eval ./bench.sh --goal min --protect bench.sh"),
  )
    .option("--skill", "instead, write instructions with which your own coding agent sets a run up")
    .action(async (options) => (await load.init()).init(options));
  withSettings(
    withJson(
      program,
      "doctor",
      "check tools, agents, sandbox and evaluator, at no cost",
      "pfc doctor --eval ./bench.sh --goal min",
    ),
  )
    .option("--thorough", "take as many runs as it needs to size the noise, and see whether builds differ")
    .option("--test-notify", "also send a test message to each target of the setting notify")
    .action(async (options) => (await load.doctor()).doctor(options));
  withSettings(
    withJson(
      program,
      "prepare [task]",
      "have an agent write a benchmark and its checks, test them, and write .pfc/ and pfc.yaml",
      'pfc prepare "formatting large SQL files is slow" -a claude/claude-opus-5',
    ),
  )
    .option("--task-file <file>", "read the task from here (default: TASK.md)")
    .action(async (task, options) => (await load.prepare()).prepare(task, options));
  command(program, "schema", "print the JSON Schema of pfc.yaml", "pfc schema > pfc.schema.json").action(async () =>
    (await load.init()).schema(),
  );
  onRun(program, "clean", "delete the clones and checkouts that ended runs no longer need", "pfc clean --all")
    .option("--all", "clean the runs of every directory")
    .option("--force", "also delete clones that have the only copy of a file")
    .action(async (options) => (await load.clean()).clean(options));
}

function looking(program: Command): void {
  program.commandsGroup("Look:");
  onRun(program, "open", "open the dashboard of a live or ended run", "pfc open")
    .option("--no-browser", "only print its address")
    .option("--sign-out", "instead, sign out every browser that has used the owner's link")
    .action(async (options) => (await load.open()).open(options));
  onRun(program, "report", "show the run's scores, merges and costs", "pfc report -o report.html")
    .option("--format <name>", "text, markdown, json, csv (every measurement) or html")
    .option("-o, --output <file>", "write it here; the file's ending gives the format")
    .action(async (options) => (await load.report()).report(options));
  onRun(
    program,
    "outputs <main|pr|receipt>",
    "list or copy the files that an evaluation left in PFC_OUT",
    "pfc outputs main -o best",
  )
    .option("-o, --output <dir>", "copy the files into this folder")
    .action(async (name, options) => (await load.outputs()).outputs(name, options));
  onRun(program, "confirm", "compare main with the baseline afresh, and sign the result", "pfc confirm").action(
    async (options) => (await load.confirm()).confirm(options),
  );
  onRun(program, "status", "show how the run stands", "pfc status --json").action(async (options) =>
    (await load.look()).status(options),
  );
  onRun(program, "wait", "wait for the run to end, and exit as pfc run did", "pfc wait && pfc publish").action(
    async (options) => (await load.look()).wait(options),
  );
  withJson(
    program,
    "compare <run...>",
    "set runs side by side, by id or label",
    "pfc compare one-lane three-lanes -o runs.html",
  )
    .option("--format <name>", "text, json or html")
    .option("-o, --output <file>", "write it here; the file's ending gives the format")
    .action(async (names, options) => (await load.compare()).compare(names, options));
  onRun(program, "log", "list what has happened, one event a line", "pfc log --follow")
    .option("-f, --follow", "go on until the run ends")
    .action(async (options) => (await load.look()).log(options));
  onRun(
    program,
    "history [words...]",
    "search what was measured, submitted and reported; works in a clone too",
    "pfc history cache the parser --outcome lost",
  )
    .option("--lane <lane>", "only this lane's entries")
    .option(
      "--outcome <outcome>",
      "only entries with this outcome, such as merged, lost, worse, undecided or no_result",
    )
    .option("--file <path>", "only what changed this file or folder")
    .option("--limit <number>", "how many entries to show (default: 10)")
    .option("--show <id>", "show one entry in full, with its diff")
    .option("--best [metric]", "list the best commits for each metric, or for this one")
    .action(async (words, options) => (await load.history()).history(words, options));
  withJson(program, "runs", "list this directory's runs", "pfc runs --all")
    .option("--all", "list the runs of every directory")
    .action(async (options) => (await load.look()).runs(options));
  onRun(
    program,
    "verify",
    "check, offline, that every step of main has a valid receipt",
    "pfc verify --key key.pub --rerun",
  )
    .option("--key <file>", "the public key that must have signed")
    .option("--rerun", "also measure main again; this runs the repository's code")
    .option("--ref <branch>", "the branch to check (default: main)")
    .option("--ledger <branch>", "the branch with the receipts (default: receipts)")
    .action(async (options) => (await load.verify()).verify(options));
}

function acting(program: Command): void {
  program.commandsGroup("Act on a run:");
  onRun(program, "stop", "end the run, once the turns under way have finished", "pfc stop --now")
    .option("--now", "end those turns at once; their files are kept")
    .option("--wait", "return only when the run has ended")
    .action(async (options) => (await load.control()).stop(options));
  onRun(
    program,
    "steer [text...]",
    "give the lanes a rule, now and in every later prompt",
    'pfc steer --lane lane-2 "leave the parser alone"',
  )
    .option("--lane <lane>", "only this lane")
    .option("--once", "for one turn only")
    .option("--list", "list the standing rules")
    .option("--drop <id>", "end a standing rule")
    .action(async (words, options) => (await load.control()).steer(words, options));
  onRun(program, "review [lane...]", "ask the mission flow's coordinator for an audit", "pfc review lane-2").action(
    async (lanes, options) => (await load.control()).review(lanes, options),
  );
  onRun(program, "release <lane>", "restart a lane that pfc has held after failures", "pfc release lane-2").action(
    async (lane, options) => (await load.control()).release(lane, options),
  );
  onRun(program, "apply", "bring the run's result into your files", "pfc apply")
    .option("--lane <lane>", "take this lane's files instead of the run's result")
    .option("--only <pr,…>", "take only these merges, measured together, as commits of your own", repeat)
    .option("--squash", "with --only: make a single commit")
    .option("--flagged", "take flagged merges too, without being asked")
    .action(async (options) => (await load.apply()).apply(options));
  onRun(program, "publish", "push the result as a branch, and open a pull request for it", "pfc publish --only 2,5")
    .option("--only <pr,…>", "publish only these merges, measured together", repeat)
    .option("--remote <name>", "your repository's remote", "origin")
    .option("--flagged", "publish flagged merges too, without being asked")
    .action(async (options) => (await load.publish()).publish(options));
  onRun(program, "adopt <ref>", "measure a commit of yours and make it main, better or not", "pfc adopt my-branch")
    .option("--restore", "adopt it even if it brings back work that you reverted")
    .action(async (ref, options) => (await load.adopt()).adopt(ref, options));
  onRun(
    program,
    "revert <pr...>",
    "take merged pull requests out of main, and keep them out",
    'pfc revert 4 --reason "It stores the answers"',
  )
    .requiredOption("--reason <text>", "why you revert them; every later prompt tells the lanes")
    .option("--with <ref>", "after a conflict: your own commit that takes them out")
    .action(async (prs, options) => (await load.adopt()).revert(prs, options));
  onRun(program, "backup <file>", "write a run, live or not, to one file", "pfc backup run.tar.gz").action(
    async (file, options) => (await load.backup()).backup(file, options),
  );
  withJson(program, "restore <file>", "bring back a run from pfc backup", "pfc restore run.tar.gz").action(
    async (file, options) => (await load.backup()).restore(file, options),
  );
  const token = command(program, "token", "manage who may use the server", "pfc token add ci --role viewer");
  onRun(token, "add <name>", "make a token, and print it once", "pfc token add ci --role viewer")
    .option("--role <role>", "lane (may push NAME/*), viewer, worker or owner", "lane")
    .action(async (name, options) => (await load.token()).add(name, options));
  onRun(token, "list", "list the tokens", "pfc token list").action(async (options) =>
    (await load.token()).list(options),
  );
  onRun(token, "revoke <name>", "end a token at once", "pfc token revoke ci").action(async (name, options) =>
    (await load.token()).revoke(name, options),
  );
}

function inClones(program: Command): void {
  program.commandsGroup("In a clone:");
  withJson(
    program,
    "evaluate [command...]",
    "have HEAD measured, and say whether it would land; or run a command on your files where the evaluator runs",
    "pfc evaluate",
  )
    .option("--compare", "for a noisy score: compare HEAD with its base in several runs")
    .action(async (words, options) => (await load.evaluate()).evaluate(words, options));
  const pr = command(
    program,
    "pr",
    "open, show and close pull requests",
    'pfc pr open --title "Cache the parser" --wait',
  );
  const waitable = (usage: string, description: string, example: string): Command =>
    withJson(pr, usage, description, example).option("--wait", "wait for the decision");
  waitable(
    "open",
    "submit HEAD as a pull request",
    'pfc pr open --title "Cache the parser" --hypothesis "It runs twice per file"',
  )
    .requiredOption("--title <text>", "what changed")
    .option("--hypothesis <text>", "why it should help")
    .option("--draft", "do not submit it yet")
    .action(async (options) => (await load.pr()).prOpen(options));
  waitable("ready <id>", "submit a draft", "pfc pr ready 3")
    .option("--receipt <id>", "the receipt that pfc evaluate gave for it")
    .action(async (id, options) => (await load.pr()).prReady(id, options));
  waitable("show <id>", "show a pull request, with the reason for its decision", "pfc pr show 3 --wait")
    .option("--run <id>", "the run to use, if not this directory's latest")
    .action(async (id, options) => (await load.pr()).prShow(id, options));
  onRun(pr, "list", "list the pull requests", "pfc pr list").action(async (options) =>
    (await load.pr()).prList(options),
  );
  withJson(pr, "close <id>", "withdraw a pull request", "pfc pr close 3").action(async (id, options) =>
    (await load.pr()).prClose(id, options),
  );
  const artifact = command(program, "artifact", "share files with the other lanes", "pfc artifact put profile.txt");
  withJson(
    artifact,
    "put <file>",
    "store a file, and print its id",
    'pfc artifact put tune.py --about "Searches the block sizes"',
  )
    .option("--about <text>", "what it is for; with this, the other lanes are told of it")
    .action(async (file, options) => (await load.share()).artifactPut(file, options));
  withJson(artifact, "list", "list what has been shared", "pfc artifact list").action(async (options) =>
    (await load.share()).artifactList(options),
  );
  command(artifact, "get <id>", "write an artifact to stdout", "pfc artifact get ID > profile.txt")
    .option("-o, --output <file>", "write it here")
    .action(async (id, options) => (await load.share()).artifactGet(id, options));
  command(
    program,
    "deliverable <id>",
    "print the changes that another lane offers, as a patch",
    "pfc deliverable lane-2-turn-3 | git apply",
  ).action(async (id) => (await load.share()).deliverable(id));
  command(
    program,
    "checkpoint",
    "save a report in mid-turn, from stdin, and list what the other lanes are working on",
    `echo '{"summary":"the parser is 60% of the time"}' | pfc checkpoint`,
  ).action(async () => (await load.share()).checkpoint());
}

export function createProgram(version: string): Command {
  const program = new Command("pfc")
    .description(
      "Coding agents race in parallel lanes. Main moves only to a tree that was measured, is better, and has a signed receipt.",
    )
    .version(version)
    .exitOverride()
    .showHelpAfterError("Add --help for the options and an example.");
  for (const group of [starting, settingUp, looking, acting, inClones]) group(program);
  return program;
}
