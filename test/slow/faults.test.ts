import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { request } from "node:http";
import { Readable } from "node:stream";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { expectWhole, trap } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { GitHub, SECRET } from "../support/github.ts";
import { lacking } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test.for<[string, any, string]>([
  ["refs/heads/receipts", "committed", "the server"],
  ["refs/heads/main", "committed", "the server"],
  ["refs/heads/main", "prepared", "both"],
  ["refs/heads/main", "prepared", "git"],
  ["refs/heads/receipts", "prepared", "git"],
  ["refs/heads/receipts", "committed", "git"],
  ["refs/pfc/ready/", "prepared", "git"],
])("with %s %s, killing %s merges the pull request exactly once", async ([ref, moment, victim], { world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  const { pid } = forge.server.child;
  // Within the same second, a blind second append would make the very same commit, and pass by luck.
  const git = moment === "committed" ? "$PPID$(sleep 1)" : "$PPID";
  trap(forge.repo, ref, moment, { "the server": `${pid}`, git, both: `${pid} $PPID` }[victim]);
  ada.commit({ "a.cost": "1\n" });
  await ada.push("-o", "ready", "origin", "HEAD:ada/topic");
  if (victim !== "git") {
    await forge.server.exited;
    forge.server = await forge.project.host("serve", "--resume");
    // What only Git knew is in the journal before the run goes on, so no work is done twice.
    const { seq } = await forge.server.event("run_resumed");
    if (moment === "committed")
      expect(forge.server.events[seq - 2].type).toBe(ref.endsWith("main") ? "pr_merged" : "receipt_issued");
  }
  expect(await forge.decision(1)).toMatchObject({ state: "merged", score: 201 });
  expect(forge.repo.has("armed")).toBe(false);
  expect((await expectWhole(forge.project)).of("main_moved")).toHaveLength(1);
});

test("32 pushes race for main: one lands, and the rest are told why not", async ({ world }) => {
  const forge = await Forge.serve(world, {}, "-p", "repeats=1,eval_concurrency=2");
  const ada = await forge.lane();
  const commits = Array.from({ length: 32 }, (_, index) => {
    ada.git("reset", "-q", "--hard", "origin/main");
    return ada.commit({ "a.cost": `${index}\n` });
  });
  await ada.push("origin", ...commits.map((commit, index) => `${commit}:refs/heads/ada/${index}`));
  await Promise.all(commits.map((commit) => forge.server.api("/evaluations", { commit })));
  const pushes = await Promise.all(commits.map((commit) => ada.push("origin", `${commit}:refs/heads/main`)));
  expect(commits.filter((_, index) => pushes[index].code === 0)).toEqual([forge.main()]);
  // One that passed the hook before main moved is stopped by Git's own lock on the ref.
  const why =
    /main refused: (main has moved on to|the first parent of)|fetch first|non-fast-forward|cannot lock ref 'refs\/heads\/main'/;
  expect(pushes.filter(({ code }) => code !== 0).map(({ stderr }) => stderr)).toEqual(
    Array(31).fill(expect.stringMatching(why)),
  );
  expect((await expectWhole(forge.project)).of("main_moved")).toHaveLength(1);
});

test("a client that leaves in mid-push, a lock that a dead Git left and a hook that dies lose no later push", async ({
  world,
}) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  const commit = ada.commit({ "a.cost": "1\n", big: randomBytes(3_000_000) });
  const pack = spawnSync("git", ["pack-objects", "--revs", "--stdout", "-q"], {
    cwd: ada.dir,
    input: `${commit}\n`,
    maxBuffer: 1e8,
  }).stdout;
  const command = `${"0".repeat(40)} ${commit} refs/heads/ada/topic-1\0report-status`;
  const leaving = request(`${forge.server.url}/repo.git/git-receive-pack`, {
    method: "POST",
    auth: `ada:${ada.token}`,
    headers: { "content-type": "application/x-git-receive-pack-request" },
  }).on("error", () => {});
  leaving.write(
    Buffer.concat([
      Buffer.from(`${(command.length + 4).toString(16).padStart(4, "0")}${command}0000`),
      pack.subarray(0, 2_000_000),
    ]),
  );
  await once(leaving, "response");
  leaving.destroy();
  await expect.poll(() => world.processes().filter(({ command: line }) => line.includes("receive-pack"))).toEqual([]);
  expect(forge.repo.git("for-each-ref", "refs/heads/ada")).toBe("");

  await forge.repo.sh(
    "mkdir -p refs/heads/ada && touch -d '1 minute ago' refs/heads/ada/topic-1.lock refs/heads/main.lock",
  );
  expect((await ada.propose()).state).toBe("merged");

  forge.repo.write({ "hooks/post-receive": "#!/bin/sh\nkill -9 $$\n" });
  expect((await ada.push("origin", "HEAD:ada/unannounced")).code).toBe(0);
  await forge.server.event("pr_opened", { branch: "ada/unannounced" });
  await expectWhole(forge.project);
});

test("a full disk stops the server with a message, blames no candidate, and a resume carries on", async ({
  world,
  skip,
}) => {
  const home = world.env.PFC_HOME;
  mkdirSync(home);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=64m", "tmpfs", home]).status !== 0)
    lacking({ skip }, "mount cannot make a small disk");
  try {
    const project = world.project();
    const turn = `if [ $PFC_TURN = 2 ]; then signal up; await full; fi; improve; decided; report progress ok ',"cost_usd":1'`;
    const server = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=3"));
    await server.event("checkpoint_saved");
    await project.sh(`cat /dev/zero > ${home}/filler`);
    world.shared.write({ full: "" });
    expect(await server.exited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/cannot go on.*full\nNothing that it acknowledged is lost/),
    });
    rmSync(`${home}/filler`);
    // The journal's own file may have had room for the start of another turn.
    const turns = (await project.events("turn_started")).length + 1;
    expect((await project.pfc("run", "--resume", "-p", `budget.turns=${turns}`)).code).toBe(0);
    const { status, of } = await expectWhole(project);
    expect([status.cost_usd, of("pr_merged").length, of("pr_refused"), world.processes()]).toEqual([2, 2, [], []]);
  } finally {
    spawnSync("umount", ["-l", home]);
  }
});

test.for([1, -1])(
  "a jump of the clock by %d day neither ends the budget nor stalls a lane",
  async (days, { world }) => {
    const jump = `const Real = Date; let shift = 0;
    process.on("SIGUSR2", () => { shift = ${days} * 86400000; console.error("jumped"); });
    globalThis.Date = class extends Real { constructor(...given) { super(...(given.length ? given : [Real.now() + shift])); } static now() { return Real.now() + shift; } };`;
    const project = world.project();
    const args = runArgs(
      project,
      { turn: "await jumped; improve; decided" },
      ...GATE,
      "--lanes",
      "1",
      "-p",
      "budget.turns=2,budget.duration=1h",
    );
    world.pfc.splice(1, 0, "--require", world.folder().write({ "jump.cjs": jump }).path("jump.cjs"));
    const server = await project.host(...args);
    await server.event("turn_started");
    server.child.kill("SIGUSR2");
    await server.says(/jumped/);
    world.shared.write({ jumped: "" });
    expect((await server.exited).stdout).toContain("budget.turns");
    expect((await expectWhole(project)).status.main.score).toBe(280);
  },
);

test("input past each limit is refused, by a server with a 96 MB heap", async ({ world, skip, onTestFinished }) => {
  world.pfc.splice(1, 0, "--max-old-space-size=96");
  const [project, upstream] = [world.project(), world.folder()];
  upstream.git("clone", "-q", "--bare", project.dir, ".");
  const github = await new GitHub(upstream).start({ skip, onTestFinished });
  Object.assign(world.env, { PFC_BRIDGE_TOKEN: "forge-token", PFC_BRIDGE_SECRET: SECRET });
  world.flags.push("-p", `bridge.kind=github,bridge.repo=acme/solver,bridge.url=${github.url}`);
  world.flags.push("-f", "mission", "-p", `external_events=${world.shared.path("events")}`);
  await world.shared.sh("truncate -s 200M events; echo >> events");
  const turn = `case $PFC_TURN in
    1) head -c 100000000 /dev/zero | tr '\\0' x; yes | pfc checkpoint 2> "$SHARED/checkpoint" || true; truncate -s 3G "$PFC_REPLY";;
    *) signal up; sleep 999;; esac`;
  const server = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "1"));
  expect((await server.event("turn_ended")).error).toBe("the reply is over the limit of 1 MiB");
  expect(world.shared.read("checkpoint")).toContain("over the limit of 1 MiB");
  expect((await server.api("/view/logs/lane-1.1")).size).toBeLessThan(8 * 2 ** 20 + 100);

  const post = async (path: string, headers: object, body?: Readable) => {
    const call = request(server.url + path, {
      method: "POST",
      headers: { authorization: `Bearer ${server.token}`, ...headers },
    }).on("error", () => {});
    body ? body.pipe(call) : call.flushHeaders();
    const [{ statusCode }] = await once(call, "response");
    call.destroy();
    return statusCode;
  };
  for (const path of ["/repo.git/git-receive-pack", "/api/v1/objects"])
    expect(await post(path, { "content-length": 2 ** 31 + 1 })).toBe(413);
  expect(await post("/api/v1/artifacts", {}, Readable.from(Array(65).fill(Buffer.alloc(2 ** 20))))).toBe(413);
  expect(await post("/api/v1/checkpoint", {}, Readable.from(Array(20).fill(Buffer.alloc(2 ** 20))))).toBe(413);
  expect(await post("/webhooks/github", {}, Readable.from(Array(26).fill(Buffer.alloc(2 ** 20))))).toBe(413);
  expect((await server.event("external_skipped")).reason).toContain("over the limit of 64 KiB");
  expect((await server.status()).state).toBe("running");
});
