import type { JSX } from "preact";
import type { Pairs } from "../../run/views/report/review.ts";
import { median } from "../../score/deciding/pairs.ts";
import { showScore } from "../../score/gain.ts";

/** Where a value lies between the least and the largest of `values`, with a margin on both sides. */
function scaleOf(values: number[]): (value: number) => string {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) => `${high === low ? 50 : 4 + (92 * (value / 2 - low / 2)) / (high / 2 - low / 2)}%`;
}

function brief(value: number): string {
  return showScore(Number(value.toPrecision(4)));
}

/** A noisy verdict: every run of both sides on one scale, and the gain's interval beside zero. */
export function PairsPicture({
  pairs: { samples, main_samples, gain, interval, reason },
  rival = "Main",
}: {
  pairs: Pairs;
  rival?: string;
}): JSX.Element {
  const all = [...samples, ...main_samples];
  const [x, gainX] = [scaleOf(all), scaleOf([0, ...interval])];
  const row = (label: string, values: number[], tone: string): JSX.Element[] => [
    <span key={label} class="tight">
      {label}
    </span>,
    <svg
      key={`${label}:`}
      role="img"
      aria-label={`${values.length} runs of ${label}, with the median ${brief(median(values))}`}
    >
      {values.map((value, index) => (
        <circle
          key={index}
          class={tone}
          cx={x(value)}
          cy={7 + ((index * 5) % 13)}
          r={3}
          fill="currentColor"
          opacity={0.55}
        />
      ))}
      <line x1={x(median(values))} x2={x(median(values))} y2={26} stroke="currentColor" stroke-width={2} />
    </svg>,
  ];
  return (
    <figure class="timeline">
      {row("This tree", samples, "own")}
      {row(rival, main_samples, "faint")}
      <span />
      <small class="bar faint">
        <span>{brief(Math.min(...all))}</span>
        <span class="push">{brief(Math.max(...all))}</span>
      </small>
      <span>Gain</span>
      <svg
        role="img"
        aria-label={`A gain of ${brief(gain)}, with the 95% interval ${interval.map(brief).join(" to ")}`}
      >
        <g class={interval[0] > 0 ? "good" : interval[1] < 0 ? "bad" : "open"}>
          <line
            x1={gainX(interval[0])}
            x2={gainX(interval[1])}
            y1={13}
            y2={13}
            stroke="currentColor"
            stroke-width={4}
          />
          <circle cx={gainX(gain)} cy={13} r={6} fill="currentColor" />
        </g>
        <line x1={gainX(0)} x2={gainX(0)} y2={26} stroke="currentColor" stroke-dasharray="3 2" />
      </svg>
      <span />
      <figcaption class="faint">{reason}. Solid lines are medians, and the dashed one is no gain.</figcaption>
    </figure>
  );
}
