import type { Workloads } from "../../run/views/figures/workloads.ts";
import { workloadCells, workloadsLeftOut } from "../../score/show-workloads.ts";
import { oneLine, table } from "../../text/words.ts";

export function workloadsText(workloads: Workloads, ...headings: string[]): string {
  const cells = workloadCells(workloads.rows, ...headings).map((row) => row.map((cell) => oneLine(cell, 80)));
  return [table(cells), workloadsLeftOut(workloads)].filter(Boolean).join("\n");
}
