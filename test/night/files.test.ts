import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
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

test("pfc clean frees old saves, and keeps the last one, measured commits and local branches", async ({ world }) => {
  const loser =
    "git checkout -q -b idea; echo 500 > a.cost; git commit -qam Lose; pfc evaluate; git reset -q --hard HEAD^; git commit -q --allow-empty -m Local; git checkout -q main";
  const { project, repo } = await night(world, [`${loser}; echo 1 > checkpoint`, "echo 2 > checkpoint"]);
  expect((await project.pfc("clean")).stdout).toContain("old saves freed");
  const has = async ({ commit }) => (await repo.sh(`git cat-file -e ${commit}`)).code === 0;
  const commits = [
    ...(await project.events("turn_ended")).map((turn) => turn.saved),
    (await project.events("receipt_issued")).at(-1),
  ];
  expect(await Promise.all(commits.map(has))).toEqual([false, true, true]);
  expect(repo.git("log", "-1", "--format=%s", "refs/pfc/clones/lane-1/idea")).toBe("Local");
  expect((await project.pfc("run", "--resume", "-p", "budget.turns=3")).code).toBe(0);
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
