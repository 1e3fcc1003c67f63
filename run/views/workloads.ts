import * as z from "zod";
import { sealsEvaluator } from "../../receipts/policy.ts";
import { finite } from "../../score/gain.ts";
import { guardedMetrics } from "../../score/guards.ts";
import { aggregateOf, isPattern, matcherOf } from "../../score/patterns.ts";
import type { Metrics } from "../../score/schemas.ts";
import { TIME } from "../../score/suites/suite.ts";
import { reachOf } from "../../score/table.ts";
import { measurementOfMain } from "../lookups.ts";
import { confirmationOf } from "../noise.ts";
import type { Measurement, State } from "../state.ts";
import { sizeOf } from "./flags.ts";

// A suite's workloads, before and after.

export const Workload = z.object({
  name: z.string(),
  before: z.number(),
  after: z.number(),
  /** As a share of `before`, so -0.1 is a tenth less. Null where `before` is zero. */
  change: z.number().nullable(),
  /** The 95% interval of `change`, where both were run in pairs. */
  interval: z.tuple([z.number(), z.number()]).nullable(),
});
export type Workload = z.infer<typeof Workload>;

export const WORKLOADS_SHOWN = 20;

/** The largest changes, and how many workloads there are in all. */
export const Workloads = z.object({ rows: z.array(Workload), total: z.int() });
export type Workloads = z.infer<typeof Workloads>;

function columnsAt({ columns }: State, { seq }: Measurement): State["columns"][number] | undefined {
  return columns.findLast((one) => one.seq <= seq);
}

function rowsOf(state: State, measurement: Measurement | undefined, otherwise: number[] | undefined): Workload[] {
  const [table, policy] = [measurement?.for_owner?.table, state.policy];
  const [names = [], before] = [measurement && columnsAt(state, measurement)?.names, table?.before ?? otherwise];
  if (!table || !before || !policy) return [];
  const patterns = [
    aggregateOf(policy.primary)?.pattern ?? [],
    guardedMetrics(policy.guards).filter(isPattern),
    policy.suite ? `*${TIME}` : [],
  ]
    .flat()
    .map(matcherOf);
  const reach = table.before ? reachOf(table) : 0;
  const rows = names.flatMap((name, at): Workload[] => {
    if (!patterns.some((matches) => matches(name))) return [];
    const [from = 0, to = 0, error = 0] = [before[at], table.values[at], table.errors?.[at]];
    const share = (value: number): number => Number(finite((value - from) / Math.abs(from)).toPrecision(4));
    // A time or a size cannot fall by more than all of it.
    const lowest = Math.max(to - reach * error, from > 0 && to > 0 ? 0 : Number.NEGATIVE_INFINITY);
    const interval: Workload["interval"] = from !== 0 && reach > 0 ? [share(lowest), share(to + reach * error)] : null;
    return [
      {
        name: name.endsWith(TIME) ? name.slice(0, -TIME.length) : name,
        before: from,
        after: to,
        change: from === 0 ? null : share(to),
        interval,
      },
    ];
  });
  const size = ({ before, after }: Workload): number => sizeOf(after, before);
  return rows.sort((one, other) => size(other) - size(one));
}

/** A measured tree against the main of its time, the largest changes first. */
export function workloadsOf(state: State, measurement: Measurement | undefined): Workload[] {
  const main = measurement && measurementOfMain(state, measurement.seq);
  const comparable = measurement && main && columnsAt(state, main) === columnsAt(state, measurement);
  return rowsOf(state, measurement, comparable ? main.for_owner?.table?.values : undefined);
}

/** Main against the baseline. Only a confirmation ran the two side by side. */
export function workloadsOfMain(state: State): Workload[] {
  const latest = measurementOfMain(state);
  const table = latest?.for_owner?.table;
  const alone = latest && table && { ...latest, for_owner: { table: { ...table, before: undefined } } };
  return rowsOf(state, confirmationOf(state) ?? alone, state.columns.at(-1)?.values);
}

/** What a lane may see of `rows`. Beside hidden data, that is nothing. */
export function forLanes({ policy }: State, rows: () => Workload[], most: number): Workloads | undefined {
  const all = policy && !sealsEvaluator(policy) ? rows() : [];
  return all.length > 0 ? { rows: all.slice(0, most), total: all.length } : undefined;
}

/** Each workload's metric and value for a measured tree, for the history. */
export function tableMetrics(state: State, measurement: Measurement | undefined): Metrics {
  const values = state.policy && !sealsEvaluator(state.policy) ? measurement?.for_owner?.table?.values : undefined;
  const names = (measurement && values && columnsAt(state, measurement)?.names) || [];
  return Object.fromEntries(names.map((name, at) => [name, values?.[at] ?? 0]));
}
