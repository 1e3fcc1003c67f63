import { existsSync } from "node:fs";
import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { need } from "../support/programs.ts";
import { sandboxTest, test } from "../support/test.ts";
import { Folder, GATE } from "../support/world.ts";

async function night(world, turns: string[], ...more: string[]) {
  const project = world.project({ ".gitignore": "*.tmp\n" });
  const turn = `case $PFC_TURN in ${turns.map((script, index) => `${index + 1}) ${script};;`).join(" ")} esac`;
  const { json } = await project.pfc(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", `budget.turns=${turns.length}`, "--json", ...more),
  );
  const repo = new Folder(world, json.repo);
  expect((await project.events("turn_ended")).map(({ outcome, error }) => error ?? outcome)).toEqual(
    turns.map(() => "ok"),
  );
  return {
    project,
    report: json,
    repo,
    saved: repo.git("ls-tree", "-r", "--name-only", "refs/pfc/lanes/lane-1").split("\n"),
  };
}

const NEST =
  "git init -q lib; git init -q lib/inner; echo x | tee lib/a lib/b.tmp lib/inner/c; git init -q added; (cd added; echo y > d; git add d; git commit -qm d); git add added";

test.for(["git-pr", "chase"])(
  "%s: nested repositories are saved as files, and outlive pfc clean",
  async (flow, { world }) => {
    const { project, report, saved } = await night(world, [NEST, "true"], "-f", flow);
    expect(saved.filter((path) => path.includes("/"))).toEqual(["added/d", "lib/a", "lib/inner/c"]);
    expect(promptOf(world, "lane-1-2")).toMatch(/added\/\.git.*nested repository's history/);
    expect(promptOf(world, "lane-1-2")).not.toContain("no work of its own");
    if (flow === "chase") return;
    expect((await project.pfc("clean")).stdout).toContain("has the only copy of");
    expect(project.git("-C", `${report.dir}/work/lanes/lane-1/repo/added`, "log", "--format=%s")).toBe("d");
  },
);

test("locked files, a damaged index and a half-done merge cost no turn", async ({ world }) => {
  const { saved } = await night(world, [
    "mkdir d; echo x | tee new d/inner a.cost; chmod 000 new d a.cost",
    "cat new d/inner; echo junk > .git/index",
    "git commit -qam One; git checkout -q -b other HEAD^; echo 5 > a.cost; git commit -qam Two; git merge main || true",
    "test -e .git/MERGE_HEAD",
  ]);
  expect(saved).toEqual(expect.arrayContaining(["new", "d/inner"]));
  expect(promptOf(world, "lane-1-4")).toContain("A merge is half done");
});

test("a large stray file stays in the clone, and both the lane and the owner are told", async ({ world }) => {
  const { project, report, saved } = await night(world, ["truncate -s 1G stray; echo x > notes", "test -e stray"]);
  expect([saved.includes("notes"), saved.includes("stray")]).toEqual([true, false]);
  for (const text of [promptOf(world, "lane-1-2"), report.warnings[0], (await project.pfc("clean")).stdout])
    expect(text).toContain("stray");
});

test("pfc clean frees old saves, and keeps measured commits, a clone's refs, and its files until asked", async ({
  world,
}) => {
  const loser =
    "git checkout -q -b idea; echo 500 > a.cost; git commit -qam Lose; pfc evaluate; git reset -q --hard HEAD^; git commit -q --allow-empty -m Local; git checkout -q main";
  const ignored =
    "truncate -s 2M best.tmp; mkdir notes.tmp cache.tmp; echo x | tee notes.tmp/a cache.tmp/CACHEDIR.TAG; git tag lone $(git commit-tree -m Tagged HEAD^{tree}); git notes add -m Noted";
  const { project, repo, report } = await night(
    world,
    [`${loser}; echo 1 > checkpoint`, `echo 2 > checkpoint; ${ignored}`],
    "--setup",
    "touch built.tmp",
  );
  const best = `${report.dir}/work/lanes/lane-1/repo/best.tmp`;
  expect((await project.pfc("clean")).stdout).toMatch(/only copy of best.tmp \(2 MiB\), notes.tmp\/ \(2 bytes\)\. /);
  expect(existsSync(best)).toBe(true);
  expect((await project.pfc("clean", "--force")).stdout).toContain("clones and checkouts removed");
  expect(existsSync(best)).toBe(false);
  expect(repo.git("log", "--format=%s", "refs/pfc/clone-refs/lane-1/tags/lone")).toBe("Tagged");
  expect(repo.git("grep", "-h", "", "refs/pfc/clone-refs/lane-1/notes/commits")).toBe("Noted");
  const has = async ({ commit }) => (await repo.sh(`git cat-file -e ${commit}`)).code === 0;
  const commits = [
    ...(await project.events("turn_ended")).map((turn) => turn.saved),
    (await project.events("receipt_issued")).at(-1),
  ];
  expect(await Promise.all(commits.map(has))).toEqual([false, true, true]);
  expect(repo.git("log", "-1", "--format=%s", "refs/pfc/clones/lane-1/idea")).toBe("Local");
  expect((await project.pfc("run", "--resume", "-p", "budget.turns=3")).code).toBe(0);
});

sandboxTest("lanes get no untracked credentials, no notify URL and no token from a log", async ({ world }) => {
  const project = world.project({ ".gitignore": "*.tmp\n.env.local\n" }).write({
    ".env": "KEY=made-up",
    ".env.local": "KEY=made-up",
    "linked.env": "KEY=asked-for",
    "pfc.yaml": `notify: cat > /dev/null; true https://hooks.example/made-up\n`,
  });
  const look = `{ cat linked.env; grep -rs made-up . ${project.dir}; git log -p --all | grep made-up; } >> "$SHARED/seen" || true`;
  const args = runArgs(project, { turn: `${look}; touch best.tmp` }, ...GATE, "--link", "linked.env");
  const { stdout, stderr } = await project.pfc(...args, "-f", "rounds", "--lanes", "1", "--rounds", "1");
  expect(world.shared.read("seen")).toBe("KEY=asked-for");
  expect(stderr).toContain("do not get .env, which may hold credentials");
  expect(stdout + stderr).not.toMatch(/token=|pfc_[0-9a-f]/);
  // This flow frees its clones as it ends.
  expect(stdout).toContain("it has the only copy of best.tmp");

  // Here the lane works in the workspace itself, and pfc saves that for the other lanes.
  await project.pfc(...args, "-f", "chase", "--lanes", "1", "-p", "budget.turns=1");
  expect(world.shared.read("seen")).toBe("KEY=asked-forKEY=asked-for");
  const saves = new Folder(world, (await project.status()).repo);
  expect(saves.git("log", "-p", "--all")).not.toContain("made-up");

  project.git("add", "pfc.yaml");
  expect(await project.pfc(...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("give it in PFC_NOTIFY"),
  });
});

test("--from starts no new run on a clone that it cannot update, and still resumes one", async ({ world }) => {
  const [source, here] = [world.project(), world.folder()];
  const serve = ["serve", "--from", `file://${source.dir}`, ...GATE];
  const first = await here.host(...serve);
  await first.event("receipt_issued");
  await first.stop();
  await source.sh("mv .git gone");
  expect(await here.pfc(...serve, "-p", "resume_mode=fresh")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("could not be brought up to date"),
  });
  expect((await here.host(...serve)).stderr).toContain("Resuming run");
});

test("without a sandbox, a Unix socket fits in TMPDIR", async ({ world, skip }) => {
  need({ skip }, "python3");
  await night(world, ["python3 -c 'import multiprocessing; multiprocessing.Manager()'"], "-p", "sandbox=none");
});

test("pfc apply follows a workspace that has moved", async ({ world }) => {
  const { project, report } = await night(world, ["improve; decided"]);
  await project.sh("mv $PWD ../moved");
  expect((await world.folder().pfc("apply", "--run", report.run_id)).stderr).toContain(
    "If it has moved, run this there",
  );
  await world.folder("moved").pfc("apply", "--run", report.run_id);
  expect(world.folder("moved").read("a.cost")).toBe("90\n");
});
