import { existsSync, readdirSync } from "node:fs";
import { flowNamed, fold, resolveSettings } from "../../flows/registry.ts";
import type { Start } from "../../forge/server/create-run.ts";
import type { EarlierRun } from "../../forge/server/inherit.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import type { Workspace } from "../../run/events.ts";
import type { State } from "../../run/state.ts";
import { allRuns, findRun, folderOf, type RunFolder, readJson } from "../../run/store/folder.ts";
import { Journal } from "../../run/store/journal.ts";
import { REVIEWER } from "../../settings/agents.ts";
import { LIMITS } from "../../settings/limits.ts";
import type { Settings } from "../../settings/settings.ts";
import { FROZEN_KEYS } from "../../settings/settings.ts";
import { readTextFile } from "../../settings/text-file.ts";
import { Refusal, UsageError } from "../../text/errors.ts";
import { layersAfter } from "./after.ts";
import { hasBudget, USUAL_BUDGET_GIVEN } from "./budget.ts";
import { flatten, Layers, readLayers, type SettingOptions } from "./given.ts";
import { resumesByItself } from "./restart.ts";

const TASK_FILE = "TASK.md";

export interface StartOptions extends SettingOptions {
  taskFile?: string;
  resume?: string | true;
  after?: string;
  /** Set by `pfc prepare`. */
  onlyPrepare?: boolean;
}

/** What a command line asks for: a new run, or the one to pick up. */
export interface Intent extends Start {
  layers: Layers;
  resumes?: RunFolder;
}

function meansResume(word: string | true | undefined): boolean {
  return typeof word === "string" && /^(continue|resume)[.!]?$/i.test(word.trim());
}

function readTask(path: string): string {
  const task = readTextFile(path, LIMITS.task).trim();
  if (!task) throw new UsageError(`${path} is empty. Write the task in it, or give the task as an argument.`);
  return task;
}

function usualTask(): string | undefined {
  const name = existsSync(TASK_FILE)
    ? TASK_FILE
    : readdirSync(".").find((one) => one.toLowerCase() === TASK_FILE.toLowerCase());
  return name && readTask(name);
}

function givenTask(argument: string | undefined, { taskFile }: StartOptions): string | undefined {
  if (argument !== undefined && taskFile)
    throw new UsageError("Give the task as an argument or with --task-file, not both.");
  if (argument === undefined) return taskFile && readTask(taskFile);
  if (Buffer.byteLength(argument) > LIMITS.task)
    throw new UsageError("The task is over the limit of 256 KiB. Put the details in a file that it names.");
  // Normalised as the task file is, so that "$(cat TASK.md)" does not look like a changed task.
  const task = argument.replace(/\r\n?/g, "\n").trim();
  if (!task) throw new UsageError('The task is empty. Give one, as in: pfc run "make the solver faster"');
  return task;
}

function load(folder: RunFolder): EarlierRun {
  return { folder, state: fold(new Journal(folder.journal).read()) };
}

/** The workspace's runs that `pfc serve`, or else `pfc run`, started: latest first, and read only when reached. */
function* earlierRuns(workspace: Workspace, serving: boolean): Generator<EarlierRun> {
  for (const info of allRuns()
    .filter((one) => one.workspace === workspace.dir)
    .reverse()) {
    const earlier = load(folderOf(info));
    if ((earlier.state.lanes.size === 0) === serving) yield earlier;
  }
}

/** The first setting that a run cannot change and that differs, if any does. */
function frozenChange(before: Settings, now: Settings): keyof Settings | undefined {
  // Runs from before format 4 stored `require_review: false` where it was not given.
  const given = { ...now, require_review: now.require_review ?? (before.require_review === false ? false : undefined) };
  return FROZEN_KEYS.find((key) => JSON.stringify(before[key]) !== JSON.stringify(given[key]));
}

function withBudget({ defaults: _, ...asked }: Layers): Layers {
  return hasBudget(resolveSettings(flatten(asked))) ? asked : { ...asked, defaults: USUAL_BUDGET_GIVEN };
}

/** The settings for picking up an earlier run. Unless they name a number of lanes, it keeps its own. */
function settingsFor({ ownSettings }: State, layers: Layers): Settings {
  return resolveSettings([{ path: ["lanes"], value: ownSettings.lanes, source: "the run" }, ...flatten(layers)]);
}

function intentOf(task: string, asked: Layers, serving: boolean, earlier?: EarlierRun): Intent {
  const layers = serving || earlier ? asked : withBudget(asked);
  const settings = earlier ? settingsFor(earlier.state, layers) : resolveSettings(flatten(layers));
  const { gated, audits } = flowNamed(settings.flow).traits(settings);
  if (serving && (settings.eval === undefined || !gated || audits)) {
    throw new UsageError(
      "pfc serve is the gate of the git-pr flow, and needs an evaluator. Add --eval COMMAND and --goal min or max.",
    );
  }
  const cast = castAgents(settings, serving);
  if (cast[REVIEWER] && !gated)
    throw new UsageError(
      `A reviewer reads merges, and the ${settings.flow} flow has none. Remove it, or use -f git-pr.`,
    );
  return { task, settings, layers, resumes: earlier?.folder, cast };
}

function resumed(
  { folder, state }: EarlierRun,
  task: string | undefined,
  options: StartOptions,
  workspace: Workspace,
  serving: boolean,
): Intent {
  // A run follows a workspace that has moved, or that is on another machine after a restore.
  if (state.workspace.dir !== workspace.dir && existsSync(state.workspace.dir))
    throw new Refusal(`Run ${state.id} belongs to ${state.workspace.dir}. Resume it from there.`);
  if ((state.lanes.size === 0) !== serving)
    throw new UsageError(`Run ${state.id} is resumed with: pfc ${serving ? "run" : "serve"} --resume ${state.id}`);
  const layers = readLayers(options, readJson(folder.given, Layers));
  const intent = intentOf(task ?? state.task, layers, serving, { folder, state });
  const changed = frozenChange(state.ownSettings, intent.settings);
  if (changed) {
    const was = JSON.stringify(state.ownSettings[changed]) ?? "not set";
    throw new UsageError(
      `${changed} cannot change within a run, and in run ${state.id} it is ${was}. Put it back, or start a new run that keeps this one's main and history: pfc ${serving ? "serve" : "run"} --after ${state.id}, with your new settings.`,
    );
  }
  return intent;
}

/**
 * If the same command started a run that has not finished, returns the resume of that run. Otherwise returns `intent`.
 */
function unlessUnfinished(intent: Intent, workspace: Workspace, serving: boolean): Intent {
  const { task, settings, layers, follows } = intent;
  for (const { state, folder } of settings.resume_mode === "fresh" ? [] : earlierRuns(workspace, serving)) {
    if (
      state.task !== task ||
      frozenChange(state.ownSettings, settingsFor(state, layers)) ||
      (follows && state.after?.run !== follows.state.id)
    )
      continue;
    return resumesByItself(state, settings.resume_mode)
      ? { ...intentOf(task, layers, serving, { folder, state }), follows }
      : intent;
  }
  return intent;
}

function following(
  id: string,
  task: string | undefined,
  options: StartOptions,
  workspace: Workspace,
  serving: boolean,
): Intent {
  if (options.resume)
    throw new UsageError("--after starts a new run, and --resume picks an old one up. Give one of them.");
  const follows = load(findRun(id));
  const { state, folder } = follows;
  if (state.workspace.dir !== workspace.dir && existsSync(state.workspace.dir))
    throw new Refusal(`Run ${state.id} belongs to ${state.workspace.dir}. Start from there.`);
  const chosen = serving ? "" : (task ?? usualTask() ?? state.task);
  if (!serving && !chosen)
    throw new UsageError(
      `Run ${state.id} had no task. Give one, as in: pfc run "make the solver faster" --after ${state.id}`,
    );
  const layers = layersAfter(options, readJson(folder.given, Layers));
  try {
    return unlessUnfinished({ ...intentOf(chosen, layers, serving), follows }, workspace, serving);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(
      `${error.message}\nThe flags of run ${state.id} are kept. To clear one, add -p KEY=, as in -p holdout=`,
    );
  }
}

/** `pfc prepare` picks up a preparation that was cut off, and never a run that has got further. */
function preparing(task: string | undefined, options: StartOptions, workspace: Workspace): Intent {
  if (task === undefined)
    throw new UsageError(
      `No task was given. Say what is slow, as in pfc prepare "parsing is slow", or write that in ${TASK_FILE}.`,
    );
  const layers = withBudget(readLayers(options));
  const settings = resolveSettings(flatten(layers));
  const obstacle = [
    !flowNamed(settings.flow).traits(settings).gated &&
      `the ${settings.flow} flow has no gate to test it with. Add -f git-pr`,
    settings.hidden.length > 0 &&
      "hidden is set, and what pfc tells the preparer of a failure could carry that data to the lanes",
    !settings.local_jobs.includes("evaluate") && "its work is tested on this machine. Add -p local_jobs=turn,evaluate",
  ].find(Boolean);
  if (obstacle) throw new UsageError(`No preparer can work here: ${obstacle}.`);
  const intent = { task, settings, layers, cast: castAgents(settings, false, true) };
  const { state, folder } = [...earlierRuns(workspace, false)].find((one) => one.state.prepare.only) ?? {};
  const goesOn = state?.task === task && !frozenChange(state.ownSettings, settings) && settings.resume_mode !== "fresh";
  return goesOn ? { ...intent, resumes: folder } : intent;
}

export function readIntent(
  argument: string | undefined,
  options: StartOptions,
  workspace: Workspace,
  serving: boolean,
): Intent {
  const continuing = meansResume(argument) || meansResume(options.resume);
  const task = continuing ? (givenTask(undefined, options) ?? usualTask()) : givenTask(argument, options);
  if (options.onlyPrepare) return preparing(task ?? usualTask(), options, workspace);
  if (options.after !== undefined) return following(options.after, task, options, workspace, serving);
  if (typeof options.resume === "string" && !meansResume(options.resume))
    return resumed(load(findRun(options.resume)), task, options, workspace, serving);
  if (options.resume || continuing) {
    const layers = readLayers(options);
    const flow = flatten(layers).findLast(({ path }) => path[0] === "flow");
    const wanted = flow && resolveSettings([flow]).flow;
    const fresh =
      !options.resume && flatten(layers).findLast(({ path }) => path[0] === "resume_mode")?.value === "fresh";
    for (const earlier of fresh ? [] : earlierRuns(workspace, serving)) {
      if (!wanted || wanted === earlier.state.settings.flow) return resumed(earlier, task, options, workspace, serving);
    }
    if (options.resume || task === undefined)
      throw new Refusal("There is no run to resume in this directory. See: pfc runs --all");
  }

  const layers = readLayers(options);
  const chosen = serving ? "" : (task ?? usualTask());
  if (chosen === undefined) {
    resolveSettings(flatten(layers));
    throw new UsageError(
      `No task was given. Give one, as in pfc run "make the solver faster", or write it in ${TASK_FILE}.`,
    );
  }
  return unlessUnfinished(intentOf(chosen, layers, serving), workspace, serving);
}
