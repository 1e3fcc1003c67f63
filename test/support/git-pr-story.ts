import { expect } from "vitest";
import { agentProgram, contextOf, promptOf } from "./agents.ts";
import { GATE } from "./world.ts";

/** A whole run of the git-pr flow, told once with jobs in process and once on Redis. */
export async function gitPrStory(world) {
  const project = world.project();
  const [a, b] = [
    agentProgram(world, { turn: "improve; decided; report progress 'a was here'" }),
    agentProgram(world, { turn: "improve; decided" }),
  ];
  const { code, stdout } = await project.pfc(
    "run",
    "lower the cost",
    ...GATE,
    "-a",
    `cmd/${a},cmd/${b}`,
    ...world.flags,
    "-p",
    "budget.turns=2,lanes=3",
  );
  expect(code).toBe(0);
  expect(stdout).toMatch(/300 at the baseline, 240 at best: 20% better\. 6 merges/);
  const status = await project.status();
  expect(status).toMatchObject({ state: "ended", flow: "git-pr", baseline: { score: 300 }, main: { score: 240 } });
  const started = (await project.events("turn_started")).filter(({ lane }) => lane === "lane-2");
  expect(started.map(({ role, agent }) => [role, agent])).toEqual([
    ["lane_2_actor_a", `cmd/${a}`],
    ["lane_2_actor_b", `cmd/${b}`],
  ]);

  const prompt = promptOf(world, "lane-2-2");
  for (const part of [
    "lower the cost",
    "idea of lane-2",
    "The number to beat",
    "progress: a was here",
    "HEAD:lane-2/",
    "pfc evaluate",
    "nobody will answer",
    "moved to the current main",
  ]) {
    expect(prompt).toContain(part);
  }
  expect(contextOf(world, "lane-2-2")).toMatchObject({
    task: "lower the cost",
    lanes: ["lane-1", "lane-2", "lane-3"],
    mission: { title: "idea of lane-2" },
  });

  expect(project.git("status", "--porcelain")).toBe("");
  expect(project.read("a.cost")).toBe("100\n");
  expect(project.git("rev-parse", `pfc/${status.run_id}`)).toBe(status.main.commit);
  expect((await (await project.result()).pfc("verify", "--key", status.key)).stdout).toContain("Verified: 6 steps");
  expect((await project.pfc("apply")).code).toBe(0);
  expect(project.git("rev-parse", "HEAD")).toBe(status.main.commit);
  expect(world.processes()).toEqual([]);
}
