import type { JSX } from "preact";
import type { ChartPoint } from "../../run/views/charts/chart-points.ts";
import { showDuration } from "../../text/units.ts";
import { laneColour } from "./colours.ts";
import { openPoint, Stepper } from "./stepper.tsx";

const WIDTH = 1000;
/** Top and height of each kind's strip, drawn in this order. */
const STRIPS = { turn: [3, 12], failed: [3, 12], audit: [17, 7], evaluation: [17, 7], main: [0, 26] } as const;

/** One path for all of a kind. Spans that fall on the same pixels are drawn once, so thousands cost little. */
function pathOf(marks: ChartPoint[], kind: keyof typeof STRIPS, end: number): string {
  const [top, height] = STRIPS[kind];
  const boxes = marks
    .filter((mark) => mark.kind === kind)
    .map((mark) => {
      const [left, right] = ["from" in mark ? mark.from : mark.t, mark.t].map((t) =>
        Math.round((t / end) * (WIDTH - 3)),
      ) as [number, number];
      return `M${left} ${top}h${Math.max(kind === "main" ? 3 : 1, right - left - 2)}v${height}H${left}z`;
    });
  return [...new Set(boxes)].join("");
}

/** The mark that a click means: a merge if one is near, or else the span in the strip that was hit. */
function markAt(
  marks: ChartPoint[],
  { clientX, clientY, currentTarget }: MouseEvent,
  end: number,
): ChartPoint | undefined {
  const { left, top, width } = (currentTarget as Element).getBoundingClientRect();
  const [time, slack, upper] = [((clientX - left) / width) * end, (4 / width) * end, clientY - top < STRIPS.audit[0]];
  const hit = marks.filter(
    (mark) =>
      mark.kind !== "candidate" && ("from" in mark ? mark.from : mark.t) - slack <= time && time <= mark.t + slack,
  );
  return (
    hit.findLast(({ kind }) => kind === "main") ??
    hit.findLast(({ kind }) => (kind === "turn" || kind === "failed") === upper) ??
    hit[0]
  );
}

export function Timeline({ marks, lanes, end }: { marks: ChartPoint[]; lanes: string[]; end: number }): JSX.Element {
  const rows = Map.groupBy(marks, ({ lane }) => lane);
  const open = (event: MouseEvent, lane: string): void => {
    const mark = markAt(rows.get(lane) ?? [], event, end);
    if (mark) openPoint(mark);
  };
  return (
    <div class="timeline">
      {lanes.flatMap((lane) => [
        <span key={lane} class="tight">
          {lane}
        </span>,
        // biome-ignore lint/a11y/useKeyWithClickEvents: the stepper below reaches every mark by keyboard
        <svg
          key={`${lane}:`}
          onClick={(event) => open(event, lane)}
          viewBox={`0 0 ${WIDTH} 26`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`What ${lane} did over time`}
        >
          {(Object.keys(STRIPS) as (keyof typeof STRIPS)[]).map((kind) => (
            <path
              key={kind}
              class={`span-${kind}`}
              fill={laneColour(lane, lanes)}
              d={pathOf(rows.get(lane) ?? [], kind, Math.max(1, end))}
            />
          ))}
        </svg>,
      ])}
      <span />
      <div class="bar faint">
        <span>0s</span>
        <span class="push">{showDuration(end)}</span>
      </div>{" "}
      <span /> <Stepper points={marks.filter(({ kind, lane }) => kind !== "candidate" && lane)} />
    </div>
  );
}

export function TimelineKey(): JSX.Element {
  return (
    <small class="bar">
      <span class="faint">Turns in the lane's colour</span>
      <span class="span-failed">■ turn cut short</span>
      <span class="span-evaluation">▬ evaluation</span>
      <span class="span-audit">▬ audit</span>
      <span class="span-main">┃ merge</span>
    </small>
  );
}
