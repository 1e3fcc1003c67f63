import { expect, test } from "vitest";
import { answerForError } from "../../lanes/backends/errors.ts";
import { Sessions } from "../support/sessions.ts";

const MINUTE = 60_000;
const DONE = { reply: { status: "done" } };

test("a run ends at its target, tells the turn under way, and goes on only for a new target", () => {
  const run = new Sessions("target=280").play().decide("Close", 281).play();
  const turn = run.start();
  run.decide("There", 280).start();
  expect(run.events.at(-1)).toMatchObject({ type: "interjected", text: expect.stringContaining("target of 280") });
  expect([run.end(turn).playOut(), run.state.ended]).toMatchObject([0, { reason: "finished", limit: "target" }]);
  expect([run.resume().playOut(), run.state.ended.limit]).toEqual([0, "target"]);
  expect(run.resume({ target: 0 }).start().purpose).toBe("turn");
});

test("a baseline that is at the target already pays for no plan", () => {
  expect(new Sessions("goal=max,target=-1").playOut()).toBe(0);
});

test("patience counts from the last gain, across a crash", () => {
  const run = new Sessions("patience=1h")
    .play()
    .play({ ms: 50 * MINUTE })
    .decide("A win", 290);
  run
    .play({ ms: 40 * MINUTE })
    .decide("A loss")
    .resume();
  expect([run.playOut({ ms: 7 * MINUTE }), run.state.ended.limit]).toEqual([3, "patience"]);
  expect(run.resume().playOut()).toBe(0);
  expect(run.resume({ patience: "2h" }).playOut({ ms: 10 * MINUTE })).toBe(6);
});

test("waiting for a provider uses up no patience", () => {
  const run = new Sessions("patience=1h").play().play(answerForError("usage limit", { resetsAt: 300 * MINUTE }, 0));
  expect(run.playOut({ ms: 10 * MINUTE })).toBe(6);
});

test("with no gate, both rules go by the lanes' best score", () => {
  const run = new Sessions("flow=chase,patience=1h,target=100")
    .play()
    .play({ ms: 50 * MINUTE })
    .measure("Better", 200);
  run.play({ ms: 50 * MINUTE }).measure("Not as good", 250);
  expect([run.playOut({ ms: 6 * MINUTE }), run.state.ended.limit]).toEqual([2, "patience"]);
  expect([run.resume({ patience: "9h" }).measure("Best", 100).playOut(), run.state.ended.limit]).toEqual([0, "target"]);
});

test("a git-pr run goes on when its lanes are done", () => {
  expect(new Sessions().playOut(DONE, 50)).toBe(50);
});

test("in chase a lane that is done rests until there is news for it, and the run ends when all rest", () => {
  const run = new Sessions("flow=chase,lanes=2").play();
  const [first, second] = [run.start(), run.start()];
  run.end(first, DONE).end(second).resume();
  const offering = run.start();
  expect([offering.lane, run.start()]).toEqual(["lane-2", undefined]);
  const saved = { commit: "offer", tree: "offer", head: "offer" };
  run.end(offering, { saved, reply: { status: "done", deliverable: { title: "Take this", integration_notes: "" } } });
  const woken = run.start();
  expect(woken.lane).toBe("lane-1");
  expect([run.end(woken, DONE).playOut(), run.state.ended]).toMatchObject([
    0,
    { reason: "finished", message: "Every lane is done." },
  ]);
  expect(run.resume().playOut()).toBe(0);
  run.record({ type: "steered", lane: "lane-2", text: "Look at b" }).resume();
  expect([run.playOut(DONE), run.state.lanes.get("lane-2").turns]).toEqual([1, 3]);
});
