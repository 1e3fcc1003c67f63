import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ChartPoint } from "../../run/views/charts/chart-points.ts";
import { showScore } from "../../score/gain.ts";
import { showDuration } from "../../text/units.ts";

const NOUNS = {
  main: "step of main",
  candidate: "measurement",
  turn: "turn",
  failed: "turn",
  evaluation: "evaluation",
  audit: "audit",
};

export function openPoint({ page }: ChartPoint): void {
  location.assign(`#/${page}`);
}

/** Reaches every point of a chart with no pointer. It starts at the latest. */
export function Stepper({ points }: { points: ChartPoint[] }): JSX.Element | null {
  const [chosen, choose] = useState<number>();
  const at = Math.min(chosen ?? points.length, points.length - 1);
  const point = points[at];
  if (!point) return null;
  const { kind, lane, t, page } = point;
  return (
    <div class="bar">
      <button type="button" aria-label="Earlier point" onClick={() => choose(Math.max(0, at - 1))}>
        ←
      </button>
      <button type="button" aria-label="Later point" onClick={() => choose(at + 1)}>
        →
      </button>
      <a
        href={`#/${page}`}
      >{`Open ${lane ? `${lane}'s` : "the"} ${NOUNS[kind]} at ${showDuration(t)}${"score" in point ? `: ${showScore(point.score)}` : ""}`}</a>
    </div>
  );
}
