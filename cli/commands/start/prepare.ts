import { existsSync, lstatSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { removeTree } from "../../../platform/files.ts";
import { filesUnder, givenByOwner, HOLDOUT_FOLDER, PREPARED_FOLDER } from "../../../run/prepare/preparation.ts";
import { writePrepared } from "../../../run/prepare/prepared-files.ts";
import type { Prepared } from "../../../run/state.ts";
import { RunFolder } from "../../../run/store/folder.ts";
import { listSome } from "../../../text/words.ts";
import { printData } from "../../output.ts";
import { SETTINGS_FILE } from "../../start/given.ts";
import { hostRun, type RunOptions } from "./run.ts";

/** Adds the keys that the file lacks. Its own lines and comments stay. */
function addSettings(path: string, settings: Record<string, unknown>): void {
  const document = parseDocument(existsSync(path) ? readFileSync(path, "utf8") : "");
  const had: Record<string, unknown> = document.toJS() ?? {};
  const lacks = (key: string): boolean => [had[key] ?? []].flat().length === 0;
  for (const [key, value] of Object.entries(settings)) if (lacks(key)) document.set(key, document.createNode(value));
  writeFileSync(path, document.toString({ lineWidth: 0 }));
}

/** The holdout's files stay out of Git, since every lane gets the repository's whole history. */
function filesToWrite({ files }: Prepared, dir: string): Prepared["files"] {
  const ignore = { base64: Buffer.from("*\n").toString("base64"), executable: false };
  const hides = Object.keys(filesUnder(files, HOLDOUT_FOLDER)).length > 0;
  const all = Object.entries({ ...files, ...(hides && { [`${HOLDOUT_FOLDER}.gitignore`]: ignore }) });
  return Object.fromEntries(
    all.filter(([path]) => !lstatSync(join(dir, PREPARED_FOLDER, path), { throwIfNoEntry: false })),
  );
}

export async function prepare(task: string | undefined, options: RunOptions): Promise<void> {
  const state = await hostRun(task, { ...options, onlyPrepare: true }, false);
  const { prepared, workspace, ownSettings, cost } = state;
  if (!prepared) {
    process.exitCode = 1;
    return;
  }
  const files = filesToWrite(prepared, workspace.dir);
  const hides = Object.keys(filesUnder(prepared.files, HOLDOUT_FOLDER)).length > 0;
  const { time, eval: command, goal, primary, ...others } = givenByOwner(ownSettings);
  const settings = {
    // `time` stands for the three others.
    ...(time ? { time, ...(primary !== "pfc.wall_ms" && { primary }) } : { eval: command, goal, primary }),
    ...others,
    ...prepared.settings,
    ...(hides && { hidden: [`${PREPARED_FOLDER}/${HOLDOUT_FOLDER}`.slice(0, -1)] }),
  };
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const path = options.config ?? SETTINGS_FILE;
  writePrepared(workspace.dir, files);
  addSettings(path, given);
  await removeTree(new RunFolder(state.id).dir);
  const written = Object.keys(files).map((name) => `${PREPARED_FOLDER}/${name}`);
  const { summary, trials } = prepared;
  printData(options, { summary, settings: given, files: written, trials, cost_usd: cost }, () =>
    [
      `Wrote ${path}, and ${listSome(written, 20)}. That cost $${cost.toFixed(2)}.`,
      ...(hides ? [`Git ignores ${PREPARED_FOLDER}/${HOLDOUT_FOLDER}, so that no lane can read it. Keep a copy.`] : []),
      "Read the files, commit them if you like, and start the night with pfc run.",
    ].join("\n"),
  );
}
