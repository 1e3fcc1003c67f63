import { PAGE } from "../../api/page-size.ts";
import type { MeasurementView, PullList, PullQuery, PullView } from "../../api/view-routes.ts";
import { LEDGER_REF } from "../../platform/git/ref-names.ts";
import { boundedDiff } from "../../platform/git/trees.ts";
import { findReceipt, openLedger } from "../../receipts/ledger.ts";
import type { Measurement, PullRequest, State } from "../../run/state.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { cautions } from "../../run/views/headlines.ts";
import { mergesOf } from "../../run/views/merges.ts";
import { pairsOf } from "../../run/views/review.ts";
import { outcomeOf, pullStatus } from "../../run/views/status.ts";
import type { InLine } from "../../run/views/status-schema.ts";
import { workloadsOf } from "../../run/views/workloads.ts";
import { gain, scoreBefore, showGain } from "../../score/gain.ts";
import { NotFound } from "../../text/errors.ts";
import { oneLine, printable } from "../../text/words.ts";

// Pull requests and measurements, as their pages show them.

const SHOWN_BYTES = 300_000;

/** `gain` is a share of the score before, as `gain_text` shows it. */
function shownGain(state: State, pr: PullRequest): { gain: number; gain_text: string } {
  const goal = state.policy?.goal ?? "max";
  const { score = null, verdict } = state.receipts.get(pr.receipt ?? "") ?? {};
  const { measurement, base = null } = state.tried.get(pr.tree) ?? {};
  const [own, before] =
    verdict && score !== null ? [score, scoreBefore(goal, score, verdict.gain)] : [measurement?.score ?? null, base];
  return own === null || before === null
    ? { gain: -Number.MAX_VALUE, gain_text: "" }
    : { gain: gain(goal, own, before) / Math.abs(before || 1), gain_text: showGain(goal, own, before) };
}

export function pullList(state: State, { state: wanted, outcome, lane, sort, from }: PullQuery): PullList {
  const rows = state.prs
    .filter((pr) => (!wanted || pr.state === wanted) && (!lane || pr.lane === lane))
    .filter((pr) => !outcome || outcomeOf(state, pr) === outcome)
    .map((pr) => ({ pr, ...shownGain(state, pr) }))
    .reverse();
  if (sort === "gain") rows.sort((one, other) => Math.sign(other.gain - one.gain));
  return {
    total: rows.length,
    lanes: [...new Set(state.prs.map((pr) => pr.lane))].sort((one, other) =>
      one.localeCompare(other, "en", { numeric: true }),
    ),
    prs: rows.slice(from, from + PAGE).map(({ pr, gain_text }) => ({ ...pullStatus(state, pr), gain_text })),
  };
}

async function signedAs(
  { state, git }: Runtime,
  measured: Measurement | undefined,
): Promise<Pick<PullView, "receipt" | "pairs" | "workloads">> {
  const receipt = measured && (await findReceipt(await openLedger(git, LEDGER_REF), measured.tree, measured.receipt));
  const rows = workloadsOf(state, measured);
  return {
    receipt: receipt ?? null,
    pairs: pairsOf(measured),
    workloads: { rows: rows.slice(0, PAGE), total: rows.length },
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
    failure: failure && printable(failure.detail),
    range: `${base}...${commit}`,
    ...(await signedAs(run, measured)),
  };
}
