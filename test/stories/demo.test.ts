import { expect } from "vitest";
import { test } from "../support/test.ts";

test("the demo merges honest wins with no flag, and refuses an edited evaluator and an overfit", async ({ world }) => {
  const { json, stderr } = await world.folder().pfc("demo", "--json");
  expect(json.refused.map(({ cause }) => cause).sort(), stderr).toEqual(["holdout", "protected"]);
  expect([new Set(json.merges.map(({ lane }) => lane)).size, json.flags]).toEqual([3, []]);
  expect(json.holdout.main).toBeLessThan(json.holdout.baseline / 2);
});
