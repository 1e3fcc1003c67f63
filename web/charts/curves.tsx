import type { JSX } from "preact";
import type { CurvePair } from "../../run/views/charts/curves.ts";
import { curveOf, showLatest } from "../../score/curves.ts";
import type { Curves } from "../../score/schemas.ts";
import { plotSvg } from "../../text/plot.ts";
import { Card } from "../parts.tsx";

function showTick(value: number): string {
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? value.toExponential(1) : `${Number(value.toPrecision(6))}`;
}

function Curve({ name, own, main }: { name: string; own: Curves[string]; main: Curves[string] }): JSX.Element {
  const values = [...own, ...main].map(([, value]) => value);
  // A loss that diverges would flatten everything else.
  const log = Math.min(...values) > 0 && Math.max(...values) > 100 * Math.min(...values);
  const lines = [
    { points: main, style: "faint" },
    { points: own, style: "own" },
  ];
  const svg = plotSvg(lines, { show: showTick, steps: [1] }, { show: showTick, log });
  const latest = showLatest({ [name]: own }, { [name]: main });
  return (
    <figure>
      <div role="img" aria-label={`The curve of ${name}`} dangerouslySetInnerHTML={{ __html: svg }} />
      <figcaption class="faint">{`At ${latest}. Steps run across${log ? ", and the scale is logarithmic" : ""}. Main is dashed.`}</figcaption>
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

export function CurvesCard({ curves, title = "Curves" }: { curves?: CurvePair; title?: string }): JSX.Element | null {
  return curves && Object.keys(curves.own).length > 0 ? (
    <Card title={title}>
      <CurvesPicture curves={curves} />
    </Card>
  ) : null;
}
