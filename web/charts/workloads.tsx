import type { JSX } from "preact";
import type { Workloads } from "../../run/views/figures/workloads.ts";
import { showChange, workloadCells, workloadsLeftOut } from "../../score/show-workloads.ts";
import { Card, Empty } from "../parts.tsx";

interface Shown {
  workloads: Workloads;
  headings?: string[];
}

/** Each workload's change as a point with its interval, on one scale around zero, beside its figures. */
export function WorkloadsTable({ workloads, headings = [] }: Shown): JSX.Element | null {
  const { rows, total } = workloads;
  if (total === 0) return null;
  const [head = [], ...body] = workloadCells(rows, ...headings);
  const widest = Math.max(0.01, ...rows.map(({ change }) => Math.abs(change ?? 0)));
  const x = (change: number): string => `${50 + 45 * Math.max(-1.1, Math.min(1.1, change / widest))}%`;
  return (
    <>
      <table class="stacks">
        <thead>
          <tr>
            {head.map((name) => (
              <th key={name}>{name}</th>
            ))}
            <th>Less, or more</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ name, change, interval, worse }, index) => (
            <tr key={name} class={worse ? "bad" : undefined}>
              {body[index]?.map((cell, column) => (
                <td key={column} data-label={head[column]}>
                  {cell}
                </td>
              ))}
              <td data-label="Plot">
                <svg
                  role="img"
                  aria-label={`A change of ${showChange(change)}`}
                  width="160"
                  height="18"
                  class={interval && interval[0] * interval[1] <= 0 ? "faint" : undefined}
                >
                  <line x1="50%" x2="50%" y2={18} stroke="currentColor" stroke-dasharray="3 2" />
                  {interval && (
                    <line
                      x1={x(interval[0])}
                      x2={x(interval[1])}
                      y1={9}
                      y2={9}
                      stroke="currentColor"
                      stroke-width={3}
                    />
                  )}
                  <circle cx={x(change ?? 0)} cy={9} r={4} fill="currentColor" />
                </svg>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {total > rows.length && <Empty>{workloadsLeftOut(workloads)}.</Empty>}
    </>
  );
}

export function WorkloadsCard(shown: Shown): JSX.Element | null {
  return shown.workloads.total === 0 ? null : (
    <Card title="Workloads">
      <WorkloadsTable {...shown} />
    </Card>
  );
}
