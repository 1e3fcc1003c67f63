import { writeFileSync } from "node:fs";
import { stringify } from "yaml";
import { hasCode, Refusal } from "../../platform/errors.ts";
import { readSettingsText } from "../../run/settings-input.ts";
import { resolveSettings } from "../../run/settings-resolve.ts";
import { settingsSchema } from "../../run/settings-schema.ts";
import { jsonText, print } from "../output.ts";
import { SETTINGS_FILE } from "../start/given.ts";

interface InitOptions {
  eval?: string;
  goal?: string;
  agent?: string[];
}

function template({ eval: command, goal, agent }: InitOptions): string {
  const setting = (key: string, value: unknown, example: string): string =>
    value === undefined ? `# ${key}: ${example}` : stringify({ [key]: value }).trimEnd();
  return `# Settings for pfc. Flags and -p key=value win over this file. Check it with: pfc doctor
# For completion in your editor, run "pfc schema > pfc.schema.json" and point its YAML plugin there.

# The command that measures a tree. It must exit 0, with the score as the one number on its last line.
${setting("eval", command, "./bench.sh")}
# min if a lower score is better, max if a higher one is.
${setting("goal", goal, "min")}
# When the score is elsewhere in the output: a regular expression, with the score in its first group.
# metric: 'time: ([\\d.]+)'

# Tests that must pass too, and what prepares a fresh checkout.
# check: npm test
# setup: npm ci

# Lanes can edit any file, the evaluator included, unless you limit them.
# paths: [src]
# protect: [bench.sh, tests]

# Ignored files that the evaluator needs, such as data or a virtual environment.
# link: [data, .venv]

# One agent fills every role. Two take turns in each lane.
${setting("agents", agent, "[claude/claude-opus-5:max, codex/gpt-5.6-sol:max]")}
# lanes: 3

# The run ends when either is used up. The cost is in US dollars.
budget:
  duration: 2h
  cost: 20
`;
}

export function init(options: InitOptions): void {
  const text = template(options);
  resolveSettings(readSettingsText(text, SETTINGS_FILE));
  try {
    writeFileSync(SETTINGS_FILE, text, { flag: "wx" });
  } catch (error) {
    throw hasCode(error, "EEXIST")
      ? new Refusal(`${SETTINGS_FILE} is here already, and was left as it is. Check it with: pfc doctor`)
      : error;
  }
  print(`Wrote ${SETTINGS_FILE}. Fill it in, check it with pfc doctor, and start with: pfc run "your task"`);
}

export function schema(): void {
  print(jsonText(settingsSchema(), 2));
}
