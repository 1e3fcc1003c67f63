import { showScore } from "./gain.ts";

// Workloads as text. The dashboard loads this file too.

interface Shown {
  name: string;
  before: number;
  after: number;
  change: number | null;
  interval: [number, number] | null;
}

export function showChange(change: number | null): string {
  return change === null ? "" : `${change > 0 ? "+" : ""}${Number((100 * change).toPrecision(3))}%`;
}

export function showValue(value: number): string {
  return showScore(Number(value.toPrecision(5)));
}

/** A heading, and a row for each workload. Times are in nanoseconds. */
export function workloadCells(rows: Shown[], before = "Before", after = "After"): string[][] {
  return [
    ["Workload", before, after, "Change", "95% interval"],
    ...rows.map((row) => [
      row.name,
      showValue(row.before),
      showValue(row.after),
      showChange(row.change),
      row.interval?.map(showChange).join(" to ") ?? "",
    ]),
  ];
}
