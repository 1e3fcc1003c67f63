import { criticalT } from "../deciding/noise.ts";
import { agree, finite, mean } from "../gain.ts";
import type { Table } from "../schemas.ts";

// The runs of many metrics, boiled down to a few figures for each. The runs themselves would be too many to keep.

/** This share of the runs at each end is trimmed, so that outliers do no harm. */
const TRIMMED = 0.2;

export function degreesOf(runs: number): number {
  return runs - 2 * Math.floor(TRIMMED * runs) - 1;
}

/** The trimmed mean and its standard error, after Tukey and McLaughlin. */
export function trimmed(values: number[]): { at: number; error: number } {
  const [first = 0] = values;
  if (agree(values)) return { at: first, error: 0 };
  const sorted = Float64Array.from(values).sort();
  const cut = Math.floor(TRIMMED * values.length);
  const kept = Array.from(sorted.subarray(cut, values.length - cut));
  const pulledIn = Array.from(sorted, (value) => Math.min(kept.at(-1) ?? 0, Math.max(kept[0] ?? 0, value)));
  const middle = mean(pulledIn);
  const squares = pulledIn.reduce((sum, value) => sum + (value - middle) ** 2, 0);
  return { at: mean(kept), error: finite(Math.sqrt(squares / (kept.length * (kept.length - 1)))) };
}

function rounded(value: number, digits: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(digits));
}

/** `own` and `main` have a row of values for each run. Main's, if there are any, are paired with the tree's own. */
export function tableOf(own: number[][], main: number[][]): Table | undefined {
  const paired = main.length > 0;
  const rows = paired ? own.slice(0, main.length) : own;
  const [first] = rows;
  if (!first?.length) return undefined;
  if (rows.length === 1) return { runs: 1, values: first, before: main[0] };
  const columns = first.map((_, at) => {
    const before = paired ? trimmed(main.map((row) => row[at] ?? 0)).at : 0;
    const { at: change, error } = trimmed(rows.map((row, run) => (row[at] ?? 0) - (main[run]?.[at] ?? 0)));
    return { before, value: before + change, error };
  });
  return {
    runs: rows.length,
    values: columns.map(({ value }) => rounded(value, 12)),
    before: paired ? columns.map(({ before }) => rounded(before, 12)) : undefined,
    errors: columns.map(({ error }) => rounded(error, 3)),
  };
}

/** The table of two series of runs together. */
export function joinTables(earlier: Table | undefined, later: Table | undefined): Table | undefined {
  if (!earlier || !later) return earlier ?? later;
  const runs = earlier.runs + later.runs;
  const [one, other] = [earlier.runs / runs, later.runs / runs];
  const blend = (old: number[] = [], fresh: number[] = []): number[] =>
    old.map((value, at) => rounded(value + other * ((fresh[at] ?? value) - value), 12));
  const change = ({ values, before }: Table, at: number): number => (values[at] ?? 0) - (before?.[at] ?? 0);
  const errors = earlier.values.map((_, at) => {
    const apart = (change(earlier, at) - change(later, at)) * Math.sqrt((one * other) / (runs - 1));
    return rounded(finite(Math.hypot(one * (earlier.errors?.[at] ?? 0), other * (later.errors?.[at] ?? 0), apart)), 3);
  });
  return {
    runs,
    values: blend(earlier.values, later.values),
    before: earlier.before && blend(earlier.before, later.before),
    errors,
  };
}

/** How many standard errors a 95% interval reaches to each side. */
export function reachOf({ runs }: Table): number {
  return runs > 1 ? criticalT(0.025, degreesOf(runs)) : 0;
}
