import { join } from "node:path";
import { type EvaluationOrder, type Measured, samplesOf } from "../../../api/orders.ts";
import { resolveSettings } from "../../../flows/registry.ts";
import { SUBMODULE_REFS } from "../../../platform/git/ref-names.ts";
import { freshSameOrder, SEEDS_TO_LAND, sameProblem } from "../../../queue/evaluation/same.ts";
import type { Ledger } from "../../../receipts/ledger.ts";
import type { Proof } from "../../../receipts/verify.ts";
import type { Workspace } from "../../../run/events.ts";
import { welch } from "../../../run/methods/fixed.ts";
import { agree, mean, showScore } from "../../../score/gain.ts";
import { aggregateOf } from "../../../score/patterns.ts";
import type { Goal } from "../../../score/schemas.ts";
import { Refusal } from "../../../text/errors.ts";
import { inspectWorkspace } from "../../../workspace/inspect.ts";
import { measureOnce } from "../../measure-once.ts";
import { say } from "../../output.ts";

const RUNS = 5;
const SIGNIFICANCE = 0.001;

/**
 * Whether fresh scores confirm the signed ones. Exact scores must be equal, and noisy ones must not be significantly
 * worse.
 */
function bearsOut(goal: Goal, fresh: number[], signed: number[]): boolean {
  if (agree(fresh) && agree(signed)) return fresh[0] === signed[0];
  // A receipt with a single sample shows no scatter, so the scatter of the fresh samples is used for it.
  const spread =
    signed.length > 1 ? signed : fresh.slice(0, 2).map((sample) => sample - mean(fresh.slice(0, 2)) + mean(signed));
  return welch(goal, { candidate: spread, main: fresh }).p > SIGNIFICANCE;
}

/** Measures main again on this machine, with the signed policy. `start` is the step that fixed how scores are read. */
export async function rerun(
  { git, policy }: Ledger,
  start: Proof["steps"][number],
  { commit, receipt }: Proof["steps"][number],
  oracle: string,
): Promise<{ score: number; samples: number[]; inputs?: number }> {
  const workspace: Workspace = await inspectWorkspace(process.cwd());
  const repo = await git.run(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  const submodules = [...(await git.refs(SUBMODULE_REFS)).keys()];
  const times = receipt.verdict?.method === "exact" && policy.repeats === "auto" ? 1 : RUNS;
  const signed = receipt.executions.filter(({ side, score }) => side === "candidate" && score !== undefined);
  const seeds = signed.slice(0, times).flatMap(({ seed }) => seed ?? []);
  say(`Running \`${policy.eval}\` on main.`);
  const settings = { ...resolveSettings([]), eval: policy.eval, link: policy.link, hidden: policy.hidden ?? [] };
  const measure = (more: Pick<EvaluationOrder, "commit" | "sampling"> & Partial<EvaluationOrder>): Promise<Measured> =>
    measureOnce(repo, join(workspace.root, policy.dir), {
      settings,
      workspace: { ...workspace, submodules },
      policy,
      format: start.receipt.format,
      image: start.receipt.image,
      ...more,
    });
  // A workload that was added later is no part of the score.
  const fixed =
    aggregateOf(policy.primary) &&
    (await measure({ commit: start.commit, discover: true, checked: true, sampling: { kind: "repeat", times: 1 } }))
      .found;
  const columns = fixed && { names: fixed.names, values: [] };
  const same = commit === oracle ? undefined : freshSameOrder(policy, oracle, SEEDS_TO_LAND);
  const measured = await measure({ commit, columns, sampling: { kind: "repeat", times }, seeds, same });
  const { failure, executions } = measured;
  if (failure?.stage === "same") throw new Refusal(`main does not behave as the baseline here: ${failure.detail}`);
  const unusable = sameProblem(policy, measured);
  if (unusable && !failure) throw new Refusal(`main's behaviour cannot be compared here: ${unusable}`);
  if (failure) throw new Refusal(`main has no score here: ${failure.detail}`);
  const samples = samplesOf(executions, "candidate");
  const repeated = seeds.length > 0 && seeds.every((_, index) => samples[index] === signed[index]?.score);
  if (!repeated && !bearsOut(policy.goal, samples, receipt.samples)) {
    throw new Refusal(
      `main scores ${showScore(mean(samples))} here, and its receipt says ${showScore(receipt.score)}. The signatures are good. A timing differs from one machine to another`,
    );
  }
  return { score: mean(samples), samples, inputs: measured.same && (measured.same.seeds || measured.same.timed_runs) };
}
