import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { Git } from "../../platform/git/git.ts";
import { appendToLedger, receiptPath } from "../../receipts/ledger.ts";
import { newKeyPair, signReceipt } from "../../receipts/sign.ts";
import { Forge, Lane } from "../support/forge.ts";
import { test } from "../support/test.ts";

/** Pushes over HTTP and by file path, and expects the same refusal from both. */
async function refused(lane, refspec: string, reason: string | RegExp) {
  const before = lane.forge.main();
  for (const remote of ["origin", lane.forge.start.repo]) {
    const { code, stderr } = await lane.push("--force", remote, refspec);
    expect(stderr).toMatch(reason);
    expect(stderr).toMatch(/pfc: main refused: .*\nremote: To have work measured and merged: git push -o ready/);
    expect(code).toBe(1);
  }
  expect(lane.forge.main()).toBe(before);
}

test("main takes a commit with an improving receipt, and nothing else", async ({ world }) => {
  const forge = await Forge.serve(world);
  const [ada, bob] = await forge.lanes(2);

  ada.commit({ "a.cost": "90" });
  await refused(ada, "HEAD:main", "has no receipt");
  ada.fresh().commit({ "a.cost": "110\n" });
  await ada.pfc("evaluate");
  await refused(ada, "HEAD:main", "is no improvement: 310 against main's 300, 3.33% worse");
  ada.fresh().commit({ notes: "a tie" });
  await ada.pfc("evaluate");
  await refused(ada, "HEAD:main", "is no improvement: 300 against main's 300, no change");

  const winner = ada.fresh().commit({ "a.cost": "90\n" });
  expect((await ada.pfc("evaluate")).json).toMatchObject({ score: 290, tree: ada.git("rev-parse", "HEAD^{tree}") });
  ada.write({ extra: "added after measuring" }).git("add", ".");
  ada.git("commit", "-q", "--amend", "--no-edit");
  await refused(ada, "HEAD:main", "has no receipt");

  bob.commit({ "b.cost": "50\n" });
  await bob.pfc("evaluate");
  expect(await ada.push("origin", `${winner}:main`)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("with the score 290"),
  });
  expect((await forge.server.status()).main).toMatchObject({ commit: winner, score: 290 });

  await refused(bob, "HEAD:main", "the first parent of");
  bob.git("fetch", "-q");
  const stale = bob.git("commit-tree", "HEAD^{tree}", "-p", "origin/main", "-m", "Same tree, new parent");
  await refused(bob, `${stale}:refs/heads/main`, "has a receipt against an older main");
  await refused(ada, `${winner}^:refs/heads/main`, "main is never rewound");
  await refused(ada, ":main", "main is never deleted");

  bob.fresh().commit({ "b.cost": "50\n" });
  await bob.pfc("evaluate");
  expect((await bob.push(forge.start.repo, "HEAD:main")).code).toBe(0);
  await forge.server.event("main_moved", { score: 240 });
  expect((await (await forge.project.result()).pfc("verify")).stdout).toContain("Verified: 2 steps");
});

test("a receipt under another key, run, policy or tree opens nothing", async ({ world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  ada.commit({ "a.cost": "90\n" });
  const { tree, receipt } = (await ada.pfc("evaluate")).json;
  const envelope = JSON.parse(forge.repo.git("show", `receipts:${receiptPath(tree, receipt)}`));
  const { predicate, subject } = JSON.parse(Buffer.from(envelope.payload, "base64").toString());
  expect(subject[0].digest.gitTree).toBe(tree);
  const ownKey = readFileSync(`${forge.start.dir}/private/key.pem`);

  const plant = async (key, change, named?: string) => {
    ada.fresh().commit({ "a.cost": "80\n", note: JSON.stringify(change) });
    const planted = ada.git("rev-parse", "HEAD^{tree}");
    const { id, file } = signReceipt(createPrivateKey(key), named ?? planted, { ...predicate, ...change });
    await appendToLedger(new Git(forge.start.repo), forge.repo.git("rev-parse", "receipts"), "Plant", {
      [receiptPath(planted, id)]: file,
    });
  };
  await plant(newKeyPair().privateKey, {});
  await refused(ada, "HEAD:main", "is not signed by the run's key");
  await plant(ownKey, { run: "another" });
  await refused(ada, "HEAD:main", "belongs to another run");
  await plant(ownKey, { policy: "0".repeat(64) });
  await refused(ada, "HEAD:main", "was issued under another policy");
  await plant(ownKey, { worker: "for another tree" }, tree);
  await refused(ada, "HEAD:main", "has no receipt");
  await plant(ownKey, { score: 400 });
  await refused(ada, "HEAD:main", "is no improvement");
});

test("a command other than the evaluator gets a receipt that never opens the gate", async ({ world }) => {
  const ada = await (await Forge.serve(world)).lane();
  ada.commit({ "a.cost": "90\n" });
  expect((await ada.pfc("evaluate", "--", "echo", "cost 1")).json).toMatchObject({ score: 1, improves: null });
  await refused(ada, "HEAD:main", "only from another command");
  expect((await ada.pfc("evaluate", "--", "./bench.sh")).json).toMatchObject({ score: 290, improves: true });
});

test("the pusher's own Git settings and variables do not lead around the hook", async ({ world }) => {
  const forge = await Forge.serve(world);
  const ada = await forge.lane();
  ada.commit({ "a.cost": "90\n" });
  world.home.write({ ".gitconfig": "[core]\n\thooksPath = /dev/null\n", "exit.cjs": "process.exit(0)" });
  world.env.NODE_OPTIONS = `--require ${world.home.path("exit.cjs")}`;
  await refused(ada, "HEAD:main", "has no receipt");
});

test("a lane writes only its own branches", async ({ world }) => {
  const forge = await Forge.serve(
    world,
    {},
    "--check",
    'test ! -e wait || until [ -e "$SHARED/go" ]; do sleep 0.05; done; grep -q [0-9] a.cost',
  );
  const ada = await forge.lane();
  const head = ada.commit({ "a.cost": "90\n" });
  const reasons = {
    "HEAD:refs/heads/bob/topic": "ada may write only ada/*",
    "HEAD:refs/heads/adam/topic": "ada may write only ada/*",
    "HEAD:receipts": "only the server appends to receipts",
    ":receipts": "only the server appends to receipts",
    "HEAD:refs/tags/v1": "only branches can be pushed",
    "HEAD:refs/notes/commits": "only branches can be pushed",
    [`HEAD:refs/replace/${forge.main()}`]: "only branches can be pushed",
    "HEAD:refs/pfc/ready/ada/x": "refs/pfc/ belongs to the server",
  };
  for (const [refspec, reason] of Object.entries(reasons)) {
    expect(await ada.push("--force", "origin", refspec)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(reason),
    });
  }
  expect((await ada.push(forge.start.repo, "HEAD:refs/heads/ada/x")).stderr).toContain("owns no branch");
  expect((await ada.push("-o", "redy", "origin", "HEAD:ada/x")).stderr).toContain('unknown push option "redy"');

  const many = Array.from({ length: 1500 }, (_, index) => `${head}:refs/heads/ada/b${index}`);
  const mixed = await ada.push("origin", ...many.toSpliced(1234, 0, `${head}:refs/heads/bob/x`));
  expect(mixed.stderr).toContain("bob/x refused");
  expect(forge.repo.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\nrefs/heads/receipts");

  const id = await ada.submit({ wait: "" });
  ada.commit({ "a.cost": "1\n" });
  expect((await ada.push("origin", "HEAD:ada/topic-1")).stderr).toContain("the branch is frozen");
  forge.repo.git("pack-refs", "--all");
  expect((await ada.push("origin", ":ada/topic-1")).stderr).toContain("To withdraw it: pfc pr close");
  world.shared.write({ go: "" });
  expect(await forge.decision(id)).toMatchObject({ state: "merged", score: 290 });

  expect((await ada.push("origin", ...many)).code).toBe(0);
  expect((await forge.server.status()).prs).toHaveLength(1501);
});

test("every route but /healthz needs a token, and each role only its own", async ({ world }) => {
  const forge = await Forge.serve(world);
  const { url } = forge.server;
  const health = await fetch(`${url}/healthz`);
  expect([health.status, health.headers.get("keep-alive")]).toEqual([200, "timeout=300"]);
  for (const path of [
    "/",
    "/metrics",
    "/api/v1/status",
    "/api/v1/events",
    "/repo.git/info/refs?service=git-upload-pack",
    "/repo.git/HEAD",
  ]) {
    expect((await fetch(url + path)).status, path).toBe(401);
  }
  const add = async (name, ...role) =>
    new Lane(forge, name, (await forge.project.pfc("token", "add", name, ...role)).stdout.trim());
  const [ada, viewer] = [await add("ada"), await add("eve", "--role", "viewer")];
  const call = async (token, path) =>
    (await fetch(`${url}/api/v1${path}`, { method: "POST", body: "{}", headers: { authorization: `Bearer ${token}` } }))
      .status;
  for (const path of ["/stop", "/steer", "/claims", "/pushes", "/adoptions"])
    expect(await call(ada.token, path), path).toBe(403);
  for (const path of ["/evaluations", "/prs", "/objects", "/artifacts"])
    expect(await call(viewer.token, path), path).toBe(403);
  expect((await viewer.push("origin", "HEAD:eve/x")).stderr).toContain("eve has the role viewer");
  expect((await ada.sh("GIT_TRACE_PACKET=1 git ls-remote origin")).stderr).toContain("version 2");

  await forge.project.pfc("token", "revoke", "ada");
  expect(await ada.pfc("pr", "list")).toMatchObject({ code: 1, stderr: expect.stringContaining("revoked") });
  const log = readFileSync(`${forge.start.dir}/logs/server.log`, "utf8");
  expect(JSON.parse(log.split("\n")[0])).toHaveProperty("level");
  expect(log).not.toContain("pfc_");
});
