import { PAGE } from "../../api/page-size.ts";
import type { Series, View } from "../../api/view-routes.ts";
import type { State } from "../../run/state.ts";
import type { Caller } from "../../run/store/tokens.ts";
import { allMetrics, findingsOf } from "../../run/views/figures/evidence.ts";
import { pullStatus, statusOf } from "../../run/views/status/status.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { metricNamed } from "../../score/metrics.ts";
import type { Past } from "./past.ts";

/** What every page of the dashboard starts from. `editsWhenEnded` is for a server that can act on a run that is not live. */
export function viewOf(
  state: State,
  past: Past,
  live: LiveStatus,
  after: number,
  caller: Caller,
  editsWhenEnded: boolean,
): View {
  const { points, recent, audits } = past.catchUp();
  const status = statusOf(state, live, state.prs.slice(-PAGE));
  const going = status.state === "running" || status.state === "stopping";
  const evaluations = going ? [...state.evaluations.values()] : [];
  const running = evaluations.filter((one) => one.running);
  // The merge train asks for no more evaluations than there are slots, so the pull requests behind those are added
  // here.
  const unasked = live.line.filter(
    ({ pr, waits_for }) =>
      (waits_for === "slot" || waits_for === "ahead") &&
      !evaluations.some(({ work }) => work === state.prs[pr - 1]?.tree),
  );
  return {
    seq: points.seq,
    can_act: caller.role === "owner" && going,
    can_edit: caller.role === "owner" && (going || editsWhenEnded),
    status,
    pr_count: state.prs.length,
    train: live.line.flatMap(({ pr }) => state.prs[pr - 1] ?? []).map((pr) => pullStatus(state, pr, live.line)),
    slots: {
      count: state.slots,
      running: running.map(({ id, purpose, lane, since }) => ({
        id,
        purpose,
        lane,
        ms: Math.max(0, status.elapsed_ms - since),
      })),
      waiting: evaluations.length - running.length + unasked.length,
    },
    metrics: Object.keys(findingsOf(state).at(-1)?.metrics ?? allMetrics(state.baseline.measurement)),
    marks: points.since(after),
    lanes: [...new Set([...state.lanes.keys(), ...past.lanes])],
    unfinished: points.unfinished(status.elapsed_ms),
    recent,
    audits: [...audits.values()].slice(-4 * PAGE).reverse(),
    integrations: state.integrations.slice(-4 * PAGE),
  };
}

/** A named metric for each measurement and each step of main or, with no name, the holdout's score. */
export function seriesOf(state: State, metric: string | undefined): Series {
  const { measurements, moves, baseline, holdouts, receipts } = state;
  const events =
    metric === undefined
      ? [...(baseline.measurement ? [baseline.measurement] : []), ...moves]
      : [...measurements, ...moves];
  return events.flatMap(({ seq, tree, receipt }): Series => {
    const value =
      metric === undefined ? holdouts.get(tree)?.score : metricNamed(allMetrics(receipts.get(receipt)), metric);
    return typeof value === "number" ? [[seq, value]] : [];
  });
}
