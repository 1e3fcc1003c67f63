// Tests an evaluator in a scratch run of its own: the trials are pull requests there, and the real gate answers them.

import { join, posix } from "node:path";
import { pino } from "pino";
import type { Rehearsed } from "../../flows/prepare/drafts.ts";
import { fold } from "../../flows/registry.ts";
import { inScratch } from "../../platform/files.ts";
import type { Git } from "../../platform/git/git.ts";
import { listTree } from "../../platform/git/trees.ts";
import type { Sandbox } from "../../platform/sandbox.ts";
import { canJudge } from "../../queue/evaluation/rules.ts";
import { planTrain } from "../../queue/train/train.ts";
import type { Workspace } from "../../run/events.ts";
import { isBaselineKnown } from "../../run/judging/metrics.ts";
import { behaviourOfTree } from "../../run/judging/same.ts";
import { PREPARED_FOLDER, TRIALS, type TrialResult } from "../../run/prepare/preparation.ts";
import type { PullRequest, State } from "../../run/state.ts";
import { newRunId, pfcHome, RunFolder } from "../../run/store/folder.ts";
import { Runtime } from "../../run/store/runtime.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import type { Settings } from "../../settings/settings.ts";
import { messageOf, Refusal } from "../../text/errors.ts";
import { clip, oneLine } from "../../text/words.ts";
import { Listener } from "../listener.ts";
import { createRun, type Start } from "./create-run.ts";
import { Host, takeRun } from "./host.ts";

const LANE = "trial";

/** A trial that gains nothing ends as undecided, so this is what such a trial costs. */
const DECIDE_TIME = "40s";

function scratchSettings(settings: Settings): Settings {
  const alone = { redis: undefined, bridge: undefined, target: undefined, patience: undefined, require_review: false };
  return {
    ...settings,
    ...alone,
    flow: "git-pr",
    agents: [],
    budget: {},
    local_jobs: "evaluate",
    decide_time: DECIDE_TIME,
  };
}

async function patched(git: Git, baseline: string, patch: Buffer): Promise<string> {
  return inScratch(async (scratch) => {
    const staging = git.with({ env: { GIT_INDEX_FILE: join(scratch, "index") } });
    await staging.run(["read-tree", baseline]);
    const { code, stderr } = await staging.attempt(["apply", "--cached", "--ignore-whitespace"], patch);
    if (code !== 0) throw new Refusal(`it does not apply: ${oneLine(stderr, 400)}`);
    return git.commitTree(await staging.run(["write-tree"]), [baseline], "A trial");
  });
}

function resultOf(state: State, name: string, { cause, reason, receipt, checks = [] }: PullRequest): TrialResult {
  const stage = state.receipts.get(receipt ?? "")?.failure?.stage;
  const failed = stage === "setup" ? "unusable" : stage === "check" ? "tests" : "crashes";
  const measured = receipt !== undefined && stage !== "setup";
  return {
    name,
    outcome: cause === "failed" ? failed : measured ? (cause ?? "worse") : "unusable",
    passes_tests: measured && checks.every((check) => check.name !== "check" || check.outcome === "passed"),
    detail: clip(reason ?? "", 1200),
  };
}

async function tryPatch({ run, engine }: Host, name: string, patch: Buffer, signal: AbortSignal): Promise<TrialResult> {
  const { state, git } = run;
  const commit = await patched(git, state.baseline.commit, patch).catch((error: unknown) =>
    error instanceof Refusal ? error : Promise.reject(error),
  );
  if (commit instanceof Refusal) return { name, outcome: "unusable", passes_tests: false, detail: commit.message };
  const pr = await engine.pulls.open(LANE, { commit, title: name, draft: false });
  const win = (): string | undefined =>
    planTrain(state).tasks.flatMap((task) => (task.is === "land" ? [task.judged.verdict.reason] : []))[0];
  await run.until(() => pr.state !== "ready" || win() !== undefined || state.stopping !== undefined, signal);
  if (state.stopping) throw new Refusal(state.stopping.message);
  const detail = win();
  const result = detail ? { name, outcome: "lands", passes_tests: true, detail } : resultOf(state, name, pr);
  if (pr.state === "ready" || state.undecided.has(pr.id))
    await engine.pulls.close({ name: LANE, role: "lane" }, `${pr.id}`);
  return result;
}

async function play(host: Host, { signal, onTrial }: Rehearsal): Promise<Rehearsed> {
  const { state, git } = host.run;
  await host.run.until(() => (canJudge(state) && isBaselineKnown(state)) || state.stopping !== undefined, signal);
  // The loop says at its next step whether what the baseline showed stops the run.
  await new Promise(setImmediate);
  if (state.stopping) throw new Refusal(state.stopping.message);
  const folder = posix.join(state.workspace.subdir, PREPARED_FOLDER, TRIALS);
  const files = (await listTree(git, state.baseline.commit, "--", folder)).filter(({ path }) => /\.patch$/i.test(path));
  const patches = await git.objects(files.map(({ id }) => id));
  const trials: TrialResult[] = [];
  for (const [at, { path }] of files.entries()) {
    const name = oneLine(path.slice(folder.length).replace(/\.patch$/i, ""), 80);
    const trial = await tryPatch(host, name, patches[at] ?? Buffer.alloc(0), signal);
    trials.push(trial);
    onTrial?.(trial);
  }
  const { bytes, left_out, seeded } = behaviourOfTree(state, state.baseline.tree);
  const retried = state.measurements.flatMap(({ failure, retried = [] }) =>
    retried.filter(({ stage }) => stage !== failure?.stage),
  );
  return {
    trials,
    timed: state.policy !== undefined && scoreIsTime(state.policy, state.format),
    seeded,
    leftOut: bytes > 0 ? left_out / bytes : 0,
    unusable: state.behaviour.problem,
    flaky: [...new Set(retried.map(({ stage }) => stage))],
  };
}

export interface Rehearsal extends Pick<Start, "copyOf" | "prepared"> {
  workspace: Workspace;
  settings: Settings;
  sandbox: Sandbox;
  /** The owner's files that no command may read. */
  privateFiles?: string[];
  signal: AbortSignal;
  onTrial?(result: TrialResult): void;
}

/** Throws a Refusal if the evaluator would stop a run before its first turn. */
export function rehearse(rehearsal: Rehearsal): Promise<Rehearsed> {
  const { workspace, settings, sandbox, copyOf, prepared, privateFiles = [] } = rehearsal;
  return inScratch(async (dir) => {
    const folder = new RunFolder(newRunId(), dir);
    const lock = takeRun(folder, await Listener.bind("127.0.0.1", 0));
    const start = { task: "", settings: scratchSettings(settings), cast: {}, copyOf, prepared };
    await createRun(folder, workspace, start).catch(async (error: unknown) => {
      await lock.listener.close();
      throw error;
    });
    const crashed = new AbortController();
    const run = new Runtime(folder, fold, pino({ enabled: false }), (error) => {
      crashed.abort(new Error(`the trials could not be run: ${messageOf(error)}`));
      throw error;
    });
    const host = await Host.open(lock, run, undefined, "rehearsal");
    host.privateFiles = privateFiles;
    await host.start(sandbox);
    return play(host, { ...rehearsal, signal: AbortSignal.any([rehearsal.signal, crashed.signal]) }).finally(() =>
      host.close(),
    );
  }, pfcHome());
}
