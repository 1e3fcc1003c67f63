import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { contextOf, promptOf, runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { GATE, PROJECT } from "../support/world.ts";

test("rounds leaves three branches, a leaderboard and no lane directories", async ({ world }) => {
  const alone = 'mkdir "$SHARED/scoring" || exit 1; sleep 0.1; rmdir "$SHARED/scoring"';
  const project = world.project({ "bench.sh": PROJECT["bench.sh"].replace("\n", () => `\n${alone}\n`) });
  const turn = `echo $((100 - N * PFC_TURN)) > $FILE; report progress ok ",\\"share\\":\\"tip $N.$PFC_TURN\\""`;
  const { code, stdout } = await project.pfc(
    ...runArgs(project, { turn }, "-f", "rounds", "--rounds", "2", ...GATE, "-p", "eval_concurrency=3"),
  );
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining("Best lane: lane-3, because it ends with the best score, 294"),
  ]);
  const { run_id, dir } = await project.status();
  expect(
    [
      ["", "a"],
      ["-lane-2", "b"],
      ["-lane-3", "c"],
    ].map(([suffix, file]) => project.git("show", `pfc/${run_id}${suffix}:${file}.cost`)),
  ).toEqual(["98", "96", "94"]);
  expect(JSON.parse(readFileSync(`${dir}/leaderboard.json`, "utf8")).best.map(({ score }) => score)).toEqual([
    294, 296, 298,
  ]);
  expect(existsSync(`${dir}/work`)).toBe(false);
  expect([project.git("status", "--porcelain"), project.git("log", "--format=%s")]).toEqual(["", "Start"]);
  expect(contextOf(world, "lane-1-1").round).toMatchObject({ stance: "builder", shares: [] });
  expect(contextOf(world, "lane-1-2").round.shares.sort()).toEqual(["lane-2: tip 2.1", "lane-3: tip 3.1"]);
  expect(promptOf(world, "lane-1-2")).toMatch(/Your stance: skeptic[\s\S]*\*\*297\*\* \(lane-3\)/);

  await project.pfc("run", "--resume", "--rounds", "3");
  await project.pfc("apply");
  expect(project.read("c.cost")).toBe("91\n");
});

test.for<[string[], number]>([
  [[], 2],
  [["--no-early-stop"], 3],
  [["--minutes", "0.0001"], 1],
])("rounds with %j, where all are done in round 2, plays %d", async ([args, played], { world }) => {
  const project = world.folder().write(PROJECT);
  const turn = "if [ $N = 1 ] || [ $PFC_TURN = 2 ]; then report done finished; fi";
  await project.pfc(...runArgs(project, { turn }, "-f", "parallel-chase", "--rounds", "3", "--lanes", "2", ...args));
  expect(await project.events("round_started")).toHaveLength(played);
});
