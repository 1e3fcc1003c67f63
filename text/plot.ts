// A line chart with both axes, as SVG. It holds only numbers and the labels that `show` makes of them, so it is safe
// to put into any page.

type Point = [x: number, y: number];

export interface Axis {
  show(value: number): string;
  /** The ticks are multiples of the least of these that leaves room for their labels. By default, of 1, 2 or 5. */
  steps?: readonly number[];
  log?: boolean;
}

/** `style` is the name of a class. A `stepped` line keeps its height until the next point. */
export interface Curve {
  points: Point[];
  style: string;
  stepped?: boolean;
}

const MOST_TICKS = 4;

function ticksOf(low: number, high: number, steps: readonly number[] = []): number[] {
  const least = (high - low) / MOST_TICKS;
  if (!(least > 0 && Number.isFinite(least))) return [low];
  const round = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least)));
  const step = [...steps, ...round].find((one) => one >= least) ?? least;
  const ticks = Array.from({ length: MOST_TICKS + 1 }, (_, index) => (Math.ceil(low / step) + index) * step);
  const within = ticks.filter((tick) => tick <= high + step / 1e6);
  return within.length > 1 ? within : [low, high];
}

/** Where each of `values` lies along an axis, in percent, and the axis's ticks. */
function scaleOf(
  values: number[],
  { show, steps, log }: Axis,
): { at(value: number): number; ticks: [number, string][] } {
  const flat = log ? Math.log10 : (value: number): number => value;
  const low = flat(values.reduce((one, other) => Math.min(one, other)));
  const high = flat(values.reduce((one, other) => Math.max(one, other)));
  const place = (value: number): number =>
    Number((high === low ? 50 : (100 * (value - low)) / (high - low)).toFixed(2));
  const label = (tick: number): string => show(Number((log ? 10 ** tick : tick).toPrecision(12)));
  return {
    at: (value) => place(flat(value)),
    ticks: ticksOf(low, high, log ? [1] : steps).map((tick) => [place(tick), label(tick)]),
  };
}

export function plotSvg(curves: Curve[], across: Axis, up: Axis): string {
  const all = curves.flatMap(({ points }) => points);
  if (all.length === 0) return "";
  const [x, y] = [
    scaleOf(
      all.map(([one]) => one),
      across,
    ),
    scaleOf(
      all.map(([, one]) => one),
      up,
    ),
  ];
  const paths = curves.map(({ points, style, stepped }) => {
    const moves = points.map(([left, top], index) => {
      const [at, height] = [x.at(left), 100 - y.at(top)];
      return index === 0 ? `M${at} ${height}h0` : stepped ? `H${at}V${height}` : `L${at} ${height}`;
    });
    return `<path class="${style}" d="${moves.join("")}"/>`;
  });
  const grid = [
    ...x.ticks.map(
      ([at, text]) =>
        `<line x1="${at}%" x2="${at}%" y2="100%"/><text class="across" x="${at}%" y="100%" dy="17">${text}</text>`,
    ),
    ...y.ticks.map(
      ([at, text]) =>
        `<line y1="${100 - at}%" y2="${100 - at}%" x2="100%"/><text class="up" x="-6" y="${100 - at}%" dy="4">${text}</text>`,
    ),
  ];
  // Only the inner picture is stretched, so the labels keep their size at any width.
  return `<svg class="plot">${grid.join("")}<svg viewBox="0 0 100 100" preserveAspectRatio="none">${paths.join("")}</svg></svg>`;
}
