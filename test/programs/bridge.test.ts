import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { GitHub, SECRET } from "../support/github.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { freePort, GATE } from "../support/world.ts";

async function onGitHub(world, context, more = "", files = {}) {
  const [project, repo] = [world.project(files), world.folder()];
  repo.git("clone", "-q", "--bare", project.dir, ".");
  const github = await new GitHub(repo).start(context);
  const clone = world.folder();
  clone.git("clone", "-q", repo.dir, ".");
  Object.assign(world.env, { PFC_BRIDGE_TOKEN: "forge-token", PFC_BRIDGE_SECRET: SECRET });
  world.flags.push("-p", `bridge.kind=github,bridge.repo=acme/solver,bridge.url=${github.url}${more}`);
  return { github, project, clone };
}

test("GitHub: only writers cause code to run, each delivery counts once, and a fork's new push needs approval again", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const { github, project, clone } = await onGitHub(world, { skip, onTestFinished });
  clone.commit({ "a.cost": "1\n" });
  const [forked, sameRepo] = [github.propose(clone, 1, "stranger", true), github.propose(clone, 2, "stranger", false)];
  sameRepo.labels = ["stranger"];
  github.comments.push({ id: 1, number: 1, author: "stranger", body: `/pfc measure ${forked.sha}` });
  clone.git("reset", "-q", "--hard", "origin/main");
  clone.commit({ "b.cost": "90\n" });
  // Opened while the server was down, and last in the list.
  const own = github.propose(clone, 3, "writer", false);
  project.write({ "private.txt": "never committed", "c.cost": "100\n0\n" });
  const { server, repo } = await Forge.on(project);
  const deliver = (body, options = {}) => github.deliver(server.url, body, options);
  const commentOn = (number, text) =>
    github.until(() => github.comments.find((one) => one.number === number && one.body.includes(text)));
  await commentOn(3, "290 against main's 300");
  expect(github.statuses.at(-1)).toMatchObject({ sha: own.sha, state: "success", context: "pfc" });

  forked.labels = ["writer"];
  const approval = github.payload("labeled", forked, "writer");
  expect(await deliver(approval, { secret: "wrong" })).toBe(401);
  const huge = request(`${server.url}/webhooks/github`, {
    method: "POST",
    headers: { "content-length": 26 * 2 ** 20 },
  }).on("error", () => {});
  huge.flushHeaders();
  expect((await once(huge, "response"))[0].statusCode).toBe(413);
  huge.destroy();
  expect(server.all("bridge_delivery")).toEqual([]);
  expect(await deliver(github.payload("labeled", forked, "stranger"))).toBe(202);

  // The fork moves after the writer labelled it, and the label's delivery comes last.
  clone.git("reset", "-q", "--hard", forked.sha);
  clone.commit({ "a.cost": "2\n" });
  const moved = github.propose(clone, 1, "stranger", true);
  expect(await deliver(github.payload("synchronize", moved, "stranger"))).toBe(202);
  expect([
    await deliver(approval, { id: "once" }),
    await deliver(approval, { id: "once" }),
    await deliver(approval),
  ]).toEqual([202, 200, 200]);
  own.labels = ["writer"];
  await deliver(github.payload("labeled", own, "writer"));
  await commentOn(3, "Merged");
  expect(server.all("pr_opened").map(({ lane }) => lane)).toEqual(["upstream-3"]);
  expect(repo.git("for-each-ref", "refs/pfc/upstream/pull-[12]")).toBe("");
  expect(github.comments.filter(({ author }) => author === "pfc")).toHaveLength(1);

  await deliver(github.payload("labeled", moved, "writer"));
  await commentOn(1, "Merged: 192");
  await github.until(
    () =>
      github.branch("pfc/main") === repo.git("rev-parse", "main") && github.pulls.some(({ ref }) => ref === "pfc/main"),
  );
  expect(github.pulls).toHaveLength(4);
  expect(server.stderr).toContain("leaves out what you have not committed: c.cost, private.txt");
  expect(github.repo.git("log", "--all", "--format=%s", "--", "private.txt", "c.cost")).toBe("Start");
  expect(github.faults).toEqual([]);
});

test("GitHub: a run that took uncommitted files pushes nothing when it is resumed with the bridge", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const flags = [...world.flags];
  const { github, project } = await onGitHub(world, { skip, onTestFinished });
  await (await project.write({ "private.txt": "never committed" }).host("serve", ...GATE, ...flags)).event(
    "receipt_issued",
  );
  await project.pfc("stop", "--now");
  const server = await project.host("serve", "--resume", ...world.flags);
  expect((await server.event("bridge_paused")).reason).toContain("files that you had not committed");
  await server.stop();
  expect(github.repo.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("GitHub: outside commits are adopted, a conflict pauses the mirror, and an outage stalls nothing", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const { github, project, clone } = await onGitHub(world, { skip, onTestFinished }, ",bridge.direct=true");
  let down = true;
  github.interfere = (response) => down && Boolean(response.writeHead(429, { "retry-after": "3" }).end());
  const forge = await Forge.on(project);
  const { server } = forge;
  const ada = await forge.lane();
  expect((await ada.propose({ "a.cost": "50\n" })).state).toBe("merged");
  expect((await server.status()).warnings[0]).toContain("The bridge will try again");
  down = false;
  await github.until(() => github.branch("main") === forge.main() && github.branch(`pfc/${forge.start.run_id}/ada`));
  await github.until(() => github.calls.some(({ route }) => route === "pulls/list"));
  const retried = github.calls.filter(({ route }) => route === "issues/list-comments-for-repo").map(({ at }) => at);
  expect(retried.length).toBeGreaterThanOrEqual(2);
  for (const [index, at] of retried.slice(1).entries()) expect(at - retried[index]).toBeGreaterThanOrEqual(2990);

  const poke = () => github.deliver(server.url, github.payload("opened", { number: 9, sha: forge.main() }, "writer"));
  clone.git("pull", "-q");
  clone.commit({ "c.cost": "120\n" });
  clone.git("push", "-q");
  await poke();
  expect(await server.event("main_moved", { how: "adoption" })).toMatchObject({ score: 270 });
  await github.until(() => github.branch("main") === forge.main());

  clone.git("pull", "-q");
  github.gitIsDown = true;
  const theirs = clone.commit({ "a.cost": "60\n" });
  clone.git("push", "-q");
  ada.fresh().commit({ "a.cost": "40\n" });
  await ada.propose();
  github.gitIsDown = false;
  expect((await server.event("bridge_paused")).reason).toContain("conflicts with main in a.cost");
  expect([github.branch("main"), (await server.status()).warnings]).toEqual([
    theirs,
    expect.arrayContaining([expect.stringContaining("The mirror is paused")]),
  ]);
  clone.git("fetch", "-q", forge.start.repo, "main");
  clone.git("merge", "-q", "-X", "theirs", "FETCH_HEAD");
  await clone.pfc("adopt", "HEAD", "--run", forge.start.run_id);
  await github.until(() => github.branch("main") === forge.main());
  expect((await server.event("bridge_paused", {}, 2)).reason).toBeUndefined();
});

test("GitHub: agents' code starts no workflow, a refused branch blocks no other, and a renewed token is used", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const { github, project, clone } = await onGitHub(world, { skip, onTestFinished }, "", {
    ".github/workflows/ci.yml": "on: push\n",
  });
  github.repo.write({ "hooks/update": "#!/bin/sh\ncase $1 in */eve/*) exit 1;; esac\n" });
  Object.assign(world.env, {
    PFC_BRIDGE_TOKEN: "",
    PFC_BRIDGE_TOKEN_FILE: world.folder("keys").write({ token: "first" }).path("token"),
  });
  const forge = await Forge.on(project, "--protect", "*.lock");
  const [eve, ada] = [await forge.lane("eve"), await forge.lane()];
  const refs = () => github.repo.git("for-each-ref", "--format=%(refname)");
  await eve.propose({ "a.cost": "200\n" });
  await ada.propose({ "a.cost": "50\n" });
  await github.until(
    () => refs().includes(`refs/pfc/${forge.start.run_id}/ada/topic-1-2`) && github.pulls.length === 1,
  );
  expect(refs().match(/refs\/heads\/.*/g)).toEqual(["refs/heads/main", "refs/heads/pfc/main", "refs/heads/receipts"]);
  expect((await forge.server.status()).warnings).toEqual([expect.stringMatching(/The forge refused 1 push.*eve/)]);

  world.folder("keys").write({ token: "second" });
  clone.commit({ "🚀.lock": "" });
  await github.deliver(forge.server.url, github.payload("opened", github.propose(clone, 2, "writer", false), "writer"));
  expect((await github.until(() => github.statuses[0])).description).toContain("?.lock");
  expect(github.calls.at(-1).authorization).toBe("token second");

  const mirrored = forge.main();
  await ada.fresh().propose({ "a.cost": "40\n", ".github/workflows/ci.yml": "on: push # and more\n" });
  expect([(await forge.server.event("bridge_paused")).reason, github.branch("pfc/main")]).toEqual([
    expect.stringContaining("bridge.workflows"),
    mirrored,
  ]);
});

test("GitHub: no agent's message closes an issue, and --from gives no other host the token", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const { github, project } = await onGitHub(world, { skip, onTestFinished });
  const forge = await Forge.on(project);
  const ada = (await forge.lane()).write({ "a.cost": "1\n" });
  ada.git("commit", "-qam", "Fixes #3", "--author", "lane-1 <lane-1@pfc.invalid>");
  expect((await ada.propose()).reason).toContain("would close an issue");
  expect((await ada.fresh().propose({ "a.cost": "1\n" })).state).toBe("merged");
  await github.until(() => github.pulls.length > 0);
  expect(github.repo.git("log", "--all", "--grep=Fixes")).toBe("");

  const heard = [];
  const other = createServer((asked, answer) => answer.writeHead(heard.push(asked.headers.authorization) && 401).end());
  await once(other.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void other.close());
  await world.folder().pfc("serve", "--from", `http://127.0.0.1:${(other.address() as any).port}/x`, ...world.flags);
  expect(heard).toEqual([undefined]);
});

test("GitHub: the bridge's Git goes through the user's proxy", async ({ world, skip, onTestFinished }) => {
  const { github, project } = await onGitHub(world, { skip, onTestFinished });
  // The name leads nowhere, so only the proxy, which is the mock itself, can answer for it.
  project.git("config", "--global", "http.http://forge.invalid.proxy", github.url);
  const forge = await Forge.on(project, "-p", `bridge.url=http://forge.invalid,bridge.api_url=${github.url}/api/v3`);
  await github.until(() => github.branch("pfc/main"));
  expect(github.branch("pfc/main")).toBe(forge.main());
});

test("GitHub: a writer's /pfc review asks for one audit", async ({ world, skip, onTestFinished }) => {
  const { github, project } = await onGitHub(world, { skip, onTestFinished });
  github.comments.push(
    { id: 1, number: 1, author: "stranger", body: "/pfc review" },
    { id: 2, number: 1, author: "writer", body: "/pfc review lane-2\r\n" },
  );
  const server = await project.host(
    ...runArgs(project, { turn: "sleep 0.5; test -z $PFC_BRIDGE_TOKEN" }, "-f", "mission", "--lanes", "2", ...GATE),
  );
  expect(await server.event("audit_opened")).toMatchObject({ triggers: ["review"], targets: ["lane-2"] });
  await server.event("turn_ended", { outcome: "ok" });
  expect(server.all("review_requested")).toHaveLength(1);
});

test("Gitea: a better pull request gets a status and a comment and merges on the label; a worse one is refused", async ({
  world,
  skip,
}) => {
  const gitea = need({ skip }, "gitea");
  const [home, port] = [world.folder(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const server_ = `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${url}/\nLFS_START_SERVER=true\nDISABLE_SSH=true\nOFFLINE_MODE=true\n`;
  const rest =
    "[database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\n[security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[webhook]\nALLOWED_HOST_LIST=loopback\n[cron.update_checker]\nENABLED=false\n[log]\nLEVEL=Info\n";
  home.write({ "app.ini": `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true\nWORK_PATH=${home.dir}\n${server_}${rest}` });
  const cli = `${gitea} -w ${home.dir} -c ${home.path("app.ini")}`;
  const made = await home.sh(
    `${cli} migrate >/dev/null && ${cli} admin user create --admin --username acme --password long-password --email acme@example.com --must-change-password=false --access-token`,
  );
  const token = /\b[0-9a-f]{40}\b/.exec(made.stdout)?.[0];
  expect(token, made.stdout + made.stderr).toBeDefined();
  await home.start([...cli.split(" "), "web"]).says(/Starting new Web server/);
  const api = async (path: string, body?: object): Promise<any> =>
    (
      await fetch(`${url}/api/v1${path}`, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: { authorization: `token ${token}`, "content-type": "application/json" },
      })
    ).json();
  const eventually = (look: () => Promise<unknown>) => expect.poll(look, { interval: 200 });
  await eventually(() => api("/version")).toHaveProperty("version");

  await api("/user/repos", { name: "solver", default_branch: "main" });
  const [repo, remote, project] = [
    "/repos/acme/solver",
    `http://acme:${token}@127.0.0.1:${port}/acme/solver.git`,
    world.project(),
  ];
  await world.home.sh("git lfs install");
  project.commit({ ".gitattributes": "*.bin filter=lfs -text\n", "first.bin": "first" });
  await project.sh("git lfs install --local");
  await project.push(remote, "main");
  Object.assign(world.env, { PFC_BRIDGE_TOKEN: token, PFC_BRIDGE_SECRET: SECRET });
  const forge = await Forge.on(
    world.folder(),
    "--from",
    `${url}/acme/solver.git`,
    "-p",
    `bridge.kind=gitea,bridge.repo=acme/solver,bridge.url=${url}`,
  );
  const { server, project: elsewhere } = forge;
  await api(`${repo}/hooks`, {
    type: "gitea",
    active: true,
    events: ["push", "pull_request", "issue_comment"],
    config: { url: `${server.url}/webhooks/gitea`, content_type: "json", secret: SECRET },
  });
  const label = await api(`${repo}/labels`, { name: "pfc:merge", color: "#00aa00" });

  for (const [name, cost, measured, decided, state] of [
    ["better", "40", "240 against main's 300", "Merged", "success"],
    ["worse", "900", "1100 against main's 240", "Refused", "failure"],
  ]) {
    project.git("checkout", "-q", "-b", name, "main");
    const sha = project.commit({ "a.cost": `${cost}\n` });
    await project.push(remote, name);
    const { number } = await api(`${repo}/pulls`, { head: name, base: "main", title: name });
    const comments = async () => (await api(`${repo}/issues/${number}/comments`)).map(({ body }) => body);
    await eventually(comments).toEqual([expect.stringContaining(measured)]);
    await api(`${repo}/issues/${number}/labels`, { labels: [label.id] });
    await eventually(comments).toEqual([expect.stringMatching(new RegExp(`${decided}.*\n\nReceipt`))]);
    expect((await api(`${repo}/commits/${sha}/status`)).statuses).toMatchObject([{ context: "pfc", status: state }]);
  }

  await eventually(async () => (await api(`${repo}/pulls?state=open`)).map(({ head }) => head.ref)).toContain(
    "pfc/main",
  );
  expect((await elsewhere.status()).main.score).toBe(240);
  const ada = await forge.lane();
  await ada.propose({ "c.cost": "99\n", "second.bin": "from a lane" });
  await eventually(async () => (await api(`${repo}/branches/pfc/main`)).commit.id).toBe(forge.main());
  const clone = world.folder();
  await clone.sh(`git clone -q -b pfc/main ${remote} .`);
  expect(clone.read("second.bin")).toBe("from a lane");
  expect((await clone.pfc("verify")).stdout).toContain("Verified: 2 steps of main");

  // A team that has no bridge gets the result with pfc publish.
  const teams = world.folder();
  await teams.sh(`git clone -q ${remote} . && git config user.name Owner && git config user.email owner@example.com`);
  const plain = await Forge.on(teams);
  const bo = await plain.lane("bo");
  for (const [cost, gain] of [
    [70, "10% better"],
    [40, "20% better"],
  ]) {
    await bo.fresh().propose({ "b.cost": `${cost}\n` });
    const { json } = await teams.start([...world.pfc, "publish", "--json"], { env: { GITEA_TOKEN: token } }).exited;
    const own = (await api(`${repo}/pulls?state=open`)).filter(({ head }) => head.ref === json.branch);
    expect(own).toMatchObject([{ html_url: json.url, body: expect.stringContaining(`${gain}`) }]);
  }
  await plain.server.stop();

  // A stranger's fork runs nothing until a writer labels it.
  await api("/admin/users", {
    username: "stranger",
    email: "stranger@example.com",
    password: "long-password",
    must_change_password: false,
  });
  await api(`${repo}/forks?sudo=stranger`, {});
  project.git("checkout", "-q", "-b", "fork", "main");
  project.commit({ "b.cost": "10\n" });
  await project.push(remote.replace("/acme/solver", "/stranger/solver"), "fork");
  const delivered = server.all("bridge_delivery").length;
  const { number } = await api(`${repo}/pulls?sudo=stranger`, { head: "stranger:fork", base: "main", title: "fork" });
  await server.event("bridge_delivery", {}, delivered + 1);
  await api(`${repo}/issues/${number}/labels`, { labels: [label.id] });
  const approved = (await server.event("pr_opened", { lane: `upstream-${number}` })).seq;
  expect(server.all("bridge_delivery").find(({ approval }) => approval?.number === number).seq).toBeLessThan(approved);
  await server.event("main_moved", { score: 149 });

  // Published to a fork, the pull request goes to its parent.
  teams.git("remote", "add", "mine", remote.replace("/acme/solver", "/stranger/solver"));
  const publish = [...world.pfc, "publish", "--remote", "mine"];
  const toFork = () => teams.start(publish, { env: { GITEA_TOKEN: token } }).exited;
  const { stdout, stderr } = await toFork();
  const opened = stdout.trim();
  expect([opened, (await toFork()).stdout], stderr).toEqual([expect.stringContaining("/acme/solver/pulls/"), stdout]);
  expect(await api(`${repo}/pulls/${opened.split("/").at(-1)}`)).toMatchObject({
    html_url: opened,
    head: { repo: { full_name: "stranger/solver" } },
  });
});
