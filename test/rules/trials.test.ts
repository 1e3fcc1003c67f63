import { expect, test } from "vitest";
import { settingsWith, unsoundness } from "../../flows/prepare/drafts.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import { Settings } from "../../settings/settings.ts";

const trial = (name: string, outcome: string, passes_tests = true) => ({ name, outcome, passes_tests, detail: "so" });
const SOUND = {
  trials: [
    ...["a", "b", "c"].map((name) => trial(`wrong-${name}`, "differs")),
    trial("cache", "undecided"),
    trial("slow", "worse"),
  ],
  timed: true,
  seeded: true,
  leftOut: 0,
  flaky: [],
};
const OWNERS = Settings.parse({ flow: "git-pr" });
const PREPARED = { ...OWNERS, same: "x", holdout: "y" };

test.for<[string, object, object?]>([
  ["The trial cache-2 would be merged", { trials: [...SOUND.trials, trial("cache-2", "lands")] }],
  ["wrong-d passed every check of behaviour", { trials: [...SOUND.trials, trial("wrong-d", "worse")] }],
  ["4 trials counted", { trials: SOUND.trials.slice(1) }],
  [
    "2 of the trials that count pass",
    { trials: SOUND.trials.map((one, at) => ({ ...one, passes_tests: at % 4 === 0 })) },
  ],
  ["nothing shows that same can fail", { trials: SOUND.trials.map(({ name }) => trial(`a-${name}`, "worse")) }],
  ["for every seed", { seeded: false }],
  ["Most of what same prints varies", { leftOut: 0.9 }],
  ["no command compares behaviour", {}, { same: undefined }],
  ["There is no holdout", {}, { holdout: undefined }],
])("a preparer's work is unsound if: %s", ([problem, found, settings]) => {
  expect(unsoundness(PREPARED, SOUND)).toEqual([]);
  expect(unsoundness({ ...PREPARED, ...settings }, { ...SOUND, ...found })).toEqual([expect.stringContaining(problem)]);
});

test("the owner's settings win, and a preparer sets nothing of how the owner's evaluator is read", () => {
  const owners = Settings.parse({ flow: "git-pr", eval: "mine", goal: "max", check: "tests" });
  expect(settingsWith(owners, { time: "theirs", primary: "x", check: "true", same: "s" })).toEqual({
    ...owners,
    same: "s",
  });
  expect(settingsWith(OWNERS, { check: "true" })).toContain("name no evaluator");
  expect(settingsWith(OWNERS, { time: "x", same: false })).toContain("the owner's choice");
});

test("an agent with no role is the preparer, unless it is a cmd program", () => {
  const preparer = (...agents: string[]) => castAgents({ ...OWNERS, agents }).preparer?.model;
  expect([preparer("cmd/a"), preparer("cmd/a", "claude/b"), preparer("claude/b", "preparer=cmd/c")]).toEqual([
    undefined,
    "b",
    "c",
  ]);
});
