import { expect, test } from "vitest";
import { resolveSettings } from "../../flows/registry.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import { showAgent } from "../../settings/agents.ts";
import { readPairs, readSettingsText } from "../../settings/input.ts";
import { Settings } from "../../settings/settings.ts";

const read = (text: string, ...pairs: string[]) =>
  resolveSettings([...readSettingsText(text, "pfc.yaml"), ...readPairs(pairs)]);
const CLEAN = "eval: ./mesuré.sh\ngoal: min\nlanes: 2\nprotect:\n  - tests/**\nbudget:\n  cost: 5\n";

test.for([
  CLEAN.replace("2", '"2"').replace("5", "'5.0'"),
  CLEAN.replace("\n  - tests", " tests"),
  CLEAN.replace("budget:\n  cost: 5", "budget.cost: $5"),
  CLEAN.replace("goal: min", "Goal: Minimize"),
  `---\n# a comment\n\n${CLEAN}\ncheck:\nrest-seconds: 1\n`,
])("%j reads as the clean file does", (text) => {
  expect(read(text)).toEqual(read(CLEAN));
});

test.for([
  ["lanes: 2\nlanez: 3", "pfc.yaml:2: unknown setting lanez. Did you mean lanes?"],
  ["cost: 3", "Did you mean budget.cost?"],
  ["budget:\n  duration: 12", "pfc.yaml:2: budget.duration must be a duration with its unit"],
  ["budget:\n  cost: 1,000", "pfc.yaml:2: budget.cost must be a number"],
  ["budget: 12h", "needs a part"],
  ["budget:\n\tcost: 1", /pfc.yaml:2: .*Indent with spaces/],
  ["protect: *.py", /pfc.yaml:1: .*Put it in quotes/],
  ['metric: "t=(\\d+)"', /pfc.yaml:1: .*single quotes/],
  ["metric: \\d+", "with the score in a group"],
  ["lanes: 2\nLanes: 3", "pfc.yaml:2: lanes is already set at pfc.yaml:1"],
  ["lanes: 2\ngoal:\u00a0min", "pfc.yaml:2: this line has a no-break space"],
  ["lanes: 65", "from 1 to 64"],
  ["- lanes", 'expected lines of the form "key: value"'],
  ["__proto__:\n  x: 1", "unknown setting"],
  ["flow: chase\ngit_pr_enabled: true", "a setting of the git-pr flow"],
  ["providers:\n  mine:\n    api_key_env: KEY", "providers.mine.base_url is missing"],
])("%j is refused with its line and cause", ([text, message]) => {
  expect(() => read(text as string)).toThrow(message);
});

test("-p wins over the file, and keeps commas that start no new pair", () => {
  const settings = read(
    CLEAN,
    "lanes=5,protect=*.{c,h},budget.duration=1h30m",
    "prices.gpt-5.6-sol.input=4,prices.gpt-5.6-sol.output=20",
  );
  expect(settings).toMatchObject({
    lanes: 5,
    protect: ["*.{c,h}"],
    budget: { cost: 5, duration: "1h30m" },
    prices: { "gpt-5.6-sol": { input: 4, output: 20 } },
  });
  expect(Settings.parse(JSON.parse(JSON.stringify(settings)))).toEqual(settings);
});

test.for([
  ["", 1],
  ["lanes: 3", 3],
  ["flow: parallel_flame_chase:git_pr", 1],
  ["flow: rounds", 3],
  ["agents: [claude/a, codex/b, reviewer=claude/a, preparer=claude/a]", 1],
  ["agents: [claude/a, Lane_2_actor_b=codex/b]", 2],
  [`agents: ${Array(7).fill("claude/a").join()}`, 3],
])("with %j, a run has %i lanes", ([text, lanes]) => {
  expect(read(text as string).lanes).toBe(lanes);
});

test("flows go by their other names too, and null turns portfolio audits off", () => {
  const names = [
    "official/parallel_flame_chase:git_pr",
    "parallel_flame_chase",
    "official/parallel_flame_chase_mission",
    "parallel-chase",
  ];
  expect(names.map((name) => read("", `flow=${name}`).flow)).toEqual(["git-pr", "chase", "mission", "rounds"]);
  expect(read("flow: mission\nglobal_audit_hours: null")).toHaveProperty("global_audit_hours", null);
});

test.for(["devices: [0, 1]", "devices: 0,1", "devices:\n  - '0'\n  - 1", "Devices: 0 1"])(
  "%j names two GPUs",
  (text) => {
    expect([read(text).devices, read("", "devices=0,devices=1").devices]).toEqual([
      ["0", "1"],
      ["0", "1"],
    ]);
    expect(() => read(text, "eval_concurrency=3")).toThrow("Remove eval_concurrency");
  },
);

const cast = (...agents: string[]) =>
  Object.values(castAgents({ agents, lanes: 2, providers: { own: { base_url: "" } } }))
    .slice(0, 5)
    .map(showAgent);

test("agents fill roles by position or by name", () => {
  const [a, b] = ["claude/opus:max", "codex@own/llama3:8b"];
  expect(cast(a)).toEqual([a, a, a, a, a]);
  expect(cast(`${a},${b}`)).toEqual([a, a, b, a, b]);
  expect(cast("cmd/0", "cmd/1", "cmd/2,cmd/3", "cmd//opt/x:max")).toEqual([
    "cmd/0",
    "cmd/1",
    "cmd/2",
    "cmd/3",
    "cmd//opt/x:max",
  ]);
  expect(cast(a, `coordinator=${b},lane_2_actor_b=${b}`)).toEqual([b, a, a, a, b]);
});

test.for([
  [["aider/pro"], "acp or cmd"],
  [["claude/opus:maxx"], "the effort for claude must be"],
  [["claude"], "Write [ROLE=]CLI"],
  [["claude@other/opus"], "no provider other"],
  [["cmd/a", "cmd/b", "cmd/c"], "Give 1, 2 or 5"],
  [["lane_3_actor_a=cmd/a"], "no role lane_3_actor_a"],
  [["orchestrator=cmd/a"], "No agent fills the role lane_1_actor_a"],
])("-a %j is refused", ([agents, message]) => {
  expect(() => cast(...agents)).toThrow(message as string);
});

test("a settings file that was pasted with its code fence is told so", () => {
  expect(() => readSettingsText("```yaml\ngoal: min\n```\n", "pfc.yaml")).toThrow(
    "pfc.yaml:1: this line is a Markdown code fence",
  );
});
