import * as z from "zod";
import { type Policy, sealsEvaluator } from "../../../receipts/policy.ts";
import { finite, gain } from "../../../score/gain.ts";
import { parseGuard } from "../../../score/guards/guards.ts";
import { reachOf } from "../../../score/guards/table.ts";
import { aggregateOf, isPattern, matcherOf } from "../../../score/patterns.ts";
import type { Goal, Metrics, Table } from "../../../score/schemas.ts";
import { endingOf, TIME } from "../../../score/suites/suite.ts";
import { confirmationOf } from "../../judging/noise.ts";
import { measurementOfMain } from "../../lookups.ts";
import type { Measurement, State } from "../../state.ts";
import { sizeOf } from "./flags.ts";

// A suite's workloads, before and after.

export const Workload = z.object({
  name: z.string(),
  before: z.number(),
  after: z.number(),
  /** Only a benchmark tool's times have a unit that pfc knows. */
  unit: z.literal("ns").optional(),
  /** As a share of `before`, so -0.1 is a tenth less. Null where `before` is zero. */
  change: z.number().nullable(),
  /** The 95% interval of `change`, where both were run in pairs. */
  interval: z.tuple([z.number(), z.number()]).nullable(),
  /** It changed the wrong way, and its interval, if it has one, does not reach zero. */
  worse: z.boolean(),
});
export type Workload = z.infer<typeof Workload>;

export const WORKLOADS_SHOWN = 20;

/** Some rows, and how many workloads there are in all, and how many of those got worse. */
export const Workloads = z.object({ rows: z.array(Workload), total: z.int(), worse: z.int() });
export type Workloads = z.infer<typeof Workloads>;

/** Those of `all` that got worse, up to `mostWorse`, and then the `most` largest other changes. */
export function someOf(all: Workload[], most: number, mostWorse = Number.POSITIVE_INFINITY): Workloads {
  const [worse, others] = [all.filter((row) => row.worse), all.filter((row) => !row.worse)];
  return { rows: [...worse.slice(0, mostWorse), ...others.slice(0, most)], total: all.length, worse: worse.length };
}

function columnsAt({ columns }: State, { seq }: Measurement): State["columns"][number] | undefined {
  return columns.findLast((one) => one.seq <= seq);
}

/** Returns a function that says which way a metric is better, if the metric is a workload's. */
export function workloadGoals({ suite, primary, guards = [], goal }: Policy): (name: string) => Goal | undefined {
  const patterns: [string | undefined, Goal][] = [
    [suite && `*${endingOf(suite)}`, "min"],
    [aggregateOf(primary)?.pattern, goal],
    ...guards.map((text): [string | undefined, Goal] => {
      const { metric = "", relation = "" } = parseGuard(text) ?? {};
      return [isPattern(metric) ? metric : undefined, relation.startsWith("<") ? "min" : "max"];
    }),
  ];
  const rules = patterns.flatMap(([pattern, better]) => (pattern ? [{ matches: matcherOf(pattern), better }] : []));
  return (name) => rules.find(({ matches }) => matches(name))?.better;
}

function rowsOf({ policy }: State, names: string[] = [], table: Table | undefined, before?: number[]): Workload[] {
  if (!table || !before || !policy) return [];
  const goalOf = workloadGoals(policy);
  const reach = table.before === before ? reachOf(table) : 0;
  const rows = names.flatMap((name, at): Workload[] => {
    const goal = goalOf(name);
    if (!goal) return [];
    const [from = 0, to = 0, error = 0] = [before[at], table.values[at], table.errors?.[at]];
    const share = (value: number): number => Number(finite((value - from) / Math.abs(from)).toPrecision(4));
    // A time or a size cannot fall by more than all of it.
    const lowest = Math.max(to - reach * error, from > 0 && to > 0 ? 0 : Number.NEGATIVE_INFINITY);
    return [
      {
        ...(name.endsWith(TIME) ? { name: name.slice(0, -TIME.length), unit: "ns" } : { name }),
        before: from,
        after: to,
        change: from === 0 ? null : share(to),
        interval: from !== 0 && reach > 0 ? [share(lowest), share(to + reach * error)] : null,
        worse: gain(goal, to, from) < -reach * error,
      },
    ];
  });
  const size = ({ before, after }: Workload): number => sizeOf(after, before);
  return rows.sort((one, other) => Number(other.worse) - Number(one.worse) || size(other) - size(one));
}

/** A measured tree against the main of its time. Those that got worse come first, and then the largest changes. */
export function workloadsOf(state: State, measurement: Measurement | undefined): Workload[] {
  if (!measurement) return [];
  const [columns, table] = [columnsAt(state, measurement), measurement.for_owner?.table];
  if (table?.before) return rowsOf(state, columns?.names, table, table.before);
  const main = table && measurementOfMain(state, measurement.seq);
  const comparable = main && columnsAt(state, main) === columns;
  return rowsOf(state, columns?.names, table, comparable ? main.for_owner?.table?.values : undefined);
}

// Every status has these, and they change far less often than it is asked for.
const ofMain = new WeakMap<State, { receipt?: string; rows: Workload[] }>();

/** Main against the baseline. Only a confirmation ran the two side by side. */
export function workloadsOfMain(state: State): Workload[] {
  const confirmation = confirmationOf(state);
  const { receipt, for_owner } = confirmation ?? measurementOfMain(state) ?? {};
  const known = ofMain.get(state);
  if (known && known.receipt === receipt) return known.rows;
  const [columns, table] = [state.columns.at(-1), for_owner?.table];
  const rows = rowsOf(state, columns?.names, table, (confirmation && table?.before) ?? columns?.values);
  ofMain.set(state, { receipt, rows });
  return rows;
}

/** What a lane may see of `rows`. Beside hidden data, that is nothing. */
export function forLanes({ policy }: State, rows: () => Workload[], most: number): Workloads | undefined {
  const all = policy && !sealsEvaluator(policy) ? rows() : [];
  return all.length > 0 ? someOf(all, most, most) : undefined;
}

/** Each workload's metric and value for a measured tree, for the history. */
export function tableMetrics(state: State, measurement: Measurement | undefined): Metrics {
  const values = state.policy && !sealsEvaluator(state.policy) ? measurement?.for_owner?.table?.values : undefined;
  const names = (measurement && values && columnsAt(state, measurement)?.names) || [];
  return Object.fromEntries(names.map((name, at) => [name, values?.[at] ?? 0]));
}
