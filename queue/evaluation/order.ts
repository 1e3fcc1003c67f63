import type { EvaluationOrder } from "../../api/orders.ts";
import { evaluationJobId } from "../../flows/schedule.ts";
import type { Policy } from "../../receipts/policy.ts";
import type { NewEvent } from "../../run/events.ts";
import { baselineMetrics, guardedOf, metricsOf } from "../../run/judging/metrics.ts";
import { isRandom, judgingOf } from "../../run/judging/noise.ts";
import { measurementOfMain } from "../../run/lookups.ts";
import { holdoutFiles } from "../../run/prepare/preparing.ts";
import { decidesPull, feeds } from "../../run/purposes.ts";
import type { Evaluation, Measurement, State } from "../../run/state.ts";
import { exactGuards, parseGuard } from "../../score/guards/guards.ts";
import type { Curves } from "../../score/schemas.ts";
import { samplingFor, timingOf } from "./rules.ts";
import { withSame } from "./same.ts";

/** What a worker is told to do for an evaluation. */
export function orderFor(state: State, policy: Policy, evaluation: Evaluation): EvaluationOrder {
  const { id, commit, tree, command, work = tree, continues, owner, against, run } = evaluation;
  const { settings, workspace, holdoutSeed } = state;
  const holdout = feeds(evaluation, "holdout");
  const exact = feeds(evaluation, "gate") ? exactGuards(policy.guards, [state.scatter]) : [];
  // Without `against`, main's stored metrics are the reference. That is right only if the tree is built on main, and
  // not on another car.
  const onMain = evaluation.screened === state.main.commit;
  const guards = {
    exact: exact.filter((guard) => against || onMain || parseGuard(guard)?.reference !== "main"),
    main: guardedOf(state, metricsOf(state, state.main.tree)),
    baseline: guardedOf(state, baselineMetrics(state)),
  };
  const earlier = state.receipts.get(continues ?? "");
  const discover = feeds(evaluation, "baseline") || owner?.rescores;
  const mayBuildOnMain = feeds(evaluation, "gate") || feeds(evaluation, "advice");
  const incremental =
    policy.setup_incremental && mayBuildOnMain && !evaluation.clean && (!earlier || earlier.incremental);
  // Main and the owner's commits are never given up, and nor is a command of a lane's own.
  const lanesTree =
    evaluation.lane !== undefined && !holdout && !command && run?.as !== "main" && tree !== state.main.tree;
  const curvesOf = (measurement: Measurement | undefined): Curves | undefined => measurement?.for_owner?.curves;
  const start = state.receipts.get(state.rescored?.receipt ?? "") ?? state.baseline.measurement;
  const give_up = { rules: settings.give_up, main: curvesOf(measurementOfMain(state)), baseline: curvesOf(start) };
  return withSame(state, evaluation, {
    kind: "evaluation",
    give_up: lanesTree && give_up.rules.length > 0 ? give_up : undefined,
    usual_ms: state.usualRun?.ms,
    image: state.baseline.measurement?.image,
    discover,
    columns: discover || command || holdout ? undefined : state.columns.at(-1),
    earlier_table: earlier?.for_owner?.table,
    build_from: incremental ? state.main.commit : undefined,
    job: evaluationJobId(id),
    settings,
    workspace,
    commit,
    policy,
    command,
    holdout,
    holdout_files: holdout ? holdoutFiles(state) : undefined,
    seeds:
      holdout && !judgingOf(state).needsPartner && holdoutSeed !== undefined ? [holdoutSeed, holdoutSeed] : undefined,
    // A new evaluator may print its score in a new way.
    format: command || owner?.rescores ? undefined : state.format,
    sampling: samplingFor(state, policy, evaluation),
    // Lanes are kept away from any comparison, even if main has no noise, since the candidate may have some.
    timing: command || isRandom(state) ? undefined : timingOf(state, against !== undefined),
    checked: continues !== undefined || feeds(evaluation, "headline") || (run && (run.as === "main" || run.number > 0)),
    rebuild: state.calibration?.builds_vary && !holdout && (against !== undefined || run !== undefined),
    one_timeout: decidesPull(evaluation),
    check_failures: state.checkFailures.get(work),
    guards: policy.guards && feeds(evaluation, "gate") ? guards : undefined,
  });
}

export function evaluationStarted({ id }: Evaluation, { sampling }: EvaluationOrder, worker: string): NewEvent {
  return { type: "evaluation_started", evaluation: id, worker, plan: "plan" in sampling ? sampling.plan : undefined };
}
