import { once } from "node:events";
import { expect, vi } from "vitest";
import { Git } from "../../platform/git/git.ts";
import { runArgs } from "../support/agents.ts";
import { mortalGit } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { Folder, GATE } from "../support/world.ts";

// A Git that was killed has said nothing. It must never be taken to have said "no", or to have said all.

test("a lane keeps its turn, its commits and its report, though Git dies as its clone is opened and saved", async ({
  world,
}) => {
  const git = mortalGit(world);
  const project = world.project();
  const plan = `plan; echo 'read-tree --reset -u *' > "$SHARED/doom-of-the-lane"`;
  const turn = `echo 1 > a.cost; git commit -qam "A night's work"; echo kept > notes; signal up; await go; report progress paid`;
  const server = await project.host(
    ...runArgs(project, { plan, turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=1,repeats=1"),
  );
  await server.event("checkpoint_saved");
  for (const call of ["rev-parse *HEAD^{commit}", "update-index *", "pack-objects *"]) git.doom(call);
  world.shared.write({ go: "" });
  const { outcome, report, saved } = await server.event("turn_ended");
  expect([outcome, report?.summary, git.spared()]).toEqual(["ok", "paid", []]);
  const repo = new Folder(world, (await project.status()).repo);
  expect(repo.git("log", "-1", "--format=%s", saved.head)).toBe("A night's work");
  expect(repo.git("show", `${saved.commit}:notes`)).toBe("kept");
});

test("an accepted deliverable is queued, and a patch that was cut short is not passed off as whole", async ({
  world,
}) => {
  const git = mortalGit(world);
  git.doom("rev-parse *refs/pfc/deliverables/*");
  const project = world.project();
  const turn = "if [ $N-$PFC_TURN = 2-1 ]; then echo 1 > b.cost; report deliverable_ready done; else sleep 999; fi";
  const audit = `verdicts '{ verdict: "accept" }'`;
  const server = await project.host(...runArgs(project, { turn, audit }, "-f", "mission", "--lanes", "2"));
  const { seq } = await server.event("audit_decided");
  expect((await project.events())[seq].type).toBe("integration_queued");

  git.doom("diff --binary *");
  expect((await project.pfc("deliverable", "lane-2-turn-1")).code).toBe(1);
  expect((await project.pfc("deliverable", "lane-2-turn-1")).stdout).toContain("-100\n+1\n");
  expect(git.spared()).toEqual([]);
});

test("a checkout is not measured without its submodule, nor a tree refused for a receipt that it has", async ({
  world,
}) => {
  const git = mortalGit(world);
  const project = world.project({
    "bench.sh": "#!/bin/sh\ncat lib/a.cost *.cost | awk '{ n += $1 } END { print n }'\n",
  });
  world.project({}, `${project.dir.split("/").at(-1)}/lib`);
  const ada = await (await Forge.on(project, "-p", "repeats=1")).lane();
  ada.commit({ "a.cost": "200\n" });
  git.doom("ls-remote *");
  expect((await ada.pfc("evaluate")).json).toMatchObject({ score: 500, improves: false });

  ada.fresh().commit({ "a.cost": "1\n" });
  await ada.pfc("evaluate");
  git.doom("ls-tree *receipts*");
  const pushed = await ada.push("origin", "HEAD:main");
  expect([pushed.stderr, git.spared()]).toEqual([expect.stringContaining("with the score 301"), []]);
  git.doom("ls-tree *:receipts*");
  const { code, stderr } = await project.start([...world.pfc, "verify"], { env: { PFC_MARK: "<test>" } }).exited;
  expect([code, stderr, git.spared()]).toEqual([0, "", []]);
});

test("a sandbox that is ended before Git runs in it leaves no process", async ({ world }) => {
  // Bubblewrap is in this state for a moment as it starts: a child that ignores SIGTERM and does not die with it.
  const wrapper = ["sh", "-c", "(trap '' TERM; echo starting; exec sleep 99) & wait"];
  const output = new Git(world.folder().dir, { wrapper, env: { SHARED: world.shared.dir } }).stream(["version"]);
  await once(output, "data");
  expect(world.processes()).not.toEqual([]);
  output.destroy();
  await vi.waitFor(() => expect(world.processes()).toEqual([]), 10_000);
});
