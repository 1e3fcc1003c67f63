import type { Workloads } from "../../run/views/workloads.ts";
import { workloadCells } from "../../score/show-workloads.ts";
import { count, oneLine, table } from "../../text/words.ts";

export function workloadsText({ rows, total }: Workloads, ...headings: string[]): string {
  const cells = workloadCells(rows, ...headings).map((row) => row.map((cell) => oneLine(cell, 80)));
  return (
    table(cells) +
    (total > rows.length ? `\nand ${count(total - rows.length, "more workload")}, which changed less` : "")
  );
}
