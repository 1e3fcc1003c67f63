import { expect } from "vitest";
import { agentProgram, promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const BUILD_ON_IT = `pfc history unrolling > "$SHARED/found"
  pfc history --show "$(head -1 "$SHARED/found" | cut -d' ' -f1)" > "$SHARED/shown"
  eval "$(sed -n 's/^To build on it, in a clone: //p' "$SHARED/shown")"; cp a.cost "$SHARED/built"`;

test("an idea that lost in turn 1 is found by another lane in turn 20, and by a lane of the next run", async ({
  world,
}) => {
  const project = world.project();
  const turn = `case $N-$PFC_TURN in
  1-1) echo 130 > a.cost; git commit -qam "Unroll the inner loop"; pfc evaluate; git reset -q --hard origin/main; touch "$SHARED/lost"
       report no_result "Loops are not the bottleneck" ',"evidence":["a flat profile"]';;
  1-2) report blocked "needs a GPU";;
  2-1) await lost; improve -o title="Trim b"; decided;;
  2-20) ${BUILD_ON_IT};; esac`;
  const { stdout, stderr } = await project.pfc(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "2", "-p", "budget.turns=20"),
  );
  expect(world.shared.read("found"), stderr).toMatch(
    /^\w{10} lane-1 worse 330: Unroll the inner loop\n +330 against 300, 10% worse \| a.cost\n/,
  );
  expect([world.shared.read("shown"), world.shared.read("built")]).toEqual([expect.stringContaining("+130"), "130\n"]);
  expect(stdout).toMatch(
    /What did not work\n.*lane-1: Unroll the inner loop\n +330 against 300.*\n.*Loops are not.*\n.*own claim/,
  );
  const first = await project.status();
  expect((await project.pfc("history", "flat", "profile", "--json")).json.entries).toMatchObject([
    { id: "lane-1-turn-1" },
  ]);

  await project.pfc("steer", "no caching");
  await project.pfc("clean");
  const refused = await project.pfc("run", "--resume", "--protect", "bench.sh");
  expect(refused.stderr).toContain(`pfc run --after ${first.run_id}`);
  const digest = async () =>
    (
      await project.sh(
        `cd ${first.dir}; find . -type f ! -name '*.db-*' ! -name '*.db' | sort | xargs sha256sum; pfc log --json --run ${first.run_id}`,
      )
    ).stdout;
  const before = await digest();
  project.commit({ "c.cost": "50\n" });
  await world.shared.sh("rm built *.prompt");
  const agent = agentProgram(world, { turn: BUILD_ON_IT });
  const next = await project.pfc(
    "run",
    "--after",
    first.run_id,
    "--protect",
    "bench.sh",
    "-a",
    `cmd/${agent}`,
    "--lanes",
    "1",
    "-p",
    "budget.turns=1",
  );
  expect(world.shared.read("found"), next.stderr).toMatch(
    /^[\w-]+\/\w{10} lane-1 worse 330 \(another policy\): Unroll/,
  );
  expect(world.shared.read("built")).toBe("130\n");
  expect(promptOf(world, "plan-0")).toMatch(
    /no caching[\s\S]*another policy[\s\S]*What worked:\n- "Trim b"[\s\S]*What did not work:\n- "Unroll/,
  );
  expect([(await project.status()).baseline.score, await digest()]).toEqual([240, before]);

  expect([(await project.pfc("verify")).code, (await project.pfc("apply")).code, project.read("b.cost")]).toEqual([
    0,
    0,
    "90\n",
  ]);
});

test("a revert still holds two runs later, and a workspace that conflicts starts nothing", async ({ world }) => {
  const forge = await Forge.serve(world);
  const { project } = forge;
  const ada = await forge.lane();
  await ada.propose({ "a.cost": "1\n" });
  await ada.fresh().propose({ "b.cost": "90\n" });
  await project.pfc("revert", "1", "--reason", "It stores the answers");
  expect((await ada.pfc("history", "--outcome", "reverted")).stdout).toMatch(
    /^pr-1 ada reverted 201.*\n +It stores the answers/,
  );
  await forge.server.stop();

  project.write({ "b.cost": "95\n" });
  expect((await project.pfc("serve", "--after", forge.start.run_id)).stderr).toMatch(
    /Nothing was started.*both changed b.cost.*git merge/,
  );
  project.write({ "b.cost": "100\n" });
  const second = await Forge.on(project, "--after", forge.start.run_id);
  await second.server.stop();
  const third = await Forge.on(project, "--after", second.start.run_id);
  expect(third.costs()).toEqual([100, 90, 100]);
  expect(await (await third.lane()).propose({ "a.cost": "1\n" })).toMatchObject({
    cause: "reverted",
    reason: expect.stringContaining("It stores the answers"),
  });
  expect((await project.pfc("history", "--best", "--json")).json[0].entries[0]).toMatchObject({
    score: 191,
    other_policy: false,
  });

  // A service manager gives the same command again.
  await third.server.kill();
  expect((await (await project.host("serve", "--after", second.start.run_id, ...GATE)).status()).run_id).toBe(
    third.start.run_id,
  );
});

test("a plain folder whose result was applied and edited goes on in another flow", async ({ world }) => {
  const project = world.project();
  await project.sh("rm -rf .git");
  await project.pfc(
    ...runArgs(
      project,
      { turn: "improve; decided" },
      ...GATE,
      "-f",
      "mission",
      "--lanes",
      "2",
      "-p",
      "budget.turns=1,global_audit_hours=1",
    ),
  );
  const { run_id } = await project.status();
  await project.pfc("apply", "--only", "1");
  const agent = agentProgram(world, { turn: "report done finished" });
  project.write({ "c.cost": "7\n" });
  const { stdout, stderr } = await project.pfc(
    "run",
    "--after",
    run_id,
    "-f",
    "chase",
    "-a",
    `cmd/${agent}`,
    "-p",
    "budget.turns=5",
  );
  expect(stdout, stderr).toMatch(/has ended. Every lane is done.\nScore: 187 at the baseline/);
  expect(["a", "b", "c"].map((name) => project.read(`${name}.cost`))).toEqual(["90\n", "90\n", "7\n"]);
});
