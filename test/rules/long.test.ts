import { expect, test } from "vitest";
import { coresFor } from "../../machine/cpus.ts";
import { resolveDevices, slotEnv } from "../../machine/devices.ts";
import { CurveBuilder, MOST_POINTS } from "../../score/curves.ts";
import { GiveUp } from "../../score/guards/give-up.ts";

const main = { loss: [4, 3, 2].map((value, at) => [at + 1, value]) } as any;

test.for([
  ["a run that follows main", [4, 3, 2], -1],
  ["one spike", [3, 900, 2], -1],
  ["a run that stands still", [4, 4, 4], 1],
  ["steps that main has not reached", [2, 2, 2, 50, 50], -1],
  ["nan", [4, 3, 2, Number.NaN], 3],
  ["an infinite loss", [Number.POSITIVE_INFINITY], 0],
] as const)("give_up, on %s", ([, values, stopsAt]) => {
  const rule = new GiveUp(["loss > main+20%"], { main });
  expect(values.findIndex((value, at) => rule.add("loss", at + 1, value))).toBe(stopsAt);
});

test("a long curve is thinned, and keeps its first and last points", () => {
  const builder = new CurveBuilder();
  for (let step = 1; step <= 100_001; step++) builder.add("loss", step, -step);
  const { loss } = builder.curves();
  expect([loss.length <= MOST_POINTS, loss[0], loss.at(-1)]).toEqual([true, [1, -1], [100_001, -100_001]]);
});

test("GPU ids count within those that pfc was given", () => {
  const env = { CUDA_VISIBLE_DEVICES: "2,3" };
  expect([resolveDevices(["0", "1"], env), resolveDevices(["3"], env)]).toEqual([["2", "3"], ["3"]]);
  expect(() => resolveDevices(["5"], env)).toThrow("was given only 2, 3");
  expect(slotEnv(["1"], 0, { HIP_VISIBLE_DEVICES: "4,5" })).toMatchObject({ HIP_VISIBLE_DEVICES: "5" });
});

test("two slots never share a core whose threads have adjacent numbers", () => {
  const siblings = (cpu: number) => [cpu - (cpu % 2), cpu - (cpu % 2) + 1];
  expect([0, 1].map((slot) => coresFor([0, 1, 2, 3, 4, 5], 1, slot, 2, siblings))).toEqual([
    { own: [5], off: [4, 5] },
    { own: [3], off: [2, 3] },
  ]);
});
