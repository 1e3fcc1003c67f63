import { test as base } from "vitest";
import { sandboxProblem } from "../../platform/sandbox.ts";
import { need } from "./programs.ts";
import { World } from "./world.ts";

function worldTest(prepare: (world: World, context) => unknown) {
  return base.extend<{ world: World }>({
    world: async ({ skip, onTestFailed }, use) => {
      const world = new World();
      onTestFailed(() => console.error(world.started.map(({ stderr }) => stderr.slice(-3000)).join("")));
      try {
        await prepare(world, { skip });
        await use(world);
      } finally {
        await world.close();
      }
    },
  });
}

export const test = worldTest(() => {});

export const sandboxTest = worldTest((_world, context) => need(context, "bwrap", sandboxProblem()));

export const redisTest = worldTest(async (world, context) => {
  need(context, "redis-server");
  world.flags.push("--redis", (await world.redis()).url);
});
