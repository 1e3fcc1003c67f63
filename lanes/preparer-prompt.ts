import type { Brief } from "../run/team/brief.ts";

/** The preparer has no lanes, scores or history to read about. */
export function preparerSections({ task, prepare, previous_error, budget }: Brief, situation: string): string[] {
  const { given = {}, earlier, environments = [] } = prepare ?? {};
  const json = (value: object): string => `\`\`\`json\n${JSON.stringify(value, null, 2)}\n\`\`\``;
  return [
    `## The task\n\n${task}`,
    Object.keys(given).length > 0
      ? `## The owner's settings\n\nThese stand, whatever you answer. Add only what they lack.\n\n${json(given)}`
      : "",
    environments.length > 0
      ? `## Installed packages\n\nThe owner's ${environments.join(" and ")} is linked into your clone. To have that in every checkout, in place of installing packages, name it under \`link\`.`
      : "",
    previous_error
      ? `## What pfc found in the last try\n\nThat try's files are in \`.pfc/\`. Mend all of this, and reply with all the settings again.\n\n${previous_error}${earlier ? `\n\nIts settings were:\n\n${json(earlier)}` : ""}`
      : "",
    `## Your session\n\nYou are in a throwaway clone of the project.${situation && ` ${situation}`} The session ends after ${budget.turn_timeout}${budget.usd_left === undefined ? "" : `, and the whole night has $${budget.usd_left} left, most of which is for the lanes`}.`,
  ].filter(Boolean);
}
