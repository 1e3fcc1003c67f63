import type { JSX } from "preact";
import type { CurvePair } from "../../run/views/curves.ts";
import { curveOf, showLatest } from "../../score/curves.ts";
import type { Curves } from "../../score/schemas.ts";
import { showValue } from "../../score/show-workloads.ts";

const [WIDTH, HEIGHT] = [600, 160];

function Curve({ name, own, main }: { name: string; own: Curves[string]; main: Curves[string] }): JSX.Element {
  const range = (part: 0 | 1): [number, number] => {
    const all = [...own, ...main].map((point) => point[part]);
    return [Math.min(...all), Math.max(...all)];
  };
  const [steps, values] = [range(0), range(1)];
  // A loss that diverges would flatten everything else.
  const log = values[0] > 0 && values[1] > 100 * values[0];
  const share = (value: number, [low, high]: number[], scale = (one: number): number => one): number =>
    high === low ? 0.5 : (scale(value) - scale(low ?? 0)) / (scale(high ?? 0) - scale(low ?? 0));
  const at = ([step, value]: [number, number]): string =>
    `${(4 + (WIDTH - 8) * share(step, steps)).toFixed(1)},${(HEIGHT - 4 - (HEIGHT - 8) * share(value, values, log ? Math.log : undefined)).toFixed(1)}`;
  const line = (points: Curves[string], tone: string): JSX.Element => (
    <polyline
      class={tone}
      points={[...points, ...points.slice(-1)].map(at).join(" ")}
      fill="none"
      stroke="currentColor"
      stroke-width={2}
      stroke-linecap="round"
      vector-effect="non-scaling-stroke"
      stroke-dasharray={tone === "faint" ? "5 4" : undefined}
    />
  );
  const latest = showLatest({ [name]: own }, { [name]: main });
  return (
    <figure class="curve">
      <svg role="img" aria-label={`The curve of ${name}`} viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none">
        {line(main, "faint")}
        {line(own, "own")}
      </svg>
      <figcaption class="faint">{`At ${latest}. Main is dashed. Steps ${steps.join(" to ")}, values ${values.map(showValue).join(" to ")}${log ? " on a log scale" : ""}.`}</figcaption>
    </figure>
  );
}

export function CurvesPicture({ curves: { own, main } }: { curves: CurvePair }): JSX.Element {
  return (
    <div class="halves">
      {Object.entries(own).map(([name, points]) => (
        <Curve key={name} name={name} own={points} main={curveOf(main, name)} />
      ))}
    </div>
  );
}
