import uPlot from "uplot";
import type { ChartPoint } from "../api/view-routes.ts";
import { showScore } from "../score/gain.ts";
import { dollars, showDuration } from "../text/units.ts";
import { laneColour } from "./colours.ts";

export interface ChartData {
  marks: ChartPoint[];
  lanes: string[];
  /** Where main's line ends. */
  now: { t: number; usd: number };
  over: "t" | "usd";
}

const HEIGHT = 300;
const LOG_FROM_RATIO = 20;
const GRID = { stroke: "rgba(128, 128, 128, 0.18)", width: 1 };
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400, 604800].map(
  (seconds) => seconds * 1000,
);

type Column = (number | null)[];

/** uPlot wants one row per x: main, the two edges of its noise band, then a column for each lane. */
function columnsOf({ marks, lanes, now, over }: ChartData): { xs: number[]; ys: Column[]; scores: number[] } {
  const xs: number[] = [];
  const ys: Column[] = Array.from({ length: 3 + lanes.length }, () => []);
  const scores: number[] = [];
  let main: Column = [null, null, null];
  const row = (x: number, lane?: string, score?: number): void => {
    xs.push(x);
    for (const [column, value] of [...main, ...lanes.map((name) => (name === lane ? score : null))].entries())
      ys[column]?.push(value ?? null);
  };
  for (const mark of marks) {
    if (mark.kind !== "main" && mark.kind !== "candidate") continue;
    scores.push(mark.score);
    if (mark.kind === "main")
      main =
        mark.noise > 0
          ? [mark.score, mark.score + 2 * mark.noise, mark.score - 2 * mark.noise]
          : [mark.score, null, null];
    row(mark[over], mark.kind === "candidate" ? mark.lane : undefined, mark.score);
  }
  row(Math.max(now[over], xs.at(-1) ?? 0));
  return { xs, ys, scores };
}

/** Draws the score into `box`, and keeps it as wide as that. Returns how to take it down. */
export function drawChart(box: HTMLElement, data: ChartData): () => void {
  const { xs, ys, scores } = columnsOf(data);
  const [low, high] = scores.reduce(([least, most], score) => [Math.min(least, score), Math.max(most, score)], [
    Infinity,
    -Infinity,
  ] as [number, number]);
  const logarithmic = low > 0 && high / low >= LOG_FROM_RATIO;
  const ink = getComputedStyle(box).color;
  const showX = data.over === "t" ? showDuration : dollars;
  const value = (_plot: uPlot, score: number | null): string => (score === null ? "" : showScore(score));
  const stepped = { paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false }, value };
  const edge = { ...stepped, width: 0, class: "edge" };
  const compact = new Intl.NumberFormat("en", {
    notation: high >= 1e5 ? "compact" : "standard",
    maximumSignificantDigits: 5,
  });
  const plot = new uPlot(
    {
      width: box.clientWidth,
      height: HEIGHT,
      scales: {
        x: { time: false, range: (_plot, _min, max) => [0, max * 1.02 || 1] },
        y: { distr: logarithmic ? 3 : 1 },
      },
      cursor: { drag: { x: false } },
      axes: [
        {
          stroke: ink,
          grid: GRID,
          space: 80,
          incrs: data.over === "t" ? CLOCK_STEPS : undefined,
          values: (_plot, ticks) => ticks.map(showX),
        },
        {
          stroke: ink,
          grid: GRID,
          size: 60,
          label: logarithmic ? "log scale" : undefined,
          values: (_plot, ticks) => ticks.map((tick) => (tick === null ? "" : compact.format(tick))),
        },
      ],
      bands: [{ series: [2, 3], fill: "rgba(128, 128, 128, 0.22)" }],
      series: [
        { label: data.over === "t" ? "time" : "cost", value: (_plot, x) => (x === null ? "" : showX(x)) },
        { ...stepped, label: "main", stroke: ink, width: 2 },
        edge,
        edge,
        ...data.lanes.map((lane): uPlot.Series => {
          const colour = laneColour(lane, data.lanes);
          return {
            label: lane,
            stroke: colour,
            fill: colour,
            value,
            paths: () => null,
            points: { show: true, size: xs.length > 1000 ? 3 : 7, fill: colour },
          };
        }),
      ],
    },
    [xs, ...ys],
    box,
  );
  const resizing = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT }));
  resizing.observe(box);
  return () => {
    resizing.disconnect();
    plot.destroy();
  };
}
