import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { createServer } from "node:tls";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { pauseAll } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test("a pause of every process costs no turn, and none of the time budget", async ({ world }) => {
  const project = world.project();
  const turn = "signal up; until [ -e $SHARED/go ]; do echo .; sleep 0.1; done";
  const server = await project.host(
    ...runArgs(
      project,
      { turn },
      ...GATE,
      "--lanes",
      "1",
      "-p",
      "budget.turns=1,lease_timeout=1s,idle_timeout=5s,turn_timeout=8s",
    ),
  );
  const before = await server.event("checkpoint_saved");
  await pauseAll(world, () => delay(9000));
  world.shared.write({ go: "" });
  const after = await server.event("turn_ended");
  expect(after.outcome).toBe("ok");
  expect(Date.parse(after.at) - Date.parse(before.at) - (after.elapsed_ms - before.elapsed_ms)).toBeGreaterThan(8900);
});

test("when the server alone is stopped, its agent ends, pfc status answers, and no turn has failed", async ({
  world,
}) => {
  const project = world.project();
  const turn = "[ $PFC_TURN = 1 ] || exit 0; echo kept > notes; signal up; exec sleep 987";
  const server = await project.host(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=1,lease_timeout=1s"),
  );
  const agents = () => world.processes().filter((one) => JSON.stringify(one).includes("987"));
  await server.event("checkpoint_saved");
  await expect.poll(agents).not.toEqual([]);
  server.child.kill("SIGSTOP");
  try {
    const { json } = await project.pfc("status", "--json");
    expect(json).toMatchObject({ state: "running", warnings: [expect.stringContaining("does not answer")] });
    await expect.poll(agents, { timeout: 60_000 }).toEqual([]);
  } finally {
    server.child.kill("SIGCONT");
  }
  const ended = await server.event("turn_ended");
  expect(ended).toMatchObject({ outcome: "interrupted", error: expect.stringContaining("lost its lease") });
  expect(ended.saved.commit).not.toBe(ended.saved.head);
});

test("the same command, given again after a paid failure, pays nothing more", async ({ world }) => {
  const project = world.project();
  const args = runArgs(project, { plan: `say '{"cost_usd":1}'` }, ...GATE);
  expect((await project.pfc(...args)).code).toBe(1);
  expect(await project.pfc(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("nothing was started") });
  expect((await project.pfc("runs", "--json")).json).toMatchObject([{ cost_usd: 3 }]);
});

test("old decisions lose their branches, and their commits can still be fetched", async ({ world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  const first = ada.commit({ "a.cost": "200\n" });
  await ada.push("origin", "HEAD:ada/first");
  const second = ada.fresh().commit();
  await ada.push("origin", ...Array.from({ length: 75 }, (_, index) => `${second}:refs/heads/ada/${index}`));
  for (let id = 1; id <= 75; id++) await forge.server.api(`/prs/${id}/close`, {});
  const branches = forge.repo.git("for-each-ref", "refs/heads/ada");
  expect([branches.split("\n").length, branches.includes("ada/first")]).toEqual([55, false]);
  const bob = await forge.lane("bob");
  bob.git("fetch", "-q", "origin", first);
  expect(bob.git("show", "FETCH_HEAD:a.cost")).toBe("200");
});

test("pfc verify takes receipts in URL-safe base64", async ({ world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "90\n" });
  ada.fresh().git("checkout", "-q", "receipts");
  for (const path of ada.git("ls-files", "*.json").split("\n"))
    writeFileSync(
      ada.path(path),
      ada
        .read(path)
        .replace(/(?<="(?:sig|payload)": ")[^"]+/g, (text) => Buffer.from(text, "base64").toString("base64url")),
    );
  ada.commit();
  expect((await ada.pfc("verify", "--ledger", "receipts")).stdout).toContain("Verified: 1 step");
});

test("a terminal that closes ends the run cleanly", async ({ world, skip }) => {
  need({ skip }, "python3");
  const script = `import os, pty, sys
pid, fd = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
seen = b""
while b"Protected" not in seen: seen += os.read(fd, 999)
os.close(fd)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`;
  const project = world.project();
  const { stdout } = await project.start(["python3", "-c", script, ...world.pfc, "serve", ...GATE]).exited;
  expect([stdout, (await project.status()).state]).toEqual(["0\n", "ended"]);
});

test("Redis over TLS is told the name that it was asked for", async ({ world, onTestFinished }) => {
  const names = [];
  const server = createServer({ SNICallback: (name, done) => done(new Error(`${names.push(name)}`)) });
  await once(server.listen(0, "localhost"), "listening");
  onTestFinished(() => void server.close());
  await world.project().pfc("serve", ...GATE, "--redis", `rediss://localhost:${(server.address() as any).port}`);
  expect(names).toEqual(["localhost"]);
});
