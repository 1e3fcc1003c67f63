import uPlot from "uplot";
import type { ChartPoint } from "../../run/views/charts/chart-points.ts";
import { showScore } from "../../score/gain.ts";
import { CLOCK_STEPS, dollars, showDuration } from "../../text/units.ts";
import { axisLabels, axisWidth } from "./axis.ts";
import { laneColour } from "./colours.ts";

export interface ChartData {
  marks: ChartPoint[];
  lanes: string[];
  /** Where main's line ends. */
  now: { t: number; usd: number };
  over: "t" | "usd";
}

export type ScorePoint = Extract<ChartPoint, { score: number }>;

const HEIGHT = 300;
const REACH_PX = 14;
const GRID = { stroke: "rgba(128, 128, 128, 0.18)", width: 1 };

type Column = (number | null)[];

export function scorePoints(marks: ChartPoint[]): ScorePoint[] {
  return marks.filter((mark) => "score" in mark);
}

/** uPlot wants one row per x: main, the two edges of its noise band, then a column for each lane. */
function columnsOf({ marks, lanes, now, over }: ChartData, log: boolean): uPlot.AlignedData {
  const xs: number[] = [];
  const ys: Column[] = Array.from({ length: 3 + lanes.length }, () => []);
  let main: Column = [null, null, null];
  const row = (x: number, lane?: string, score?: number): void => {
    xs.push(x);
    for (const [column, value] of [...main, ...lanes.map((name) => (name === lane ? score : null))].entries())
      ys[column]?.push(log && (value ?? 0) <= 0 ? null : (value ?? null));
  };
  for (const mark of scorePoints(marks)) {
    if (mark.kind === "main")
      main =
        mark.noise > 0
          ? [mark.score, mark.score + 2 * mark.noise, mark.score - 2 * mark.noise]
          : [mark.score, null, null];
    row(mark[over], mark.kind === "candidate" ? mark.lane : undefined, mark.score);
  }
  row(Math.max(now[over], xs.at(-1) ?? 0));
  return [xs, ...ys];
}

/** What stays the same for as long as one plot lives. */
export interface ChartLook {
  log: boolean;
  /** The labels of the series that the reader has hidden. The plot keeps it up to date. */
  hidden: Set<string>;
  onOpen?(point: ScorePoint): void;
}

function optionsOf(box: HTMLElement, { lanes, over, marks }: ChartData, { log, hidden }: ChartLook): uPlot.Options {
  const ink = getComputedStyle(box).color;
  const showX = over === "t" ? showDuration : dollars;
  const value = (_plot: uPlot, score: number | null): string => (score === null ? "" : showScore(score));
  const stepped = { paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false }, value };
  const edge = { ...stepped, width: 0, class: "edge" };
  const remember = (_plot: uPlot, index: number | null, { show }: uPlot.Series): void => {
    const label = index === 1 ? "main" : lanes[(index ?? 0) - 4];
    if (label && show !== undefined) hidden[show ? "delete" : "add"](label);
  };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    scales: { x: { time: false, range: (_plot, _min, max) => [0, max * 1.02 || 1] }, y: { distr: log ? 3 : 1 } },
    cursor: { drag: { x: false } },
    hooks: { setSeries: [remember] },
    axes: [
      {
        stroke: ink,
        grid: GRID,
        space: 80,
        incrs: over === "t" ? CLOCK_STEPS : undefined,
        values: (_plot, ticks) => ticks.map(showX),
      },
      {
        stroke: ink,
        grid: GRID,
        size: (_plot, labels) => axisWidth(labels),
        values: (_plot, ticks) => axisLabels(ticks),
      },
    ],
    bands: [{ series: [2, 3], fill: "rgba(128, 128, 128, 0.22)" }],
    series: [
      { label: over === "t" ? "time" : "cost", value: (_plot, x) => (x === null ? "" : showX(x)) },
      { ...stepped, label: "main", show: !hidden.has("main"), stroke: ink, width: 2 },
      edge,
      edge,
      ...lanes.map((lane): uPlot.Series => {
        const colour = laneColour(lane, lanes);
        const points = { show: true, size: marks.length > 2000 ? 3 : 7, fill: colour };
        return { label: lane, show: !hidden.has(lane), stroke: colour, fill: colour, value, paths: () => null, points };
      }),
    ],
  };
}

/** The point under the cursor or, on main's line, the step that holds there. */
function pointAt(plot: uPlot, { marks, over }: ChartData, hidden: Set<string>): ScorePoint | undefined {
  const { left = -99, top = -99 } = plot.cursor;
  const shown = scorePoints(marks).filter(({ kind, lane }) => !hidden.has(kind === "main" ? kind : lane));
  const height = (point: ScorePoint): number => plot.valToPos(point.score, "y") - top;
  const steps = shown.filter(({ kind }) => kind === "main");
  const before = new Map(steps.map((point, at) => [point, steps[at - 1] ?? point]));
  // A step of main is its whole drop, from the score before it.
  const gap = (point: ScorePoint): number => {
    const ends = [height(point), height(before.get(point) ?? point)];
    return Math.max(0, Math.min(...ends), -Math.max(...ends));
  };
  // A merge and its measurement lie on one spot, and the merge says more.
  const distance = (point: ScorePoint): number =>
    Math.hypot(plot.valToPos(point[over], "x") - left, gap(point)) - (point.kind === "main" ? 2 : 0);
  const [near] = shown
    .filter((point) => distance(point) < REACH_PX)
    .sort((one, other) => distance(one) - distance(other));
  const step = shown.findLast((point) => point.kind === "main" && plot.valToPos(point[over], "x") <= left);
  return near ?? (step && Math.abs(height(step)) < REACH_PX ? step : undefined);
}

/** Draws the score into `box`, and keeps it as wide as that. New data goes into the same plot, so the cursor stays. */
export function drawChart(
  box: HTMLElement,
  first: ChartData,
  look: ChartLook,
): { update(data: ChartData): void; remove(): void } {
  let data = first;
  const plot = new uPlot(optionsOf(box, data, look), columnsOf(data, look.log), box);
  const resizing = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT }));
  resizing.observe(box);
  // uPlot's legend answers only the pointer.
  for (const [index, label] of box.querySelectorAll<HTMLElement>(".u-series th").entries()) {
    if (index === 0) continue;
    label.tabIndex = 0;
    label.addEventListener(
      "keydown",
      ({ key }) => key === "Enter" && plot.setSeries(index, { show: !plot.series[index]?.show }),
    );
  }
  plot.over.style.cursor = look.onOpen ? "pointer" : "";
  plot.over.addEventListener("click", () => {
    const point = pointAt(plot, data, look.hidden);
    if (point) look.onOpen?.(point);
  });
  return {
    update(next): void {
      if (next === data) return;
      data = next;
      plot.setData(columnsOf(data, look.log));
    },
    remove(): void {
      resizing.disconnect();
      plot.destroy();
    },
  };
}
