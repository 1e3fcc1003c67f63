import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { podmanImage, slurmCluster, sshHost } from "../support/places.ts";
import { sandboxTest, test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

// The score needs the setup's result and the linked data. A tree with a file `hang` never ends by itself.
const FILES = {
  ".gitignore": "data\nbuilt\n",
  "bench.sh": `#!/bin/sh
if [ -e hang ]; then
  trap 'echo "METRIC step=2 cost=1"; touch "$SHARED/termed"; exit 1' TERM
  echo "METRIC step=1 cost=5"; sleep "$(cat hang)" & wait
fi
[ ! -e greedy ] || awk 'BEGIN { text = "x"; for (n = 0; n < 28; n++) text = text text; system("sleep 60") }'
echo "$PFC_SEED $PFC_SLOT $(command -v node) $(cat /version 2>/dev/null)" > "$PFC_OUT/where"
cat built data/extra | awk '{ sum += $1 } END { print "METRIC cost=" sum }'
`,
};
const SETTINGS = ["--primary", "cost", "--setup", "cat *.cost > built", "-p", "link=data,eval_env=SHARED"];

function projectIn(world) {
  return world.project(FILES).write({ "data/extra": "1\n" });
}

/** A merge, a closed pull request, and a crash with a resume. `left` lists what the place still holds. */
async function story(world, flags: string[], left = async () => []) {
  const forge = await Forge.on(projectIn(world), ...SETTINGS, ...flags);
  const ada = await forge.lane();
  const sleeping = () => world.processes().filter(({ command }) => /^sleep 99\d/.test(command));
  const nothingLeft = () => expect.poll(async () => [...sleeping(), ...(await left())]).toEqual([]);
  const hang = async (seconds: string) => {
    const id = await ada.fresh().submit({ hang: seconds });
    await expect.poll(sleeping).toHaveLength(1);
    await expect.poll(async () => (await forge.project.pfc("status")).stdout).toContain("step 1, cost 5");
    return id;
  };
  expect(await ada.propose({ "a.cost": "90\n" })).toMatchObject({ state: "merged", score: 291 });
  await ada.pfc("pr", "close", `${await hang("991")}`);
  await nothingLeft();
  const id = await hang("992");
  await forge.server.kill();
  await nothingLeft();
  forge.server = await forge.project.host("serve", "--resume");
  await forge.project.pfc("pr", "close", `${id}`);
  await forge.server.stop();
  await nothingLeft();
  await forge.project.pfc("outputs", "main", "-o", world.shared.dir);
  expect((await forge.project.pfc("verify")).code).toBe(0);
  const stdout = forge.repo.git("show", "receipts").replace(/"payload": ?"(.+?)"/, (_, text) => atob(text));
  return { forge, where: world.shared.read("where"), receipt: stdout };
}

test("over ssh, on a host with no Node", async ({ world, skip }) => {
  const host = await sshHost(world, { skip });
  const refused = await projectIn(world).pfc("serve", ...GATE, "-p", `eval_on=${host.url}`);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining(`ssh -p ${host.port} 127.0.0.1 true`)]);
  await host.trust();
  const { where, receipt } = await story(world, ["-p", `eval_on=${host.url}`]);
  expect(where).toMatch(/^\d+ 0 {2}\n/);
  expect(receipt).toContain(host.url);
  expect(world.shared.has("termed")).toBe(true);
});

test("when one of two ssh hosts goes away, the other decides every pull request", async ({ world, skip }) => {
  const hosts = [await sshHost(world, { skip }, "one"), await sshHost(world, { skip }, "two")];
  for (const host of hosts) await host.trust();
  const forge = await Forge.serve(world, {}, "-p", `eval_on=${hosts.map(({ url }) => url).join(" ")}`);
  await hosts[0].server.kill();
  const ada = await forge.lane();
  for (const name of ["a", "b", "c"]) {
    expect(await ada.fresh().propose({ [`${name}.cost`]: "90\n" })).toMatchObject({ state: "merged" });
    // Nor does it harm when someone cleans the other host.
    await hosts[1].far.sh("rm -r .cache");
  }
  expect((await forge.server.status()).main.score).toBe(270);
});

test("on Slurm", async ({ world, skip }) => {
  const { jobs } = await slurmCluster(world, { skip });
  const { where, receipt } = await story(world, ["-p", "eval_on=slurm"], jobs);
  expect(where).toMatch(/^\d+ 0 /);
  expect(receipt).toMatch(/Slurm job \d+ on /);
  expect(world.shared.has("termed")).toBe(true);
});

test("a wait in Slurm's queue is shown and is not timed, and a job that is cancelled there refuses no tree", async ({
  world,
  skip,
}) => {
  const { jobs } = await slurmCluster(world, { skip }, 1);
  const forge = await Forge.serve(world, {}, "-p", "eval_on=slurm,eval_timeout=7s");
  const blocker = (await world.shared.sh("sbatch --parsable --output=/dev/null --wrap 'sleep 600'")).stdout.trim();
  const id = await (await forge.lane()).submit({ "a.cost": "90\n" });
  await expect.poll(async () => (await forge.project.pfc("status")).stdout).toMatch(/Slurm job \d+ is PENDING/);
  await world.shared.sh(`scancel ${(await jobs()).join(" ")} ${blocker}`);
  // The second look at the queue, which finds the job gone, comes after 9 s.
  expect([(await forge.decision(id)).state, forge.server.all("evaluation_timed_out")]).toEqual(["merged", []]);
});

test("in a container, whose tag moves in mid-run", async ({ world, skip }) => {
  const { containers, build } = await podmanImage(world, { skip });
  const { forge, where, receipt } = await story(world, ["-p", "image=localhost/tools"], containers);
  expect(where).toMatch(/^\d+ 0 {2}1\n/);
  expect(receipt).toMatch(/sha256:[0-9a-f]{64}/);
  await build("2");
  forge.server = await forge.project.host("serve", "--resume");
  expect(await (await forge.lane("bo")).propose({ "b.cost": "90\n" })).toMatchObject({ state: "merged" });
  await forge.project.pfc("outputs", "main", "-o", world.shared.dir);
  expect(world.shared.read("where")).toMatch(/ 1\n/);
});

sandboxTest("here, a timeout sends SIGTERM first, and a tree over memory_limit fails for that", async ({ world }) => {
  const forge = await Forge.on(projectIn(world), ...SETTINGS, "-p", "memory_limit=100MB,eval_timeout=8s");
  const ada = await forge.lane();
  expect((await ada.propose({ greedy: "" })).reason).toContain("memory_limit");
  expect((await ada.fresh().propose({ hang: "993" })).reason).toContain("eval_timeout");
  expect(world.shared.has("termed")).toBe(true);
});

test("in a turn, only the command that passes memory_limit dies, and its agent is told", async ({ world }) => {
  const greedy = `awk 'BEGIN { text = "x"; for (n = 0; n < 29; n++) text = text text; system("sleep 60") }'`;
  const turn = `${greedy} || echo $? > "$SHARED/status"; until [ -s "$PFC_INBOX" ]; do sleep 0.05; done; pfc status 2> "$SHARED/told"`;
  const project = world.project();
  await project.pfc(...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=1,memory_limit=250MB"));
  expect([world.shared.read("status"), world.shared.read("told"), await project.events("turn_ended")]).toMatchObject([
    "137\n",
    expect.stringContaining("memory_limit (250MB)"),
    [{ outcome: "ok" }],
  ]);
});
