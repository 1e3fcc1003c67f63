import { showScore } from "./gain.ts";

// Workloads as text. The dashboard loads this file too.

interface Shown {
  name: string;
  before: number;
  after: number;
  unit?: "ns";
  change: number | null;
  interval: [number, number] | null;
  worse: boolean;
}

export function showChange(change: number | null): string {
  return change === null ? "" : `${change > 0 ? "+" : ""}${Number((100 * change).toPrecision(3))}%`;
}

export function showValue(value: number, unit?: "ns"): string {
  if (!unit) return showScore(Number(value.toPrecision(5)));
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.abs(value)) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(4))} ${["ns", "µs", "ms", "s"][power]}`;
}

/** The word for a workload that got worse. */
export function worseWord({ unit }: Pick<Shown, "unit">): string {
  return unit ? "slower" : "worse";
}

/** A heading, and a row for each workload. */
export function workloadCells(rows: Shown[], before = "Before", after = "After"): string[][] {
  return [
    ["Workload", before, after, "Change", "95% interval"],
    ...rows.map((row) => [
      row.name,
      showValue(row.before, row.unit),
      showValue(row.after, row.unit),
      `${showChange(row.change)}${row.worse ? ` ${worseWord(row)}` : ""}`,
      row.interval?.map(showChange).join(" to ") ?? "",
    ]),
  ];
}

/** What a table leaves out, if it leaves out anything. */
export function workloadsLeftOut({ rows, total, worse }: { rows: Shown[]; total: number; worse: number }): string {
  const [more, bad] = [total - rows.length, worse - rows.filter((row) => row.worse).length];
  if (more === 0) return "";
  return `${more} more ${more === 1 ? "workload" : "workloads"} changed less${bad > 0 ? `, ${bad} of them for the worse` : ""}`;
}
