import { PAGE } from "../../api/page-size.ts";
import type { MeasurementView, PullList, PullQuery, PullView } from "../../api/view-routes.ts";
import { LEDGER_REF } from "../../platform/git/ref-names.ts";
import { boundedDiff } from "../../platform/git/trees.ts";
import { findReceipt, openLedger } from "../../receipts/ledger.ts";
import type { Measurement, PullRequest, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { curvePair } from "../../run/views/charts/curves.ts";
import { someOf, workloadsOf } from "../../run/views/figures/workloads.ts";
import { cautions, mergesOf } from "../../run/views/report/merges.ts";
import { pairsOf } from "../../run/views/report/review.ts";
import { outcomeOf, pullStatus, resultOfPull } from "../../run/views/status/status.ts";
import type { InLine } from "../../run/views/status/status-schema.ts";
import { NotFound } from "../../text/errors.ts";
import { oneLine, printable } from "../../text/words.ts";

// Pull requests and measurements, as their pages show them.

const SHOWN_BYTES = 300_000;

export function pullList(state: State, { state: wanted, outcome, lane, sort, from }: PullQuery): PullList {
  const rows = state.prs
    .filter((pr) => (!wanted || pr.state === wanted) && (!lane || pr.lane === lane))
    .filter((pr) => !outcome || outcomeOf(state, pr) === outcome)
    .map((pr) => ({ pr, gain: (sort === "gain" ? resultOfPull(state, pr)?.gain : 0) ?? -Number.MAX_VALUE }))
    .reverse();
  if (sort === "gain") rows.sort((one, other) => Math.sign(other.gain - one.gain));
  return {
    total: rows.length,
    prs: rows.slice(from, from + PAGE).map(({ pr }) => pullStatus(state, pr)),
  };
}

async function signedAs(
  { state, git }: Runtime,
  measured: Measurement | undefined,
): Promise<Pick<PullView, "receipt" | "pairs" | "workloads" | "rival">> {
  const receipt = measured && (await findReceipt(await openLedger(git, LEDGER_REF), measured.tree, measured.receipt));
  const { against = state.baseline.tree } = measured ?? {};
  return {
    receipt: receipt ?? null,
    pairs: pairsOf(measured),
    workloads: someOf(workloadsOf(state, measured), PAGE),
    rival: [state.baseline, ...state.moves].some(({ tree }) => tree === against) ? "Main" : "A trial merge",
  };
}

export async function pullView(run: Runtime, pr: PullRequest, line: InLine[]): Promise<PullView> {
  const { state, git } = run;
  const status = pullStatus(state, pr, line);
  // A merged pull request shows what its step changed on main. Any other shows its own changes.
  const range = pr.landed ? `${pr.landed}^...${pr.landed}` : `${pr.base}...${pr.commit}`;
  const diff = printable(await boundedDiff(git, range, SHOWN_BYTES));
  const merge = pr.landed && mergesOf(state).find(({ commit }) => commit === pr.landed);
  return {
    pr: status,
    diff,
    range,
    cautions: merge ? cautions(merge) : [],
    ...(await signedAs(run, state.receipts.get(status.receipt ?? ""))),
  };
}

export async function measurementView(run: Runtime, seq: number): Promise<MeasurementView> {
  const { state, git } = run;
  const measured = state.measurements.find((one) => one.seq === seq);
  if (!measured) throw new NotFound("There is no such measurement.");
  const { commit, receipt, failure, against_commit } = measured;
  // When a pull request is merged with main for measuring, that makes a new commit. So measurements are matched by
  // tree.
  const treesOf = (one: PullRequest): unknown[] => [
    ...[one.tree, state.receipts.get(one.receipt ?? "")?.tree, state.tried.get(one.tree)?.measurement.tree],
    ...[...(state.ready.get(one.lane)?.cars.values() ?? [])].map(({ merged }) => one.state === "ready" && merged.tree),
  ];
  const pr = state.prs.findLast(
    (one) => one.receipt === receipt || (measured.lane === one.lane && treesOf(one).includes(measured.tree)),
  );
  const base = against_commit ?? (state.moves.findLast((move) => move.seq < seq) ?? state.baseline).commit;
  const title =
    commit === state.baseline.commit
      ? "The baseline"
      : (pr?.title ?? oneLine(await git.run(["log", "-1", "--format=%s", commit])));
  return {
    title,
    pr: pr?.id,
    curves: curvePair(state, measured),
    failure: failure && printable(failure.detail),
    range: `${base}...${commit}`,
    ...(await signedAs(run, measured)),
  };
}
