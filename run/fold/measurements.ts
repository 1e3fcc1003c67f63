import { guardBreach } from "../../score/guards/guards.ts";
import { withSuite } from "../../score/reading/sample.ts";
import { short } from "../../text/words.ts";
import { guardFacts } from "../judging/metrics.ts";
import { judgingOf } from "../judging/noise.ts";
import { scoreKnown, verdictKey } from "../lookups.ts";
import { decidesPull, isSpare, isTrains } from "../purposes.ts";
import type { Evaluation, Measurement, Reducers, State } from "../state.ts";
import { offerBest } from "./best.ts";
import { verdictsIn } from "./context.ts";
import { endEvaluation } from "./evaluations.ts";
import { rememberIdea } from "./ideas.ts";
import { addToPool, learnFromCalibration, learnFromPairs } from "./noise.ts";
import { countRefusedWrite } from "./refused-writes.ts";
import { tell } from "./shared.ts";

// What is learnt from each receipt.

/** What an idle slot found out about an undecided pull request. One that has won is made ready again by the train. */
function followUndecided(state: State, { verdict }: Measurement, request: Evaluation | undefined): void {
  for (const undecided of isSpare(request) ? state.undecided.values() : []) {
    const { pr } = undecided;
    if (pr.tree !== request?.work) continue;
    undecided.rounds++;
    if (verdict?.outcome !== "not_better") continue;
    Object.assign(pr, { seq: state.seq, cause: "worse", reason: `it is no improvement: ${verdict.reason}` });
    state.undecided.delete(pr.id);
  }
}

function learnFromBaseline(state: State, measurement: Measurement): void {
  state.baseline.measurement = measurement;
  state.gainAt = state.elapsed;
  state.main.score = measurement.score;
  state.format = measurement.format;
  state.scatter = measurement.scatter;
  state.usualRun = measurement.run;
  state.trees.set(measurement.tree, measurement);
}

function rememberFailure(state: State, measurement: Measurement, request: Evaluation | undefined): void {
  const { tree, seq, failure, retried = [], lane } = measurement;
  const work = request?.work ?? tree;
  const checks = [...retried, failure].filter((one) => one?.stage === "check").length;
  if (checks > 0) state.checkFailures.set(work, (state.checkFailures.get(work) ?? 0) + checks);
  state.failedEvaluations.set(tree, { seq, measurement });
  if (!state.trees.has(tree)) state.trees.set(tree, measurement);
  countRefusedWrite(state, "evaluations", failure?.refused_write);
  // A run that `give_up` stopped is no sign of a broken evaluator, and nor is a change that behaves differently.
  if (!failure?.gave_up && failure?.stage !== "same") state.health.failures++;
  state.health.submitted = decidesPull(request);
  if (lane && request && !isTrains(request)) tell(state, lane, `Tree ${short(tree)} has no score: ${failure?.detail}`);
}

function rememberScore(state: State, measurement: Measurement, request: Evaluation | undefined): void {
  const { tree, against, verdict, lane, reuses, continues } = measurement;
  const compared = verdict !== undefined && verdict.method !== "exact";
  // The first verdict and the first measurement stand: measuring again must not buy a luckier one.
  const key = verdictKey(tree, against);
  // A clean build's result does take the place of an incremental one's.
  const outranks = (earlier: Measurement | undefined): boolean =>
    !earlier || (earlier.incremental === true && !measurement.incremental);
  const verdicts = verdictsIn(state, measurement.context);
  if (verdict && (reuses || continues || outranks(verdicts.get(key)))) verdicts.set(key, measurement);
  if (reuses) return;
  if (outranks(scoreKnown(state, tree)) || compared || continues) state.trees.set(tree, measurement);
  state.failedEvaluations.delete(tree);
  state.checkFailures.delete(request?.work ?? tree);
  Object.assign(state.health, { failures: 0, probed: 0 });
  // Under noise, a merge needs main to run too. So a candidate that works alone does not show that main has recovered.
  if (compared || judgingOf(state).oneRunDecides) state.health.main = undefined;
  // A car's score has other lanes' work in it, which may never land.
  const own = !isTrains(request) || (request?.work ?? tree) === tree;
  if (!lane || !own || guardBreach(state.policy?.guards, guardFacts(state, measurement, against ?? state.main.tree)))
    return;
  // Under noise, the best of many single runs is only the luckiest. So a lane's best is its merge or, with no gate, its
  // latest run.
  if (judgingOf(state).oneRunDecides) offerBest(state, lane, measurement, compared || request?.clean);
  else if (!state.flow.gated) state.best.set(lane, measurement);
}

export const measurementReducers: Reducers = {
  receipt_issued(state, measurement): void {
    const { kind, failure, reuses } = measurement;
    const request = endEvaluation(state, measurement.evaluation);
    state.ledger = measurement.ledger;
    state.measurements.push(measurement);
    state.receipts.set(measurement.receipt, measurement);
    if (!reuses) state.health.machine = undefined;
    if (kind === "baseline") learnFromBaseline(state, measurement);
    if (kind === "calibration") learnFromCalibration(state, measurement);
    if (!reuses) learnFromPairs(state, measurement, request);
    if (request?.run) addToPool(state, measurement, request.run);
    if (kind === "confirmation" && measurement.verdict) state.confirmation = measurement;
    if (kind === "confirmation") state.confirmationFailure = failure?.detail;
    rememberIdea(state, measurement, request);
    if (kind !== "measurement") return;
    followUndecided(state, measurement, request);
    if (request?.run?.as === "main") return void Object.assign(state.health, { main: undefined });
    (failure ? rememberFailure : rememberScore)(state, measurement, request);
    if (request?.work && request.base_score !== undefined)
      state.tried.set(request.work, { measurement, base: request.base_score });
  },

  workloads_fixed(state, { suite, names, values, seq }): void {
    state.policy &&= withSuite(state.policy, suite);
    state.columns.push({ seq, names, values });
  },

  protection_found(state, { globs, fixed_seed }): void {
    state.fixedSeed = fixed_seed;
    state.policy &&= { ...state.policy, default_protect: globs };
  },
  receipt_skipped(state, { ledger }): void {
    state.ledger = ledger;
  },

  tree_refused(state, { lane, tree, reason }): void {
    tell(state, lane, `Tree ${short(tree)} was not measured: it ${reason}.`);
  },
};
