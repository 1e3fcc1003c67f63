import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { GitHub } from "../support/github.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

test("notify tells of a held lane once, through a failure and a resume, and of the end", async ({
  world,
  onTestFinished,
}) => {
  const heard = [];
  let refusals = 0;
  const hook = createServer(async (request, response) => {
    const body = await json(request);
    if (refusals++ === 0) return response.writeHead(503).end();
    heard.push(body);
    response.end();
  });
  await once(hook.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void hook.close());
  Object.assign(world.env, {
    PFC_NOTIFY: `http://127.0.0.1:${(hook.address() as any).port}/private-topic`,
    SOME_KEY: "sk-not-for-chat",
  });
  const turn = `env > "$SHARED/env"; [ $N = 1 ] || { echo "<!channel> @everyone $PFC_TOKEN $SOME_KEY" >&2; exit 1; }; [ $PFC_TURN != 1 ] || { improve; decided; }; await never`;
  const project = world.project();
  const first = await project.host(...runArgs(project, { turn }, ...GATE, "--lanes", "2", "--label", "Night one"));
  await Promise.all([first.event("notified"), first.event("pr_merged")]);
  expect((await project.pfc("status")).stdout).toMatch(/^Needs you: lane-2 is held/);
  const waiting = project.pfc("wait");
  await first.kill();
  expect((await waiting).code).toBe(1);

  const second = await project.host("run", "--resume");
  await second.event("lane_held", {}, 2);

  await second.stop();
  expect(heard).toMatchObject([
    { event: "attention", attention: [{ code: "lane_held", lane: "lane-2" }], content: heard[0].text },
    {
      event: "ended",
      text: expect.stringMatching(
        /^pfc run Night one has ended.*Gain: 3.33% better. Cost: an unknown amount. Next: pfc apply/,
      ),
    },
  ]);
  expect(JSON.stringify(heard)).not.toMatch(/pfc_|sk-not|<!|@everyone/);
  const seen = [JSON.stringify(await project.events()), first.stderr, world.shared.read("env")];
  expect([seen.join().includes("private-topic"), (await project.pfc("wait")).code]).toEqual([false, 0]);
});

test("a command in notify gets one line on stdin, from doctor too", async ({ world }) => {
  await world.project().pfc("doctor", "--test-notify", "-p", 'notify=cat > "$SHARED/told"');
  expect(JSON.parse(world.shared.read("told")).text).toBe("This is a test from pfc doctor.");
});

test("publish pushes clean commits, opens a pull request, updates it, takes it back, and never overwrites a teammate", async ({
  world,
  skip,
  onTestFinished,
}) => {
  const remote = world.folder();
  remote.git("init", "-q", "--bare", "-b", "main");
  const github = await new GitHub(remote).start({ skip, onTestFinished });
  const project = world.project();
  for (const [key, value] of [
    ["user.name", "Owner"],
    ["user.email", "owner@example.com"],
    ["remote.origin.url", `${github.url}/acme/solver.git`],
  ])
    project.git("config", key, value);
  project.git("push", "-q", remote.dir, "main");
  project.write({ "pfc.yaml": "lanes: 1\n" });
  const forge = await Forge.on(project);
  const ada = await forge.lane();
  await ada.propose(
    { "a.cost": "90\n" },
    "-o",
    "title=Trim a",
    "-o",
    `hypothesis=See ${ada.dir}/a.cost, @team. Fixes #3`,
  );
  await ada.fresh().propose({ "b.cost": "80\n" }, "-o", "title=Trim b");
  const before = [project.git("status", "--short"), project.git("rev-parse", "HEAD")];

  const { branch, body, url } = (await project.pfc("publish", "--json")).json;
  const subjects = () => remote.git("log", "--format=%an: %s", `main..${branch}`).split("\n");
  expect([url, subjects()]).toEqual([null, ["Owner: Trim b", "Owner: Trim a"]]);
  expect(body).toMatch(
    /10% better.* from 300 to 270. This branch has exactly the code[\s\S]*Trim a[\s\S]*Why: See …\/a.cost[\s\S]*How to verify[\s\S]*bench.sh/,
  );
  expect(body + remote.git("log", "--stat", branch)).not.toMatch(new RegExp(`${world.dir}|pfc.yaml|#3|@team`));

  world.env.GH_ENTERPRISE_TOKEN = "token";
  expect([(await project.pfc("publish")).stderr, github.calls]).toEqual([expect.stringContaining("GH_HOST=127."), []]);
  world.env.GH_HOST = new URL(github.url).host;
  expect((await project.pfc("publish", "--json")).json.url).toMatch(/^https:/);
  const whole = github.branch(branch);
  await project.pfc("publish", "--only", "2");
  expect([github.pulls, github.faults, subjects()]).toMatchObject([
    [{ body: expect.stringContaining("300 without them, and 280 with them") }],
    [],
    ["Owner: Trim b"],
  ]);

  await project.pfc("revert", "1", "2", "--reason", "They cheat");
  expect((await project.pfc("publish")).stdout).toContain("now equals main. Closed https:");
  expect([subjects(), github.pulls[0].state, github.faults]).toEqual([[""], "closed", []]);
  // A team may have merged a change before the owner saw its fault.
  remote.git("update-ref", "refs/heads/main", `${whole}^`);
  await project.pfc("publish");
  expect([subjects(), remote.git("show", `${branch}:a.cost`)]).toEqual([['Owner: Revert "Trim a"'], "100"]);

  remote.git(
    "update-ref",
    `refs/heads/${branch}`,
    remote.git("commit-tree", "-p", branch, "-m", "Mine", `${branch}^{tree}`),
  );
  expect((await project.pfc("publish")).stderr).toContain("has commits that pfc did not put there");
  expect([project.git("status", "--short"), project.git("rev-parse", "HEAD")]).toEqual(before);
});

test("flagged merges leave a run only with the owner's word, and apply brings the rest after --only", async ({
  world,
  skip,
}) => {
  need({ skip }, "script");
  const project = world.project({ "a.cost": "9000\n0\n0\n0\n100\n", ".gitignore": "*.pt\n" });
  const remote = world.folder();
  remote.git("clone", "-q", "--bare", project.dir, ".");
  await project.sh(
    `git remote add origin ${remote.dir}; git config user.name Owner; git config user.email o@example.com`,
  );
  const forge = await Forge.on(project);
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "1\n0\n0\n0\n100\n" }, "-o", "title=Store the answer");
  await ada.fresh().propose({ "a.cost": "1\n0\n0\n0\n90\n" });
  ada.fresh().write({ "best.pt": "the lane's" }).git("add", "-f", "best.pt");
  await ada.propose({ "a.cost": "1\n0\n0\n0\n80\n" });
  await forge.server.stop();

  for (const command of [["apply"], ["apply", "--only", "1"], ["publish"]])
    expect(await project.pfc(...command)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/#1: Store the answer\n +Flag: [\s\S]*--flagged/),
    });
  const atTerminal = (answer: string) => project.sh("script -qec 'pfc apply' /dev/null", { input: `${answer}\n` });
  expect(await atTerminal("n")).toMatchObject({ code: 1, stdout: expect.stringContaining("Take 1 flagged merge?") });
  expect([project.git("status", "--short"), remote.git("branch", "--list", "pfc/*")]).toEqual(["", ""]);
  expect((await project.pfc("publish", "--flagged")).code).toBe(0);

  expect((await project.pfc("apply", "--only", "2")).code).toBe(0);
  project.write({ "best.pt": "the owner's" });
  const { stderr } = await project.pfc("apply", "--flagged");
  expect([stderr.includes("Git ignores: best.pt. Move"), stderr.includes("git merge")]).toEqual([true, false]);
  project.write({ "best.pt": null, "a.cost": "9000\n0\n5\n0\n90\n" });
  expect((await project.pfc("apply", "--flagged")).stderr).toContain("pfc apply --only 1,3");
  project.git("checkout", "a.cost");
  expect((await atTerminal("y")).code).toBe(0);
  expect([project.read("a.cost"), project.read("best.pt")]).toEqual(["1\n0\n0\n0\n80\n", "the lane's"]);
  expect((await project.pfc("apply")).stdout).toContain("nothing to apply");

  // The next run's result has that merge too.
  project.git("checkout", "a.cost");
  project.git("reset", "-q", "--hard", "HEAD^");
  await (await project.host("serve", "--after", forge.start.run_id)).stop();
  expect((await project.pfc("apply")).stderr).toContain(`#1 of run ${forge.start.run_id}: Store the answer`);
});

test("runs and compare tell two runs apart, and say when their evaluators differ", async ({ world }) => {
  const project = world.project();
  const run = (label: string, turns: number, ...more: string[]) =>
    project.pfc(
      ...runArgs(
        project,
        { turn: `improve; decided; report progress Done ',"cost_usd":1'` },
        ...GATE,
        "--lanes",
        "1",
        "--label",
        label,
        ...more,
      ),
      ...["-p", `budget.turns=${turns},resume_mode=fresh`],
    );
  await run("<short>", 1);
  await run("long", 2, "--eval", "sh bench.sh");
  expect((await project.pfc("runs")).stdout).toMatch(
    /long +git-pr +cmd\S+ +ended +300 +280 +6.67% better +\$2.00 +\S+ +Its budget.turns/,
  );
  const compare = async (...more: string[]) => (await project.pfc("compare", "<short>", "LONG", ...more)).stdout;
  expect(await compare()).toMatch(
    /^Warning: Their evaluators differ in eval[\s\S]*Gain against cost[\s\S]*\$2.00 +3.33% better +6.67% better/,
  );
  expect(JSON.parse(await compare("--json")).runs.map(({ steps }) => steps.at(-1).score)).toEqual([290, 280]);
  expect(await compare("--format", "html")).toMatch(/&(lt|#60);short.*Gain against time/s);
});

test("text, Markdown and HTML reports name the same pull requests, each once", async ({ world }) => {
  // A tree with a file `wild` scatters so widely that its comparison ends undecided.
  const bench =
    '#!/bin/sh\necho >> "$SHARED/runs"; n=$(wc -l < "$SHARED/runs")\nif [ -e wild ]; then echo >> "$SHARED/wild"; echo $((100 + $(wc -l < "$SHARED/wild") % 2 * 700)); else echo $(($(cat a.cost) + n % 3)); fi\n';
  const forge = await Forge.serve(world, { "bench.sh": bench, "a.cost": "1000" }, "-p", "noise=timing,repeats=4");
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "500" }, "-o", "title=The winner");
  await ada.fresh().propose({ "a.cost": "2000" }, "-o", "title=The loser");
  expect(await ada.fresh().propose({ wild: "" }, "-o", "title=The open one")).toMatchObject({ outcome: "undecided" });
  for (const format of ["text", "markdown", "html"]) {
    const { stdout } = await forge.project.pfc("report", "--format", format);
    const counts = ["The winner", "The loser", "The open one"].map((title) => stdout.split(title).length - 1);
    expect([format, counts, stdout.includes("Not decided")]).toEqual([format, [1, 1, 1], true]);
  }
});
