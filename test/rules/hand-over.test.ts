import { createHash } from "node:crypto";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, vi } from "vitest";
import { keepOutputs } from "../../evaluator/outputs.ts";
import { addressOf, forgeAt } from "../../forge/bridge/address.ts";
import { Notifier } from "../../forge/notify/notifier.ts";
import { send, Unconfirmed } from "../../forge/notify/send.ts";
import { Git } from "../../platform/git/git.ts";
import { RunFolder } from "../../run/store/folder.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { inert } from "../../text/forge-text.ts";
import { applyResult, ignoredInTheWay } from "../../workspace/apply.ts";
import { forUser } from "../../workspace/history.ts";
import { credentialFiles, uncommittedFiles } from "../../workspace/import.ts";
import { withPrepared } from "../../workspace/prepared.ts";
import { openRemote } from "../../workspace/remote.ts";
import { Night } from "../support/night.ts";
import { test } from "../support/test.ts";
import { freePort } from "../support/world.ts";

const workspaceOf = ({ dir }, git = true): any => ({ dir, root: dir, subdir: "", git, excludes: "", submodules: [] });

test("a forge finds no issue, person or command in an agent's words, which read the same", () => {
  const words =
    "Fixes #3, acme/x#4, gh-5, !6 and https://github.com/a/b/issues/7. Thanks @ada, _@team/all_ [skip ci]\nCo-authored-by: x";
  expect(inert(words)).not.toMatch(/[#!]\d|gh-\d|issues\/\d|@\w|\[skip|by:/);
  expect(inert(words).replaceAll("\u200b", "")).toBe(words);
  const harmless = "#include <a>, ada@example.com, x != 3, [skipped]";
  expect(inert(harmless)).toBe(harmless);
});

test("a token goes only to the host that it is for", async () => {
  const tokens = { GH_TOKEN: "gh", GH_ENTERPRISE_TOKEN: "enterprise", GITEA_TOKEN: "gitea" };
  const hosts = { GH_HOST: "GHE.example", GITEA_HOST: "https://tea.example:3000/" };
  const sent = async (remote: string, env = {}) => {
    const address = await addressOf(remote, async (alias) => (alias === "work" ? "ssh.github.com" : alias));
    const { token, settings } = (address && forgeAt(address, { ...tokens, ...env })) ?? {};
    return token && `${token} ${settings.kind} ${settings.api_url ?? settings.url} ${settings.repo}`;
  };
  for (const [remote, expected] of [
    ["git@github.com:a/b.git", "gh github https://github.com a/b"],
    ["work:a/b", "gh github https://github.com a/b"],
    ["https://acme.ghe.com/a/b.git", "gh github https://api.acme.ghe.com a/b"],
    ["ssh://git@ghe.example:22/a/b.git", "enterprise github https://ghe.example a/b"],
    ["https://tea.example:3000/git/a/b.git", "gitea gitea https://tea.example:3000/git a/b"],
    ["https://me:gitea@own.example/a/b.git", "gitea gitea https://own.example a/b"],
    ["https://gitlab.com/a/b.git", undefined],
    ["https://github.com.example/a/b.git", undefined],
    ["/srv/a/b.git", undefined],
  ])
    expect([remote, await sent(remote, hosts)]).toEqual([remote, expected]);
  expect(await sent("https://ghe.example/a/b.git")).toBeUndefined();
});

test("a remote whose HEAD names no branch is built on at the user's own branch", async ({ world }) => {
  const [project, remote] = [world.project(), world.folder()];
  remote.git("init", "-q", "--bare", "-b", "master");
  project.git("remote", "add", "origin", remote.dir);
  await expect(openRemote(workspaceOf(project), "origin")).rejects.toThrow("has no branch");
  project.git("push", "-q", "origin", "main");
  expect(await openRemote(workspaceOf(project), "origin")).toMatchObject({
    base: "main",
    tip: project.git("rev-parse", "HEAD"),
  });
});

test("untracked credentials stay out of a baseline, in a repository and in a plain folder", async ({ world }) => {
  const secret = {
    ".env": "A=1",
    "api/.ENV.production": "A=1",
    ".npmrc": "//npm.example/:_authToken=made-up\r\n",
    "deploy.pem": "-----BEGIN PRIVATE KEY-----",
    "account.json": '{ "private_key": "made-up" }',
    "pfc.yaml": "\ufefflanes: 2\r\nnotify:\r\n  - https://hooks.example/made-up\r\n",
  };
  const plain = {
    ".env.example": "A=",
    "api/.npmrc": "//npm.example/:_authToken=$TOKEN",
    "cert.pem": "-----BEGIN CERTIFICATE-----",
    "ci.yml": "- notify: [",
    "other.yaml": "notify: curl https://hooks.example/$TOPIC",
    "v.env/lib.py": "",
  };
  const ignored = { ".gitignore": "*.local\n", ".env.local": "A=1" };
  for (const git of [true, false]) {
    const folder = (git ? world.project() : world.folder()).write({ ...secret, ...plain, ...ignored });
    const workspace = workspaceOf(folder, git);
    expect((await uncommittedFiles(workspace, [])).sort()).toEqual([...Object.keys(plain), ".gitignore"].sort());
    expect((await credentialFiles(workspace)).map(({ path }) => path).sort()).toEqual(
      [...Object.keys(secret), ".env.local"].sort(),
    );
    if (!git) continue;
    folder.git("add", ".env");
    expect(await uncommittedFiles(workspace, [])).toContain(".env");
  }
});

test("a preparer's files leave every commit that the user gets, and the owner's own stay", async ({ world }) => {
  const project = world.project({ ".pfc/own": "own", ".pfc/both": "own" });
  const git = new Git(project.dir);
  const from = project.git("rev-parse", "HEAD");
  const baseline = project.commit({ '.pfc/b "é".sh': "made", ".pfc/both": "made" }, "Prepare");
  const first = project.commit({ "a.cost": "1" }, "Première");
  project.git("checkout", "-q", "-b", "lane", baseline);
  project.commit({ "b.cost": "1" }, "Lane");
  project.git("checkout", "-q", "main");
  project.git("merge", "-q", "-m", "Merge", "lane");
  const main = project.git("rev-parse", "HEAD");
  const state: any = { prepared: { from }, baseline: { commit: baseline }, main: { commit: main } };

  const plain = await forUser(git, state, main);
  const history = (commit: string) => project.git("log", "--topo-order", "--format=%s %an %at", commit).split("\n");
  expect(history(plain)).toEqual(history(main).filter((line) => !line.startsWith("Prepare")));
  expect(project.git("log", "-m", "--format=", "--name-only", `${from}..${plain}`)).not.toContain(".pfc");
  expect(project.git("diff", "--name-only", from, plain)).toBe("a.cost\nb.cost");
  expect(await forUser(git, state, first)).toBe(project.git("rev-parse", `${plain}^`));
  expect(project.git("for-each-ref", "refs/pfc")).toBe("");
  expect(await withPrepared(git, state, plain)).toBe(project.git("rev-parse", "main^{tree}"));
});

test("an agent's commit closes none of the user's issues, and the user's own commits stay as they are", async ({
  world,
}) => {
  const project = world.project();
  const state: any = { baseline: { commit: project.git("rev-parse", "HEAD") } };
  const own = project.commit({}, "Fixes #1");
  project.git("commit", "--allow-empty", "--author=lane-1 <lane-1@pfc.invalid>", "-m", "Été\n\nIt fixes #3");
  const main = project.commit({ "a.cost": "1" }, "Fixes #2");
  const git = new Git(project.dir);
  const copy = await forUser(git, state, main);
  expect(project.git("log", "-2", "--format=%B", copy)).toBe("Fixes #2\n\nÉté\n\nIt fixes #\u200b3");
  expect([project.git("rev-parse", `${copy}~2`), project.git("diff", main, copy)]).toEqual([own, ""]);
  expect(await forUser(git, state, own)).toBe(own);
});

test("apply brings what the files lack, whatever the user has taken, undone or edited", async ({ world }) => {
  const run = world.project({ ".gitignore": "*.pt\n" });
  const found = run.git("rev-parse", "HEAD");
  const earlier = run.commit({ "a.cost": "1\n" });
  const result = run.commit({ "b.cost": "1\n" });
  const apply = async (a: string, starts: object) => {
    const folder = world.folder().write({ "a.cost": a, "b.cost": "100\n" });
    const others = { taken: [], offered: [], ...starts };
    return (await applyResult(run.path(".git"), workspaceOf(folder, false), found, result, others)).files;
  };
  expect(await apply("100\n", { taken: [earlier] })).toEqual(["a.cost", "b.cost"]);
  expect(await apply("2\n", { taken: [earlier] })).toEqual(["b.cost"]);
  expect(await apply("1\nmine\n", { offered: [earlier] })).toEqual(["b.cost"]);
  await expect(apply("100\nmine\n", { taken: [earlier] })).rejects.toThrow("a.cost");
  await expect(apply("2\n", { offered: [earlier] })).rejects.toThrow("a.cost");

  run.write({ "best.pt": "", "file.pt": "", "folder/in.pt": "", "other.pt": "" });
  expect(await ignoredInTheWay(workspaceOf(run), ["a.cost", "new", "best.pt", "file.pt/in", "folder"])).toEqual([
    "best.pt",
    "file.pt",
    "folder/in.pt",
  ]);
});

test("every output that fits is kept, and each that is lost is named and counted", async ({ world }) => {
  const small = Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`logs/${index}`, "x"]));
  const out = world.folder().write({ ...small, "model.pt": Buffer.alloc(5 * 2 ** 20) });
  symlinkSync("model.pt", out.path("link"));
  if (process.platform === "linux") writeFileSync(Buffer.from(out.path("café"), "latin1"), "x");
  const keep = async (file) => {
    const bytes = await buffer(file);
    return { id: createHash("sha256").update(bytes).digest("hex"), bytes: bytes.length };
  };
  const all = await keepOutputs(out.dir, 6 * 2 ** 20, keep);
  expect(all.files.map(({ path }) => path)).toEqual(
    expect.arrayContaining([...Object.keys(small), "model.pt", ...(process.platform === "linux" ? ["caf%E9"] : [])]),
  );
  expect([all.left_out, all.lost]).toEqual([[expect.stringMatching(/^link: /)], undefined]);
  const tight = await keepOutputs(out.dir, 2 ** 20, keep);
  expect([tight.left_out[0], tight.lost]).toEqual([expect.stringMatching(/^model.pt: its 5 MiB/), 1]);
  const full = await keepOutputs(out.dir, 6 * 2 ** 20, (file) => keep(file).then(() => Promise.reject("ENOSPC")));
  expect([full.left_out[0], full.lost]).toEqual(["model.pt: it could not be stored: ENOSPC", all.files.length]);
});

test("a notification is worth another try only if it has surely not arrived", async ({ world, onTestFinished }) => {
  const server = createServer((request, response) => {
    if (request.url === "/hang-up") request.resume().on("end", () => request.socket.destroy());
    else if (request.url !== "/slow") response.writeHead(Number(request.url.slice(1))).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const fate = (target: string, timeoutMs?: number) =>
    send(target, { text: "" } as any, world.dir, timeoutMs).then(
      () => "sent",
      (error) => (error instanceof Unconfirmed ? "perhaps" : "not"),
    );
  expect(await Promise.all([`${url}/slow`, "sleep 60"].map((target) => fate(target, 50)))).toEqual([
    "perhaps",
    "perhaps",
  ]);
  const targets = [
    `${url}/200`,
    `${url}/hang-up`,
    `${url}/504`,
    `${url}/503`,
    `http://127.0.0.1:${await freePort()}`,
    "exit 1",
  ];
  expect(await Promise.all(targets.map((target) => fate(target)))).toEqual([
    "sent",
    "perhaps",
    "perhaps",
    "not",
    "not",
    "not",
  ]);
});

test("all targets share one look at the status, and one that never answers is told once", async ({
  onTestFinished,
}) => {
  let heard = 0;
  const server = createServer((request) =>
    request.resume().on("end", () => {
      heard++;
      request.socket.destroy();
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close();
  });
  const [{ state }, folder] = [new Night(), new RunFolder("night")];
  const record = ({ target, keys }) => keys.map((key) => state.notified.add(`${target} ${key}`));
  const status = vi.fn(() => liveStatusOf(folder, state, {}));
  const targets = ["a", "b", "c"].map((path) => `http://127.0.0.1:${(server.address() as any).port}/${path}`);
  const notifier = new Notifier({ state, folder, record, subscribe() {} } as any, targets, status);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(status).toHaveBeenCalledTimes(4);

  state.abandoned = { audit: "audit-1", reason: "no answer" };
  vi.advanceTimersByTime(15_000);
  await notifier.pause();
  await notifier.finish();
  expect([heard, state.notified.size]).toEqual([6, 3]);
  expect(notifier.warnings()[0]).toContain("may have missed a message");
});
