import { metricsIn, samplesOf } from "../../../api/orders.ts";
import { Git } from "../../../platform/git/git.ts";
import { quoted } from "../../../queue/merge/push-step.ts";
import { judgingOf } from "../../../run/judging/noise.ts";
import { findMerge, showMove } from "../../../run/lookups.ts";
import { holdoutFiles } from "../../../run/prepare/preparing.ts";
import type { Move, State } from "../../../run/state.ts";
import { changeOf } from "../../../run/steps.ts";
import type { MergeReport } from "../../../run/views/report/merges.ts";
import { mergesOf } from "../../../run/views/report/merges.ts";
import { median } from "../../../score/deciding/pairs.ts";
import { showScore } from "../../../score/gain.ts";
import { showMetrics } from "../../../score/metrics.ts";
import type { Metrics } from "../../../score/schemas.ts";
import { Refusal, UsageError } from "../../../text/errors.ts";
import { inert } from "../../../text/forge-text.ts";
import { oneLine } from "../../../text/words.ts";
import type { ChosenMerge } from "../../../workspace/pick.ts";
import { withPrepared } from "../../../workspace/prepared.ts";
import { measureOnce } from "../../measure-once.ts";

// Merges that the owner takes out of a run, as commits of their own.

export const NOISY_RUNS = 3;

/** A merge's commit message. It leaves out the holdout's score, since the lanes of a later run can read the Git log. */
function messageFor(
  state: State,
  { title, hypothesis, before, score, gain_text, receipt }: MergeReport,
  { metrics }: Move,
): string {
  const figures = [
    `Score: ${showScore(before)} to ${showScore(score)}, ${gain_text}`,
    metrics && `Metrics: ${showMetrics(metrics)}`,
  ];
  const parts = [oneLine(title), quoted(hypothesis.trim()), figures.filter(Boolean).join("\n")];
  return `${inert(parts.filter(Boolean).join("\n\n"))}\n\nPfc-Run: ${state.id}\nPfc-Receipt: ${receipt}\n`;
}

/** The merges that `--only` names, in the order in which they landed. */
export function chosenMoves(state: State, names: string[]): Move[] {
  const wanted = names.flatMap((name) => name.split(/[\s,]+/)).filter(Boolean);
  if (!state.policy || wanted.length === 0)
    throw new UsageError("--only takes the numbers of merged pull requests, as in: pfc apply --only 2,5");
  return [...new Set(wanted.map((name) => findMerge(state, name, "apply")))].sort((one, other) => one.seq - other.seq);
}

export async function picksOf(git: Git, state: State, moves: Move[]): Promise<ChosenMerge[]> {
  const reports = mergesOf(state);
  const picks: ChosenMerge[] = [];
  for (const move of moves) {
    const message = messageFor(state, reports[state.moves.indexOf(move)] as MergeReport, move);
    picks.push({ name: showMove(move), change: await changeOf(git, move), message });
  }
  return picks;
}

/**
 * Measures a user's commit in `repo` with the evaluator, and with the run's holdout. A noisy score says nothing
 * alone, so the commit `beside` is then run in turns with it, and gives `before`.
 */
export async function measureCommit(
  state: State,
  repo: string,
  own: string,
  submodules: string[] = state.workspace.submodules,
  beside?: string,
): Promise<{ score: number; before: number | null; metrics: Metrics; holdout: number | null }> {
  const { settings, workspace, policy } = state;
  if (!policy) throw new Refusal("This run has no evaluator.");
  const git = new Git(repo);
  const withEvaluator = async (commit: string): Promise<string> =>
    git.commitTree(await withPrepared(git, state, commit), [commit], "Add the run's own evaluator");
  const [commit, main] = [await withEvaluator(own), beside && (await withEvaluator(beside))];
  const sampling = { kind: "repeat", times: judgingOf(state).needsPartner ? NOISY_RUNS : 1 } as const;
  const order = {
    settings,
    workspace: { ...workspace, submodules },
    commit,
    policy,
    sampling,
    image: state.baseline.measurement?.image,
  };
  const { failure, executions } = await measureOnce(repo, workspace.dir, {
    ...order,
    ...(main && sampling.times > 1 && { sampling: { ...sampling, main } }),
    format: state.format,
    columns: state.columns.at(-1),
  });
  const failed = failure?.side === "main" ? "your files without those merges have" : "that combination has";
  if (failure) throw new Refusal(`Nothing was done, because ${failed} no score: ${failure.detail}`);
  const before = samplesOf(executions, "main");
  const seeds = state.holdoutSeed === undefined ? [] : [state.holdoutSeed];
  const held = policy.holdout
    ? samplesOf(
        (await measureOnce(repo, workspace.dir, { ...order, holdout: true, holdout_files: holdoutFiles(state), seeds }))
          .executions,
        "candidate",
      )
    : [];
  return {
    score: median(samplesOf(executions, "candidate")),
    before: before.length > 0 ? median(before) : null,
    metrics: metricsIn(executions, "candidate") ?? {},
    holdout: held.length > 0 ? median(held) : null,
  };
}
