import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { REHEARSAL_JOB } from "../../../flows/prepare/sessions.ts";
import { Listener } from "../../../forge/listener.ts";
import { Notifier } from "../../../forge/notify/notifier.ts";
import { createRun, withoutSecrets } from "../../../forge/server/create-run.ts";
import { testDraft } from "../../../forge/server/draft-tester.ts";
import { Host, takeRun } from "../../../forge/server/host.ts";
import { requireOwnPackages } from "../../../machine/confinement-findings.ts";
import { isolationProblem } from "../../../machine/cpus.ts";
import { serverSandbox } from "../../../machine/environment.ts";
import { bridgeSecrets } from "../../../machine/secrets.ts";
import { keepAwake } from "../../../platform/awake.ts";
import { removeTree, writeAtomically } from "../../../platform/files.ts";
import { keepHeapSmall } from "../../../platform/heap.ts";
import { hasFailed } from "../../../run/lookups.ts";
import { PREPARED_FOLDER } from "../../../run/prepare/preparation.ts";
import type { State } from "../../../run/state.ts";
import { newRunId, RunFolder } from "../../../run/store/folder.ts";
import { reportOf } from "../../../run/views/report/report.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { inspectWorkspace, requireGit } from "../../../workspace/inspect.ts";
import { lockWorkspace } from "../../../workspace/lock.ts";
import { type JsonOption, printData, say, warn } from "../../output.ts";
import { openRuntime } from "../../runtime.ts";
import { showProgress } from "../../show/progress.ts";
import { reportText } from "../../show/report-text.ts";
import { describeInheritance } from "../../start/after.ts";
import { USUAL_BUDGET_NOTE } from "../../start/budget.ts";
import {
  requireAgents,
  requireCopyable,
  requireHomeOutside,
  requirePaths,
  requirePlaces,
  warnOfRisks,
} from "../../start/checks.ts";
import { detach, reportStarted } from "../../start/detach.ts";
import { enterClone } from "../../start/from.ts";
import { type Intent, readIntent, type StartOptions } from "../../start/intent.ts";
import { privateFiles } from "../../start/private-files.ts";

export interface RunOptions extends StartOptions, JsonOption {
  detach?: boolean;
  from?: string;
  inPlace?: boolean;
  env?: string;
}

function listen({ settings: { host, port }, resumes }: Intent): Promise<Listener> {
  return port === undefined ? Listener.again(host, resumes?.readAddress()?.url) : Listener.bind(host, port);
}

function obeySignals({ engine, run }: Host): void {
  process.on("SIGINT", () => engine.stop(run.state.stopping !== undefined));
  process.on("SIGTERM", () => engine.stop(true));
  // Under nohup, stderr is no terminal, and a hangup must not stop the run.
  const onTerminal = process.stderr.isTTY;
  process.on("SIGHUP", () => onTerminal && engine.stop(true));
}

function hasNothingToKeep({ ended, plan, prepare, baseline, prs }: State): boolean {
  return ended?.reason === "error" && plan.started + prepare.started === 0 && !baseline.measurement && prs.length === 0;
}

/** Starts or resumes a run in the current directory, and returns its state once it has ended. */
export async function hostRun(task: string | undefined, options: RunOptions, serving: boolean): Promise<State> {
  if (options.env !== undefined)
    throw new UsageError(
      "-e is not supported: the workspace is the current directory. Change to it, and run pfc there.",
    );
  if (options.inPlace)
    throw new UsageError(
      "--in-place is refused: lanes that share one folder would overwrite each other's work and scores. Leave it out, and use pfc apply afterwards.",
    );
  keepHeapSmall();
  await requireGit();
  const startedIn = realpathSync(".");
  const taskFile = options.taskFile && resolve(options.taskFile);
  const { config = options.config, stale } = options.from ? await enterClone(options.from, options) : {};
  const workspace = await inspectWorkspace(process.cwd());
  const intent = readIntent(task, { ...options, config, taskFile }, workspace, serving);
  const { settings, cast, layers, resumes, follows } = intent;
  if (stale && !resumes) throw new Refusal(stale);
  requireHomeOutside(workspace);
  const lock = lockWorkspace(workspace.root);
  const { sandbox, why } = serverSandbox(settings);
  if (settings.local_jobs.includes("evaluate")) requireOwnPackages(workspace, settings, sandbox);
  if (settings.local_jobs.includes("evaluate")) isolationProblem(settings);
  await requirePaths(workspace, settings);
  if (settings.local_jobs.includes("evaluate")) await requirePlaces(workspace, settings);
  if (!resumes) await requireCopyable(workspace, intent);
  if (layers.defaults && !resumes) say(USUAL_BUDGET_NOTE);
  await requireAgents(intent, workspace);
  if (settings.bridge) bridgeSecrets();
  const hidden = await privateFiles(workspace, intent);
  if (settings.redis) await (await import("../../../queue/jobs/redis-transport.ts")).requireRedis(settings.redis);

  const only_prepare = options.onlyPrepare;
  const folder = resumes ?? new RunFolder(newRunId());
  const runLock = takeRun(folder, await listen(intent));
  lock.name(folder.id);
  writeAtomically(folder.given, JSON.stringify(layers), 0o600);
  if (!resumes) await createRun(folder, workspace, { task: intent.task, settings, cast, follows, only_prepare });
  // Written last, since a folder counts as a run once it has this file.
  folder.writeInfo(workspace.dir, startedIn);
  const run = openRuntime(folder, settings.log_format === "json");
  run.secretSettings = { acp: settings.acp };
  const host = await Host.open(runLock, run, settings.redis, "live");
  host.engine.ownJobs.set(REHEARSAL_JOB, (signal) => testDraft(run, { sandbox, privateFiles: hidden, signal }));
  if (resumes) {
    const { dir, root, git, git_dir } = workspace;
    const moved = dir === run.state.workspace.dir ? undefined : { ...run.state.workspace, dir, root, git, git_dir };
    run.record({
      type: "run_resumed",
      task: intent.task,
      settings: withoutSecrets(settings),
      cast,
      only_prepare,
      workspace: moved,
    });
  }
  host.privateFiles = hidden;
  obeySignals(host);

  say(
    resumes
      ? `Resuming run ${folder.id} from its own baseline. For a new run, add -p resume_mode=fresh.`
      : `Run ${folder.id} (${settings.flow}).`,
  );
  if (follows && !resumes) describeInheritance(run.state, follows.state);
  const url = settings.public_url ?? runLock.address.url;
  // Only a terminal gets the owner's token. A lane may be able to read a log, such as nohup.out.
  if (settings.log_format === "json") say(`Listening at ${url}. To sign a browser in: pfc open`);
  else if (process.stderr.isTTY) say(`Dashboard: ${url}/?token=${runLock.address.token}`);
  else say(`Dashboard: ${url}/ (to sign a browser in: pfc open)`);
  if (serving) say(`Repository: ${host.liveStatus().git_url}. For a token: pfc token add NAME`);
  await warnOfRisks(run, why);
  const hideProgress = await showProgress(host);
  const notifier = new Notifier(run, settings.notify, () => host.liveStatus());
  host.warnings = () => notifier.warnings();
  keepAwake();
  await host.start(sandbox);
  void reportStarted(run, url);
  await host.engine.loop.over;
  await notifier.pause();
  await host.close();
  hideProgress();
  lock.unlock();
  await notifier.finish();

  const { state } = run;

  // The text report lists the warnings itself. The JSON forms do not, so they are printed here.
  if (options.json || settings.log_format === "json") host.liveStatus().warnings.forEach(warn);
  if (hasNothingToKeep(state)) await removeTree(folder.dir);
  // `pfc prepare` says for itself what it has written.
  else if (!only_prepare || !state.prepared)
    printData(
      { json: options.json || settings.log_format === "json" },
      reportOf(state, host.liveStatus(), folder),
      reportText,
    );
  if (hasFailed(state)) {
    say(`pfc: ${state.ended?.message}`);
    process.exitCode = 1;
  }
  if (state.prepare.started > 0 && !(only_prepare && state.prepared) && existsSync(folder.prepared))
    say(`The preparer's files are in ${join(folder.prepared, PREPARED_FOLDER)}`);
  return state;
}

export async function run(task: string | undefined, options: RunOptions): Promise<void> {
  await (options.detach ? detach(options) : hostRun(task, options, false));
}

export async function serve(options: RunOptions): Promise<void> {
  await (options.detach ? detach(options) : hostRun(undefined, options, true));
}
