import type { Curves } from "./schemas.ts";
import { showValue } from "./show-workloads.ts";

// The points of `METRIC step=…` lines.

export const MOST_POINTS = 200;
export const MOST_CURVES = 8;

interface Growing {
  points: Curves[string];
  /** Every `stride`th point is kept. */
  stride: number;
  seen: number;
  last: [number, number];
}

/** Gathers a run's curves in bounded space. `wanted` metrics are kept however many others there are. */
export class CurveBuilder {
  private readonly growing = new Map<string, Growing>();

  constructor(private readonly wanted: string[] = []) {}

  add(name: string, step: number, value: number): void {
    if (!Number.isFinite(value)) return;
    if (!this.growing.has(name) && this.growing.size >= MOST_CURVES && !this.wanted.includes(name)) return;
    const curve = this.growing.get(name) ?? { points: [], stride: 1, seen: 0, last: [step, value] };
    this.growing.set(name, curve);
    curve.last = [step, value];
    if (curve.seen++ % curve.stride === 0) curve.points.push(curve.last);
    if (curve.points.length < MOST_POINTS) return;
    curve.points = curve.points.filter((_, index) => index % 2 === 0);
    curve.stride *= 2;
  }

  /** Each ends with its latest point. */
  curves(): Curves | undefined {
    const all = [...this.growing].map(([name, { points, last }]) => [
      name,
      points.at(-1) === last ? [...points] : [...points, last],
    ]);
    return all.length > 0 ? Object.fromEntries(all) : undefined;
  }
}

export function curveOf(curves: Curves | undefined, name: string): Curves[string] {
  return (curves && Object.hasOwn(curves, name) && curves[name]) || [];
}

/** The values up to `step`. There are none if the curve has not reached that step. */
export function valuesUpTo(curve: Curves[string], step: number): number[] {
  return curve.some(([at]) => at >= step) ? curve.flatMap(([at, value]) => (at <= step ? [value] : [])) : [];
}

/** The latest point of the score's curve or else of the first one, beside main's at that step. */
export function showLatest(curves: Curves | undefined, main: Curves | undefined, primary = ""): string | undefined {
  const name = curveOf(curves, primary).length > 0 ? primary : (Object.keys(curves ?? {})[0] ?? "");
  const [step, value] = curveOf(curves, name).at(-1) ?? [];
  if (step === undefined || value === undefined) return undefined;
  const rival = valuesUpTo(curveOf(main, name), step).at(-1);
  return `step ${step}, ${name.slice(0, 60)} ${showValue(value)}${rival === undefined ? "" : ` against main's ${showValue(rival)}`}`;
}
