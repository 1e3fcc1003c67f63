import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { repack } from "../../forge/server/maintenance.ts";
import { Git } from "../../platform/git/git.ts";
import { agentProgram } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { gitPrStory } from "../support/git-pr-story.ts";
import { lacking, need } from "../support/programs.ts";
import { redisTest, test } from "../support/test.ts";
import { Folder, freePort, GATE, PROJECT } from "../support/world.ts";

/** Three network namespaces: the server's, joined to each worker's by a link of its own and to nothing else. */
function namespaces(context) {
  const ip = need(context, "ip");
  const names = ["hub", "one", "two"].map((name) => `pfc-${randomBytes(3).toString("hex")}-${name}`);
  const run = (line: string) => spawnSync(ip, line.split(" "), { encoding: "utf8" });
  context.onTestFinished(() => names.forEach((name) => void run(`netns del ${name}`)));
  const lines = names.flatMap((name, index) => [
    `netns add ${name}`,
    `-n ${name} link set lo up`,
    ...(index === 0
      ? []
      : [
          `-n ${names[0]} link add to${index} type veth peer name up0 netns ${name}`,
          `-n ${names[0]} addr add 10.77.${index}.1/24 dev to${index}`,
          `-n ${name} addr add 10.77.${index}.2/24 dev up0`,
          `-n ${names[0]} link set to${index} up`,
          `-n ${name} link set up0 up`,
        ]),
  ]);
  for (const line of lines) {
    const { status, stderr } = run(line);
    if (status !== 0) lacking(context, `ip cannot make network namespaces: ${stderr}`);
  }
  return names.map((name) => [ip, "netns", "exec", name]);
}

test("a server and two workers in their own networks finish a run, though one is killed and Redis is flushed", async ({
  world,
  skip,
  onTestFinished,
}) => {
  need({ skip }, "redis-server");
  const [hub, ...remote] = namespaces({ skip, onTestFinished });
  const turn =
    'if [ "$WORKER-$PFC_TURN" = 1-2 ]; then signal stuck; sleep 999; fi; improve; decided; echo $PFC_TURN >> notes';
  const project = world.project({ agent: readFileSync(agentProgram(world, { turn })) });
  await project
    .start([...hub, "redis-server", "--port", "6379", "--save", "", "--requirepass", "secret"])
    .says(/Ready to accept/);
  const settings = [
    "--lanes",
    "2",
    "--host",
    "0.0.0.0",
    "--port",
    "7450",
    "-p",
    "lease_timeout=6s,local_jobs=none,budget.turns=3,log_format=json",
  ];
  const server = project.start(
    [...hub, ...world.pfc, "run", "x", ...GATE, "-a", "cmd/./agent", ...world.flags, ...settings],
    { env: { PFC_REDIS_URL: "redis://:secret@127.0.0.1" } },
  );
  await server.says(/measuring the baseline/);
  const owner = (...args: string[]) => project.start([...hub, ...world.pfc, ...args]).exited;
  expect((await owner("status")).stdout).toContain("No worker takes evaluate jobs");
  const token = (await owner("token", "add", "fleet", "--role", "worker")).stdout.trim();
  const join = (number: number) => {
    const host = `10.77.${number}.1`;
    const env = { PFC_TOKEN: token, PFC_HOME: world.folder().dir, WORKER: `${number}` };
    return world
      .folder()
      .start(
        [
          ...remote[number - 1],
          ...world.pfc,
          "worker",
          "--name",
          `worker-${number}`,
          "--server",
          `http://${host}:7450`,
          "--redis",
          `redis://:secret@${host}`,
        ],
        { env },
      );
  };

  const first = join(1);
  await server.says(/checkpoint: stuck[\s\S]*checkpoint: stuck/);
  const second = join(2);
  await second.says(/worker joined/);
  expect((await owner("status", "--json")).json.workers.map(({ name, running }) => [name, running.length])).toEqual([
    ["worker-1", 2],
    ["worker-2", 0],
  ]);
  await first.kill();
  expect((await project.start([...hub, "redis-cli", "-a", "secret", "flushall"]).exited).stdout).toContain("OK");

  const { code, stderr } = await server.exited;
  expect(code, stderr).toBe(0);
  for (const line of stderr.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
  expect(stderr + JSON.stringify(await project.events())).not.toMatch(/pfc_[0-9a-f]|:secret/);
  expect((await second.kill("SIGTERM")).code).toBe(0);
  expect((await project.events("turn_ended")).map(({ outcome }) => outcome)).toEqual([
    "ok",
    "ok",
    "interrupted",
    "interrupted",
    "ok",
    "ok",
  ]);
  expect((await project.events("pr_merged")).map(({ pr }) => pr).sort()).toEqual([1, 2, 3, 4]);
  const result = await project.result();
  expect((await result.pfc("verify")).stdout).toContain("Verified: 4 steps");
  // Worker 2 rebuilt the lane from its save, uncommitted notes included.
  expect(new Folder(world, (await project.status()).repo).git("show", "refs/pfc/lanes/lane-1:notes")).toBe("1\n3");
});

test("a frozen worker's job runs elsewhere and its late result is dropped; Redis restarts; SIGTERM drains", async ({
  world,
  skip,
}) => {
  need({ skip }, "redis-server");
  const redis = await world.redis();
  const bench = PROJECT["bench.sh"].replace(
    "\n",
    () => '\nwhile [ -e wait -a ! -e "$SHARED/go-$WORKER" ]; do sleep 0.05; done\n',
  );
  world.env.PFC_WORKER_TOKEN = "a-token-from-the-deployment";
  const project = world.project({ "bench.sh": bench });
  const server = await project.host(
    "serve",
    ...GATE,
    ...world.flags,
    "--redis",
    redis.url,
    "-p",
    "lease_timeout=6s,local_jobs=turn,repeats=1",
  );
  const join = (name: string) =>
    world
      .folder()
      .start(
        [...world.pfc, "worker", "--name", name, "--jobs", "evaluate", "--server", server.url, "--redis", redis.url],
        { env: { PFC_TOKEN: world.env.PFC_WORKER_TOKEN, WORKER: name } },
      );
  const frozen = join("frozen");
  await server.event("receipt_issued");
  const forge = new Forge(world, project, server, await server.status());
  await redis.server.kill();
  const id = await (await forge.lane()).submit({ wait: "", "a.cost": "1\n" });
  await redis.start();
  await server.event("evaluation_started", { worker: "frozen" }, 2);
  frozen.child.kill("SIGSTOP");

  const other = join("other");
  await server.event("evaluation_started", { worker: "other" });
  world.shared.write({ "go-frozen": "" });
  frozen.child.kill("SIGCONT");
  await frozen.says(/"job":"evaluation.2".*job ended/);
  expect(server.all("receipt_issued")).toHaveLength(1);
  other.child.kill("SIGTERM");
  await other.says(/draining/);
  world.shared.write({ "go-other": "" });
  expect((await other.exited).code).toBe(0);
  expect((await forge.decision(id)).state).toBe("merged");
  expect(server.all("receipt_issued")).toHaveLength(2);
});

test("metrics, a public URL, and pushes during maintenance", async ({ world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  const git = new Git(forge.start.repo);
  const reasons = [];
  for (const cost of [90, 80])
    reasons.push((await Promise.all([ada.propose({ "a.cost": `${cost}\n` }), repack(git)]))[0].reason);
  expect(reasons).toEqual([expect.stringMatching(/^290 against/), expect.stringMatching(/^280 against/)]);
  const loose = await git.run(["hash-object", "-w", "--stdin"], "loose");
  await git.run(["update-ref", "refs/pfc/loose", loose]);
  await repack(git);
  expect(await git.run(["count-objects", "-v"])).toMatch(/^count: 0[\s\S]*^garbage: 0/m);
  // A push may be between making such a folder and writing in it.
  expect(forge.repo.has(`objects/${loose.slice(0, 2)}`)).toBe(true);
  await git.run(["fsck"]);
  const metrics = await (await forge.server.fetch("/metrics")).text();
  for (const line of [
    'pfc_score{of="main"} 280',
    "pfc_merges_total 2",
    'pfc_pull_requests{state="merged"} 2',
    "process_resident_memory_bytes",
  ])
    expect(metrics).toContain(line);

  await forge.server.stop();
  const proxied = forge.project.start([
    ...world.pfc,
    "serve",
    "--resume",
    "-p",
    "public_url=https://pfc.example/team/",
  ]);
  await proxied.says(/Dashboard: https:\/\/pfc\.example\/team\/ /);
  expect((await forge.project.status()).git_url).toBe("https://pfc.example/team/repo.git");
});

test("a backup of a live run restores on a new machine, and resumes in a workspace that has moved", async ({
  world,
}) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "50\n" });
  const file = world.shared.path("run.tar.gz");
  const [{ code }] = await Promise.all([forge.project.pfc("backup", file), ada.submit({ "a.cost": "40\n" })]);
  expect(code).toBe(0);
  expect((await forge.project.pfc("restore", file)).stderr).toContain("is here already");
  await forge.server.stop();
  rmSync(world.env.PFC_HOME, { recursive: true });
  const moved = world.folder();
  renameSync(forge.project.dir, moved.dir);

  expect((await moved.pfc("restore", "bench.sh")).stderr).toContain("not a whole file from pfc backup");
  expect((await moved.pfc("restore", file)).code).toBe(0);
  forge.server = await moved.host("serve", "--resume", forge.start.run_id, "--port", new URL(forge.server.url).port);
  expect((await ada.propose({ "a.cost": "30\n" })).score).toBe(230);
  forge.repo.git("fsck");
  expect((await moved.pfc("verify", "--key", forge.start.key)).code).toBe(0);
});

test("a job that Redis loses while it waits is offered again", async ({ world, skip }) => {
  need({ skip }, "redis-server");
  const redis = await world.redis();
  const project = world.project();
  const server = await project.host("serve", ...GATE, "--redis", redis.url, "-p", "local_jobs=turn");
  const cli = async (command: string) => (await project.sh(`redis-cli -p ${redis.port} ${command}`)).stdout;
  await expect.poll(() => cli("keys '*evaluation*'")).toContain("evaluation.1");
  await cli("flushall");
  const env = { PFC_TOKEN: (await project.pfc("token", "add", "late", "--role", "worker")).stdout };
  project.start([...world.pfc, "worker", "--server", server.url, "--redis", redis.url], { env });
  expect((await server.event("receipt_issued")).score).toBe(300);
});

test("a worker that starts while its server is away waits for it", async ({ world, skip }) => {
  need({ skip }, "redis-server");
  const [{ url }, port, project] = [await world.redis(), await freePort(), world.project()];
  world.env.PFC_WORKER_TOKEN = "early";
  const argv = [...world.pfc, "worker", "--server", `http://127.0.0.1:${port}`, "--redis", url];
  await project.start(argv, { env: { PFC_TOKEN: "early" } }).says(/Cannot reach the pfc server/);
  const server = await project.host("serve", ...GATE, "--port", `${port}`, "--redis", url, "-p", "local_jobs=turn");
  expect((await server.event("receipt_issued")).score).toBe(300);
});

redisTest("lanes alternate, merge, and leave a main that verifies and applies, on Redis", ({ world }) =>
  gitPrStory(world),
);
