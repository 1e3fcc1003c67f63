import { expect, test } from "vitest";
import { liveView } from "../../cli/show/live-view.ts";

test("the live view fits its window, shows held lanes first, and has colour only when allowed", () => {
  const lanes = Array.from({ length: 64 }, (_, index) => ({
    name: `lane-${index + 1}`,
    state: index === 60 ? "held" : "working",
    turns: 1,
    mission: "\u001b[2Jm".repeat(50),
    activity: "a".repeat(200),
  }));
  const status: any = {
    state: "running",
    headline: [{ code: "score", text: "Score: 2 at the baseline, 1 at best: 50% better." }],
    gauges: [{ name: "Cost", used: "$5.00", limit: "$10.00", share: 0.5 }],
    lanes,
    flags: [],
    warnings: [],
  };
  const plain = liveView(status, Array(10).fill("event"), { columns: 60, rows: 24, colour: false });
  expect(plain.split("\n").length).toBeLessThan(24);
  expect(Math.max(...plain.split("\n").map((line) => line.length))).toBeLessThan(60);
  expect(plain).toMatch(/50% of the budget.*\n\nlane-61 +held/);
  expect(plain).not.toContain("\u001b");
  expect(liveView(status, [], { columns: 60, rows: 24, colour: true })).toContain("\u001b[31mlane-61");
});
