import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { compareResults } from "../../evaluator/same/compare.ts";
import { resolveSettings } from "../../flows/registry.ts";
import { salvage } from "../../queue/owner/salvage.ts";
import { behaviourOf } from "../../run/judging/same.ts";
import { readSettingsText } from "../../settings/input.ts";
import { policyOf } from "../../settings/settings.ts";
import { Night } from "../support/night.ts";

const scratch = mkdtempSync(join(tmpdir(), "pfc-same-"));
afterAll(() => rmSync(scratch, { recursive: true }));

/** A result with that stdout, or with those files. */
function result(given, code = 0) {
  const dir = mkdtempSync(join(scratch, "run-"));
  const files = typeof given === "string" || Buffer.isBuffer(given) ? { stdout: given } : { stdout: "", ...given };
  for (const [name, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    if (content.to) symlinkSync(content.to, join(dir, name));
    else writeFileSync(join(dir, name), content);
  }
  return { dir, seed: 1, code, ms: 1, cutOff: false, failure: code ? `exited with status ${code}.` : undefined };
}

const compare = (own, baselines: any[], tolerance = "0") =>
  compareResults(result(own), baselines.map((one) => result(one)) as any, { tolerance });

test.for<[string, string, string, boolean]>([
  ["1.0\n", "1.00\n", "0", false],
  ["a\n", "a", "0", false],
  ["a\r\n", "a\n", "1", false],
  ["x 1.004 y\n", "x 1 y\n", "0.5%", true],
  ["x 1.006 y\n", "x 1 y\n", "0.5%", false],
  ["x 1.004 z\n", "x 1 y\n", "0.5%", false],
  ["[0.4,-1e-9]\n", "[0.3,0]\n", "0.1", true],
  ["1e-9\n", "0\n", "1%", false],
  ["12ms\n", "12.5ms\n", "1", true],
  ["NaN\n", "1\n", "1e300", false],
  ["1\n", "nan\n", "1e300", false],
  ["nan 1.1\n", "nan 1\n", "0.2", true],
  ["5\n", "1e999\n", "1%", false],
  ["3f9c2ab\n", "3f9c3ab\n", "5", false],
  ["4f9c2ab\n", "3f9c2ab\n", "5", false],
  ["1 2\n", "1\n", "5", false],
])("%j against %j within %s: same is %s", async ([own, baseline, tolerance, same]) => {
  expect((await compare(own, [baseline], tolerance)).difference === undefined).toBe(same);
});

test("a difference shows its first three lines, with their numbers, as harmless text", async () => {
  const { difference } = await compare("a\nB \u001b[2J\nc\nD\nE\nF\n", ["a\nb\nc\nd\n"]);
  expect(difference.split("\n")).toEqual([
    ...["stdout, line 2:", '  baseline: "b"', '  change:   "B \\u001b[2J"'],
    ...["stdout, line 4:", '  baseline: "d"', '  change:   "D"'],
    ...["stdout, line 5:", "  baseline: (no such line)", '  change:   "E"'],
  ]);
});

test("output that is not UTF-8 is compared as bytes, with no tolerance", async () => {
  const bytes = (text: string) => Buffer.from(text, "latin1");
  expect((await compare(bytes("\xff 1"), [bytes("\xfe 1")])).difference).toContain("baseline: bytes fe2031");
  expect((await compare(bytes("\xff 1"), [bytes("\xff 2")], "5")).difference).toContain("bytes 31");
  expect(await compare(bytes("\xff\xfe"), [bytes("\xff\xfe")])).toMatchObject({ telling: true, bytes: 2 });
});

test("numbers of other lengths do not put a line of megabytes out of step", async () => {
  const line = (number: string, last: string) => `${`${number},`.repeat(300_000)}${last}\n`;
  expect((await compare(line("0.30000001", "1"), [line("0.3", "1")], "1e-6")).difference).toBeUndefined();
  expect((await compare(line("0.30000001", "2"), [line("0.3", "1")], "1e-6")).difference).toContain("line 1:");
});

test("what varies on the baseline is left out, and the rest of its line still counts", async () => {
  const baselines = ["sum 42 in 1.31 s\nok\n", "sum 42 in 1.27 s\nok\n"];
  expect(await compare("sum 42 in 870 ms\nok\n", baselines)).toMatchObject({ leftOut: 5, bytes: 20, telling: true });
  expect((await compare("sum 42 in 870 ms\nok\n", baselines)).difference).toBeUndefined();
  expect((await compare("sum 41 in 1.31 s\nok\n", baselines)).difference).toContain("line 1");
  expect((await compare("ok\n", baselines)).difference).toContain("line 1");
  expect(await compare("took 1 s\n", ["took 2 s\n", "took 3 s\n"])).toMatchObject({ telling: false });
  expect(await compare("7\nb\nc\n", ["7\na\nb\n", "7\nb\n"])).toMatchObject({ telling: true, leftOut: 4 });
});

test("a byte of unset memory may be anything, a line break too, and no other byte may", async () => {
  const rules = { tolerance: "0", otherMemory: true };
  const held = (own) => compareResults(result(own), [result("<p>&\nend\n"), result("<p>Z\nend\n")], rules);
  expect(await held("<p>\n\nend\n")).toEqual({ bytes: 9, leftOut: 1, telling: true, varying: new Map() });
  expect((await held("<p>\n\nEND\n")).difference).toContain("END");
});

test("the exit status and every file in PFC_OUT must agree, and no link is followed", async () => {
  const files = { "PFC_OUT/deep/a.txt": "1\n", "PFC_OUT/link": { to: "deep" } };
  const difference = async (own) => (await compare(own, [files])).difference;
  expect(await difference(files)).toBeUndefined();
  expect(await difference({ ...files, "PFC_OUT/deep/a.txt": "2\n" })).toContain("PFC_OUT/deep/a.txt, line 1");
  expect(await difference({ "PFC_OUT/link": { to: "deep" } })).toBe("PFC_OUT/deep/a.txt is missing.");
  expect(await difference({ ...files, "PFC_OUT/more": "" })).toContain("the baseline does not write");
  expect(await difference({ ...files, "PFC_OUT/link": { to: "." } })).toContain("leads elsewhere");
  expect((await compareResults(result("a\n", 3), [result("a\n")], { tolerance: "0" })).difference).toContain(
    "status 3",
  );
});

const policy = (yaml: string) => policyOf(resolveSettings(readSettingsText(yaml, "pfc.yaml")), "");

test("time is an evaluator, a goal and a score, and same: false compares nothing", () => {
  expect(policy("time: ./slow")).toMatchObject({
    eval: "./slow",
    goal: "min",
    primary: "pfc.wall_ms",
    same_timed: true,
  });
  expect(policy("eval: x\ngoal: min\nprimary: pfc.cpu_ms").same_timed).toBe(true);
  expect(Object.keys(policy("time: x\nsame: False")).filter((key) => key.startsWith("same"))).toEqual([]);
  expect(() => policy("time: x\neval: y")).toThrow("eval does not go with it");
  expect(() => policy("time: x\nsame: true")).toThrow("must be a command, or false");
  expect(() => policy("eval: x\ngoal: min\nsame_tolerance: 1%")).toThrow("no effect");
});

const outcomes = ({ checks }) => checks.map(({ name, outcome }) => `${name} ${outcome}`);

test("a wrong change is refused before any timing, and the next change meets its seed first", () => {
  const night = new Night({ same: "z", noise: 0.02 });
  const wrong = night.submit({ name: "wrong", cost: -500, wrong: 1 });
  night.finish();
  expect([wrong.cause, outcomes(wrong)]).toEqual(["differs", ["paths passed", "same failed", "score not_run"]]);
  const stages = (pr) => night.receipts.get(pr.receipt).executions.map(({ stage, seed }) => [stage, seed]);
  const [[, seed]] = stages(wrong);
  expect(stages(wrong)).toEqual([["same", seed]]);
  const honest = night.submit({ name: "honest", cost: -200 });
  night.finish();
  expect([honest.state, stages(honest)[0]]).toEqual(["merged", ["same", seed]]);
  expect(night.state.moves[0].checks[1].evidence).toBe("9 inputs gave the baseline's output");
  expect(behaviourOf(night.state).inputs).toBe(201);
});

test("two changes that are right alone and wrong together do not both land", () => {
  const night = new Night({ same: "z", slots: 4 });
  const prs = [
    { name: "one", cost: -200 },
    { name: "two", cost: -100, wrong: 1, wrongWith: "one" },
  ].map((change) => night.submit(change, { evaluated: true }));
  night.finish();
  expect([night.main(), prs[1].cause]).toEqual([["one"], "differs"]);
});

test("a win that was measured before a seed was kept meets that seed before it lands", () => {
  const night = new Night({ same: "z", seed: 1 });
  const rare = { name: "rare", cost: -100, wrong: 1_000_003 };
  night.evaluate(rare);
  night.state.behaviour.kept.push({ seed: 1_000_003 });
  const pr = night.submit(rare);
  night.finish();
  expect([pr.cause, night.main()]).toEqual(["differs", []]);
});

test("a late difference leaves main, the later win stays, and the run's end tests what is left", () => {
  const night = new Night({ same: "z", seed: 1 });
  for (const change of [
    { name: "rare", cost: -200, wrong: 60 },
    { name: "honest", cost: -100 },
  ])
    night.submit(change, { evaluated: true });
  night.record({ type: "run_stopping", reason: "user", message: "", now: false });
  night.finish();
  expect(night.state.prs.map(({ state }) => state)).toEqual(["merged", "merged"]);
  expect([night.main(), night.state.ended.reason]).toEqual([["honest"], "user"]);
  expect(behaviourOf(night.state)).toMatchObject({ inputs: 201, differs: undefined, taken_out: [{ how: "adoption" }] });
});

test("what the owner adopts is the new baseline, and a revert keeps the old one", () => {
  const night = new Night({ same: "z" });
  const fix = { name: "fix", cost: 0, wrong: 1 };
  const pr = night.adopt([fix]).finish().submit({ name: "win", cost: -100 });
  night.finish().submit({ name: "more", cost: -100 });
  night.finish().revert(pr).finish();
  expect(night.main()).toEqual(["fix", "more"]);
  expect(behaviourOf(night.state)).toMatchObject({ is_baseline: false, inputs: 200 });
});

test("salvaging keeps every step that can stay, and tries few trees", async () => {
  const steps = [..."abcdefghijklmnopqrstuvwxyz"];
  let tests = 0;
  const found = await salvage("", steps, {
    // q needs f's lines, and t needs f's function.
    apply: async (tree, more) => (/^[^f]*q/.test(tree + more.join("")) ? undefined : tree + more.join("")),
    test: async (tree) => (++tests && tree.includes("f") ? "differs" : tree.includes("t") ? "broken" : "same"),
  });
  expect(found).toEqual({ tree: steps.join("").replace(/[fqt]/g, ""), wrong: ["f"], lost: ["q", "t"] });
  expect(tests).toBeLessThan(steps.length);
});

test.for<[string, object, object, string[]]>([
  ["a conflict", {}, { cost: -5, conflicts: "first" }, ["paths not_run", "score not_run"]],
  ["a guard", { guards: ["rss <= 100"] }, { cost: -50, rss: 9 }, ["paths passed", "score passed", "guards failed"]],
  ["a loss", { guards: ["rss <= 100"] }, { cost: 500 }, ["paths passed", "score failed", "guards not_run"]],
])("after %s, each check says what it did", ([, settings, change, expected]) => {
  const night = new Night(settings);
  night.submit({ name: "first", cost: -100 });
  const pr = night.finish().submit({ name: "second", ...change } as any, { on: "0".repeat(40) });
  night.finish();
  expect(outcomes(pr)).toEqual(expected);
});
