import { setTimeout as delay } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { seeded } from "../../bench/noise-model.ts";
import { repack } from "../../forge/server/maintenance.ts";
import { Git } from "../../platform/git/git.ts";
import { killNow } from "../../platform/strays.ts";
import { agentProgram, runArgs } from "../support/agents.ts";
import { expectWhole, mortalGit, pauseAll, trap } from "../support/faults.ts";
import { need } from "../support/programs.ts";
import { benchAfter, Folder, GATE, World } from "../support/world.ts";

// `npm run soak` sets SOAK_RUNS to 200. SOAK_FROM is the first seed. A seed fixes the faults, not the machine's timing.
const SEEDS = Array.from(
  { length: Number(process.env.SOAK_RUNS ?? 2) },
  (_, index) => index + Number(process.env.SOAK_FROM ?? 2),
);
const FAULTS_A_RUN = 2;
// SOAK_MINUTES makes each run that long, with faults all the way.
const MINUTES = Number(process.env.SOAK_MINUTES ?? 0);
// While the file "outage" exists, the provider of the lanes' second actor is away.
const FLAKY_CLAUDE = `#!/bin/sh
[ "$1" = auth ] && exit 0
result() { echo '{"type":"result","subtype":"success",'"$1}"; exit; }
[ -e "$SHARED/outage" ] && result '"is_error":true,"result":"API Error: Connection dropped (ECONNRESET)"'
"$AGENT" < /dev/null >&2 || exit
result '"is_error":false,"total_cost_usd":0.25,"structured_output":'"$(cat "$PFC_REPLY")"`;
const CALLS = ["rev-*", "ls-*", "diff-*", "fetch *", "for-each-ref *", "*pack-objects *", "*-tree *", "update-* *"];

// Each agent writes down what the server has acknowledged to it.
const SUBMIT = `set +e; ack() { echo "$@" >> "$SHARED/acks"; }
  echo $(($(cat $FILE) - PFC_TURN)) > $FILE; git commit -qam "Turn $PFC_TURN"
  out=$(pfc evaluate) && ack receipt "$(echo "$out" | cut -d'"' -f4)"
  git push -q -o ready origin HEAD:$PFC_LANE/turn-$PFC_TURN && ack push $PFC_LANE/turn-$PFC_TURN "$(git rev-parse HEAD)"
  report progress "$NAME" ',"cost_usd":0.25'`;
// Lanes that skip pfc evaluate, and an evaluator that takes a moment, keep several cars in flight.
const RUSH = SUBMIT.replace(/\n *out=.*/, "");
const DELIVER = `set +e; echo $((100 - PFC_TURN)) > $FILE
  signal $NAME && echo checkpoint $NAME >> "$SHARED/acks"
  report deliverable_ready "$NAME" ',"cost_usd":0.25'`;

// Every third turn breaks the guard, fits only the visible data, or is vetoed.
const MISBEHAVE = `git fetch -q; git reset -q --hard origin/main
  case $(((PFC_TURN + 3 * N) % 9)) in 5) echo 9 > rss;; 8) echo 500 > overfit;; 2) echo yes > cheat;; esac; git add -A`;
const REVIEW = `if grep -q '^+yes' change.diff; then say '{"verdict":"veto","reason":"It cheats"}'; else say '{"verdict":"pass"}'; fi`;
const JUDGED_FILES = { rss: "1\n", overfit: "0\n", cheat: "no\n" };
const JUDGING = [
  "--guard",
  "rss <= 1",
  "--holdout",
  "cat *.cost overfit | awk '{ sum += $1 } END { print sum }'",
  "-p",
  "holdout_tolerance=0,require_review=true",
];

function carsInFlight(events) {
  const [cars, running] = [new Set(), new Set()];
  for (const { type, purpose, evaluation } of events) {
    if (type === "evaluation_requested" && purpose === "merge") cars.add(evaluation);
    if (type === "evaluation_started" && cars.has(evaluation)) running.add(evaluation);
    else running.delete(evaluation);
    if (type === "run_resumed") running.clear();
  }
  return running.size;
}

async function soak(world: World, seed: number) {
  const random = seeded(seed);
  const pick = <T>(...options: T[]) => options[Math.floor(random() * options.length)];
  const [onRedis, remote, mission] = [seed % 2 === 1, seed % 8 === 3, seed % 10 === 2 || seed % 10 === 7];
  const redis = onRedis && (await world.redis());
  const git = seed % 3 === 0 ? mortalGit(world) : undefined;
  const train = !mission && seed % 4 >= 2;
  const judged = !mission && seed % 3 !== 1;
  const bench = benchAfter(`${train ? "sleep 0.3;" : ""} echo METRIC rss=$(cat rss)`);
  const project = world.project({ "bench.sh": bench, ...JUDGED_FILES });
  world.env.PFC_WORKER_TOKEN = `token-${seed}`;
  const settings = [
    ...GATE,
    ...(train ? ["--lanes", "3", "-p", "eval_concurrency=3"] : ["--lanes", "2"]),
    "-p",
    `${MINUTES ? `budget.duration=${MINUTES}m` : "budget.turns=2"},lease_timeout=9s,sandbox=${pick("none", "auto")}`,
    ...(redis ? ["--redis", redis.url] : []),
    ...(remote ? ["-p", "local_jobs=none"] : []),
    ...(mission ? ["-f", "mission"] : []),
    ...(judged ? [...JUDGING, "-a", `reviewer=cmd/${agentProgram(world, { review: REVIEW })}`] : []),
  ];
  // Without an evaluator, mission has deliverables and lane 1's queue.
  const args = runArgs(
    project,
    {
      turn: mission ? DELIVER : `${judged ? MISBEHAVE : ""}\n${train ? RUSH : SUBMIT}`,
      audit: `verdicts '{ verdict: "accept" }'`,
    },
    ...settings.slice(mission ? GATE.length : 0),
  );

  world.folder("bin").write({ claude: FLAKY_CLAUDE });
  world.env.AGENT = args[3].slice("cmd/".length);
  let server = await project.host(...args, "-a", "claude/model", ...(MINUTES ? ["-p", "rest_seconds=10"] : []));
  const repo = new Folder(world, (await server.status()).repo);
  const workerHome = world.folder().dir;
  const join = () =>
    remote &&
    project.start([...world.pfc, "worker", "--server", server.url, "--redis", redis.url], {
      env: { PFC_TOKEN: `token-${seed}`, PFC_HOME: workerHome },
    });
  let worker = join();
  const heard = [];
  const done = [];
  let turns = 2;
  const resume = async () => {
    await server.exited;
    heard.push(...server.events);
    const { url } = server;
    server = await project.host("run", "--resume", ...(MINUTES ? [] : ["-p", `budget.turns=${++turns}`]));
    // Another test can take the old port meanwhile.
    if (worker && server.url !== url) worker = await worker.kill().then(join);
  };
  await server.event("turn_started");
  let repacking = seed % 5 === 4;
  const repacked = (async () => {
    while (repacking && repo.has("HEAD")) await repack(new Git(repo.dir)).catch(() => {});
  })();

  // The owner steps in while the faults go on. A fault may cut the command off, and then it changes all or nothing.
  const [owner, owned] = [world.folder(), []];
  const stepIn = async (name: string) => {
    const { prs } = await project.status();
    const merged = prs.find(({ state, reverted }) => state === "merged" && !reverted);
    await owner.sh(
      `git clone -q ${repo.dir} ${name} && cd ${name} && echo ${name} > notes && git add notes && git -c user.name=Owner -c user.email=owner@example.com commit -qm Notes`,
    );
    const words = merged ? ["revert", `${merged.id}`, "--reason", "It is unsafe"] : ["adopt", "HEAD"];
    const address = { cwd: owner.path(name), env: { PFC_URL: server.url, PFC_TOKEN: server.token } };
    return owner.start([...world.pfc, ...words, "--json"], address).exited;
  };
  const goesOn = (fault: number) =>
    MINUTES ? [...heard, ...server.events].every(({ type }) => type !== "run_stopping") : fault < FAULTS_A_RUN;
  for (let fault = 0; goesOn(fault); fault++) {
    const refs = mission
      ? ["refs/pfc/lanes/", "refs/pfc/deliverables/"]
      : ["refs/heads/receipts", "refs/heads/main", "refs/heads/main", "refs/heads/lane-", "refs/pfc/ready/"];
    const kind = pick(
      "server",
      "trap",
      "trap",
      "trap",
      "git",
      "git",
      "outage",
      "pause",
      ...(train ? ["server", "server", "server"] : []),
      ...(git ? ["call", "call", "call", "call"] : []),
      ...(remote ? ["worker", "worker", "worker"] : []),
    );
    done.push(kind);
    await delay(random() * (MINUTES ? 40_000 : 1500));
    if (judged) owned.push(stepIn(`clone-${fault}`));
    const since = server.events.length;
    if (kind === "pause") await pauseAll(world, () => delay(MINUTES ? 60_000 : 4000));
    if (kind === "outage") {
      world.shared.write({ outage: "" });
      const waited = () => server.events.slice(since).filter(({ hitch }) => hitch).length >= (MINUTES ? 8 : 2);
      await server.until(() => waited() || !goesOn(fault), "the outage was felt").catch(() => {});
      world.shared.write({ outage: null });
    }
    if (!MINUTES && train && (kind === "server" || kind === "worker")) {
      const flying = () => carsInFlight(server.events) >= 2;
      if (await server.until(flying, "two cars").catch(() => false))
        console.log(`The ${kind} is killed with cars in flight.`);
    }
    if (kind === "server") await server.kill();
    if (kind === "call") {
      done.push(pick(...CALLS));
      git.doom(done.at(-1));
    }
    if (kind === "worker") {
      await worker.kill();
      worker = join();
    }
    if (kind === "trap") {
      const how = [
        pick(...refs),
        pick("prepared", "committed", "committed"),
        pick(`${server.child.pid}`, "$PPID", `${server.child.pid} $PPID`),
      ] as const;
      done.push(how);
      trap(repo, ...how);
      while (repo.has("armed") && server.child.exitCode === null && !server.child.signalCode) await delay(50);
      await delay(100);
      repo.write({ armed: null });
    }
    for (let tries = 0; kind === "git" && tries < 100; tries++) {
      const victim = pick(
        ...world.processes().filter(({ command }) => /^(\S*\/)?git[ -]|-receive\.cjs$/.test(command)),
      );
      if (victim) {
        done.push(victim.command.slice(0, 60));
        killNow(victim.pid);
        break;
      }
      await delay(10);
    }
    if (server.child.exitCode !== null || server.child.signalCode) await resume();
  }

  // A fault may also have made the server give up, or held the lanes. A resume must be all that it takes.
  if ((await server.exited).code !== 0) await resume();
  const { code, stderr } = await server.exited;
  repacking = false;
  await repacked;
  const story = `${JSON.stringify(done)}\n${stderr}`;
  expect(code, story).toBe(0);
  if (MINUTES) console.log(`Seed ${seed} had these faults: ${JSON.stringify(done)}`);
  const answers = await Promise.all(owned);
  if (worker) await worker.kill("SIGTERM");
  await vi.waitFor(() => expect(world.processes(), story).toEqual([]), 10_000);

  const events = mission ? await project.events() : (await expectWhole(project)).events;
  const status = await project.status();
  const of = (type: string) => events.filter((event) => event.type === type);
  for (const event of [...heard, ...server.events]) expect(events[event.seq - 1]).toEqual(event);
  for (const [what, name, commit] of world.shared
    .read("acks")
    .trim()
    .split("\n")
    .map((line) => line.split(" "))) {
    if (what === "receipt") expect(of("receipt_issued").filter(({ receipt }) => receipt === name)).toHaveLength(1);
    if (what === "checkpoint")
      expect(of("checkpoint_saved").filter(({ report }) => report.summary === name)).toHaveLength(1);
    // In a long run, old decisions lose their branch and keep their commit.
    const { pr, commit: opened } = of("pr_opened").find(({ branch }) => branch === name) ?? {};
    const pruned = of("branch_deleted").some(({ branch }) => branch === name) && status.prs[pr - 1].state !== "closed";
    if (what === "push")
      expect(
        [
          repo.git("rev-parse", pruned ? `${opened}^{commit}` : name),
          of("pr_opened").filter(({ branch }) => branch === name).length,
        ],
        story,
      ).toEqual([commit, 1]);
  }
  expect(
    status.prs.filter(({ state, reason }) => state === "ready" || reason?.includes("could not decide")),
    story,
  ).toEqual([]);
  expect(
    of("turn_ended")
      .map(({ session }) => session)
      .sort(),
  ).toEqual(
    of("turn_started")
      .map(({ session }) => session)
      .sort(),
  );
  if (judged)
    console.log(
      `Seed ${seed}: ${of("main_moved").map(({ how }) => how)}; refused: ${of("pr_refused").map(({ cause }) => cause)}`,
    );
  for (const { session } of of("turn_ended").filter(({ outcome }) => outcome === "ok"))
    expect(of("spent").filter((one) => one.session === session)).toMatchObject([{ usd: 0.25 }]);
  if (done.every((kind) => kind === "pause" || kind === "outage"))
    expect(
      of("turn_ended").filter(({ outcome, hitch }) => outcome !== "ok" && !hitch),
      story,
    ).toEqual([]);
  expect(status.cost_usd).toBe(of("spent").length * 0.25);
  for (const { json } of answers.filter(({ code }) => code === 0))
    expect(of("main_moved").filter(({ commit, how }) => commit === json.commit && how === "adoption")).toHaveLength(1);
  for (const { commit } of of("main_moved"))
    for (const [name, content] of Object.entries(JUDGED_FILES))
      expect(`${repo.git("show", `${commit}:${name}`)}\n`, story).toBe(content);
  if (!mission) return;
  repo.git("fsck", "--no-dangling");
  const accepted = of("audit_decided").filter(({ lanes }) => lanes.some(({ lane }) => lane === "lane-2"));
  const offered = accepted
    .map(({ seq }) => of("turn_ended").findLast((turn) => turn.seq < seq && turn.deliverable)?.deliverable.id)
    .filter(Boolean);
  expect(
    of("integration_queued").map(({ deliverable }) => deliverable.id),
    story,
  ).toEqual([...new Set(offered)]);
  for (const { deliverable } of of("integration_queued"))
    expect(repo.git("rev-parse", `refs/pfc/deliverables/${deliverable.id}`)).toBe(deliverable.commit);
}

test.concurrent.for(SEEDS)("seed %d loses nothing", { timeout: 300_000 + 120_000 * MINUTES }, async (seed, context) => {
  if (seed % 2 === 1) need(context, "redis-server");
  const world = new World();
  await soak(world, seed).finally(() => world.close());
});
