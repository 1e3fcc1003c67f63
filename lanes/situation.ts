import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Saved } from "../run/events.ts";
import { leftOutText } from "../run/lookups.ts";
import type { Settings } from "../settings/settings.ts";

// What a prompt says of a lane's files, beyond where its branch stands.

const OPERATIONS: [mark: string, command: string][] = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
];

export function halfDoneText(gitDir: string): string | undefined {
  const command = OPERATIONS.find(([mark]) => existsSync(join(gitDir, mark)))?.[1];
  return (
    command &&
    `A ${command} is half done here: see \`git status\`. Finish it with \`git ${command} --continue\`, or give it up with \`git ${command} --abort\`.`
  );
}

export function unsavedText(saved: Saved | undefined, settings: Settings): string | undefined {
  return (
    saved?.left &&
    `pfc did not save these, so only this folder has them, and no score includes them: ${leftOutText(saved.left, settings)}. Delete or ignore what is scratch, and commit what matters.`
  );
}
