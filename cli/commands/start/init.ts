import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { stringify } from "yaml";
import { CATALOGUE, resolveSettings } from "../../../flows/registry.ts";
import { castAgents } from "../../../lanes/backends/registry.ts";
import skill from "../../../plugin/skills/pfc/SKILL.md";
import { settingsSchema } from "../../../settings/json-schema.ts";
import { hasCode, Refusal } from "../../../text/errors.ts";
import { jsonText, print } from "../../output.ts";
import { USUAL_BUDGET } from "../../start/budget.ts";
import type { SettingOptions } from "../../start/given.ts";
import { givenTo, SETTINGS_FILE } from "../../start/given.ts";
import { projectSettings } from "../../start/project-settings.ts";
import { likelySetupInputs } from "../../start/setup-inputs.ts";

const SETUP_ADVICE =
  "setup runs again for every change. If that is slow, name all the files that it reads under setup_inputs.";

function template(given: Record<string, unknown>): string {
  const rest = { ...given };
  const setting = (key: string, example: string): string => {
    const value = rest[key];
    delete rest[key];
    return value === undefined ? `# ${key}: ${example}` : stringify({ [key]: value }, { lineWidth: 0 }).trimEnd();
  };
  rest.budget = { ...USUAL_BUDGET, ...Object(given.budget) };
  const usual = `# Settings for pfc. Flags and -p key=value win over this file. Check it with: pfc doctor
# For completion in your editor, run "pfc schema > pfc.schema.json" and point its YAML plugin there.

# The command that scores the project. It must exit 0, and print the score on its last line, or a benchmark tool's output.
# If anything in it is random, seed that from $PFC_SEED. With a fixed seed, luck passes for progress.
${setting("eval", "./bench.sh")}
# min if a lower score is better, max if a higher one is.
${setting("goal", "min")}
# When the score is elsewhere in the output: a regular expression, with the score in its first group.
${setting("metric", "'time: ([\\d.]+)'")}

# Or name the score: a key of the command's JSON output, or pfc.wall_ms to time the command.
# Guards are limits on other metrics, which every merge must keep.
${setting("primary", "geomean(*.time_ns)")}
${setting("guards", "['rss_mb <= baseline+10%', '*.time_ns <= main+3%']")}
# A file that the evaluator writes, to be read in place of what it prints.
${setting("result_file", "benchmarks.json")}

# A second evaluator whose score only you see, and the data that only it reads.
${setting("holdout", "./bench.sh holdout")}
${setting("hidden", "[data/holdout]")}

# Tests that must pass too, and what prepares a fresh checkout.
${setting("check", "npm test")}
${setting("setup", "npm ci")}
# If your build redoes only what changed, as make does, start each build from a copy of main's.
${setting("setup_incremental", "true")}
# ${SETUP_ADVICE}
${setting("setup_inputs", `[${likelySetupInputs(".").join(", ")}]`)}

# Tests, benchmarks, their data and the build rules are protected already: pfc doctor shows which.
# protect adds to that. paths is all that lanes may change, and opens a protected file by naming it.
${setting("protect", "[src/timer.c]")}
${setting("paths", "[src, Makefile]")}

# Ignored files that the evaluator needs, such as data or a virtual environment.
${setting("link", "[data, .venv]")}

# One agent fills every role. Two take turns in each lane.
${setting("agents", "[claude/claude-opus-5:max, codex/gpt-5.6-sol:max]")}
# One lane works by default. More lanes race rival designs, and each spends as fast as one.
${setting("lanes", "3")}

# The run ends when any of these is used up. The cost is in US dollars.
${setting("budget", "")}
`;
  return Object.keys(rest).length > 0 ? `${usual}\n${stringify(rest, { lineWidth: 0 })}` : usual;
}

/** Claude Code reads the first path. Codex, Gemini CLI, OpenCode and Copilot read the second. */
const SKILL_FILES = [".claude/skills/pfc/SKILL.md", ".agents/skills/pfc/SKILL.md"];

function writeSkill(): void {
  for (const path of SKILL_FILES) {
    if (existsSync(path) && readFileSync(path, "utf8") !== skill)
      throw new Refusal(`${path} is here already and differs, so nothing was written. To renew it, delete it first.`);
  }
  for (const path of SKILL_FILES) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, skill);
  }
  print(`Wrote ${SKILL_FILES.join(" and ")}. Now ask your coding agent to set up a pfc run.`);
}

export async function init(options: SettingOptions & { skill?: boolean }): Promise<void> {
  if (options.skill) writeSkill();
  else await writeSettings(options);
}

async function writeSettings(options: SettingOptions): Promise<void> {
  const own = givenTo(options);
  const ownValues = Object.fromEntries(own.map(({ path, value }) => [path[0], value]));
  const project = await projectSettings(process.cwd(), ownValues);
  const found = Object.entries(project.settings).map(([key, value]) => ({ path: [key], value, source: "pfc init" }));
  const given = [...found, ...own];
  const settings = resolveSettings(given);
  if (settings.agents.length > 0) castAgents(settings);
  // Values are written as pfc parsed them, not as they were typed, so that the file fits the JSON Schema.
  const keys = new Set(given.map(({ path }) => path[0]));
  const text = template(Object.fromEntries(Object.entries(settings).filter(([key]) => keys.has(key))));
  try {
    writeFileSync(SETTINGS_FILE, text, { flag: "wx" });
  } catch (error) {
    throw hasCode(error, "EEXIST")
      ? new Refusal(`${SETTINGS_FILE} is here already, and was left as it is. Check it with: pfc doctor`)
      : error;
  }
  for (const note of project.notes) print(note);
  print(`Wrote ${SETTINGS_FILE}. Fill it in, check it with pfc doctor, and start with: pfc run "your task"`);
  if (!project.hasEvaluator) print(`pfc found no benchmark. To have an agent write one: pfc prepare "what is slow"`);
  if (ownValues.setup && !settings.setup_incremental && settings.setup_inputs.length === 0) print(SETUP_ADVICE);
}

export function schema(): void {
  print(jsonText(settingsSchema(CATALOGUE), 2));
}
