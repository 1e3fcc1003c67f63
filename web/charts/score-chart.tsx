import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChartData, ScorePoint } from "./chart.ts";
import { drawChart, scorePoints } from "./chart.ts";
import { openPoint, Stepper } from "./stepper.tsx";

const LOG_FROM_RATIO = 20;

function spansOrders(points: ScorePoint[]): boolean {
  const low = points.reduce((least, { score }) => Math.min(least, score), Number.POSITIVE_INFINITY);
  return low > 0 && points.some(({ score }) => score >= LOG_FROM_RATIO * low);
}

/** `shown` names what the marks are of. Its change, like the theme's, starts a new plot. */
export function ScoreChart({
  data,
  shown = "",
  linked = false,
}: {
  data: ChartData;
  shown?: string;
  linked?: boolean;
}): JSX.Element {
  const box = useRef<HTMLElement>(null);
  const plot = useRef<ReturnType<typeof drawChart> | null>(null);
  const hidden = useRef(new Set<string>()).current;
  const [chosen, choose] = useState<boolean>();
  const points = useMemo(() => scorePoints(data.marks), [data.marks]);
  const positive = points.some(({ score }) => score > 0);
  const log = positive && (chosen ?? spansOrders(points));
  // A canvas keeps the colours that it was drawn in.
  const [themes, setThemes] = useState(0);
  useEffect(() => {
    const [system, changed] = [
      matchMedia("(prefers-color-scheme: dark)"),
      (): void => setThemes((before) => before + 1),
    ];
    system.addEventListener("change", changed);
    return () => system.removeEventListener("change", changed);
  }, []);
  useEffect(() => {
    plot.current = box.current && drawChart(box.current, data, { log, hidden, onOpen: linked ? openPoint : undefined });
    return plot.current?.remove;
  }, [log, shown, themes, data.over, data.lanes.join()]);
  useEffect(() => plot.current?.update(data), [data.marks, data.now.t]);
  return (
    <>
      <figure ref={box} class="chart" aria-label="Main's score as a line, and each candidate's as a point" />
      <div class="bar">
        {linked && <Stepper points={points} />}
        <button type="button" class="push" aria-pressed={log} disabled={!positive} onClick={() => choose(!log)}>
          Log scale
        </button>
      </div>
    </>
  );
}
