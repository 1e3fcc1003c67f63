import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isWithin, pathFrom } from "../../platform/files.ts";
import type { Workspace } from "../../run/events.ts";
import { outsideTrees } from "../../settings/settings.ts";
import { UsageError } from "../../text/errors.ts";
import { listSome } from "../../text/words.ts";
import { credentialFiles, uncommittedFiles } from "../../workspace/import.ts";
import { userGit } from "../../workspace/inspect.ts";
import { hasWholeUrl, holdsCredentials, isAboutTheRun } from "../../workspace/uncommitted.ts";
import { say } from "../output.ts";
import { SETTINGS_FILE } from "./given.ts";
import type { Intent } from "./intent.ts";

// What of the user's workspace stays out of a run.

/** The settings file, if it has a URL to notify. That must be a file that pfc can keep from the lanes. */
async function secretSettingsFile({ root, git }: Workspace, { layers, resumes }: Intent): Promise<string[]> {
  const file = resolve(layers.config ?? SETTINGS_FILE);
  const hasUrl = layers.file.some(({ path, value }) => path[0] === "notify" && hasWholeUrl(value));
  if (!hasUrl || !existsSync(file)) return [];
  const real = realpathSync(file);
  if (resumes || !isWithin(root, real)) return [real];
  const path = relative(root, real);
  const user = userGit(root);
  const isTracked = git && (await user.run(["ls-files", "--", `:(literal)${path}`])) !== "";
  const isIgnored = git && (await user.ask(["check-ignore", "--quiet", real])) !== undefined;
  if (isTracked || !(isIgnored || holdsCredentials(root, path)))
    throw new UsageError(
      `${path} has a URL under notify, and every lane would get that file. Take the URL out, and give it in PFC_NOTIFY. If it was ever committed, lanes can find it in the history, so make a new one.`,
    );
  return [real];
}

async function requireCommitForBridge(workspace: Workspace, { settings }: Intent): Promise<void> {
  if (!workspace.git || !(await userGit(workspace.root).resolve("HEAD")))
    throw new UsageError(
      "The bridge pushes only what you have committed, and this folder has no commit. Start in a clone, or with --from.",
    );
  const left = (await uncommittedFiles(workspace, outsideTrees(settings))).filter(
    (path) => !isAboutTheRun(workspace, path),
  );
  if (left.length > 0)
    say(
      `The bridge pushes the run's files to the forge, so the run leaves out what you have not committed: ${listSome(left)}`,
    );
}

/** Says which files the run will not get, and returns those that the sandbox must hide. */
export async function privateFiles(workspace: Workspace, intent: Intent): Promise<string[]> {
  const { settings, resumes } = intent;
  const settingsFile = await secretSettingsFile(workspace, intent);
  if (settings.bridge && !resumes) await requireCommitForBridge(workspace, intent);
  const opened = [...outsideTrees(settings), ...settings.readable].map((path) => pathFrom(workspace.dir, path));
  const closed = (await credentialFiles(workspace)).filter(
    ({ path }) => !opened.some((open) => isWithin(open, join(workspace.root, path))),
  );
  const named = closed.filter(({ path, ignored }) => !ignored && !isAboutTheRun(workspace, path));
  if (named.length > 0 && !resumes)
    say(
      `Lanes and evaluations do not get ${listSome(named.map(({ path }) => path))}, which may hold credentials. If they need such a file, name it with --link.`,
    );
  return [...new Set([...settingsFile, ...closed.map(({ path }) => join(workspace.root, path))])];
}
