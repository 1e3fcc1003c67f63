import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { View } from "../../api/view-routes.ts";
import { showScore } from "../../score/gain.ts";
import { dollars, showDuration } from "../../text/units.ts";
import { type ChartData, drawChart } from "../chart.ts";
import { laneColour } from "../colours.ts";
import { Controls } from "../controls.tsx";
import { Card, Empty, PullTable, Tag } from "../parts.tsx";
import { Timeline, TimelineKey } from "../timeline.tsx";

function Figure({
  label,
  value,
  tone,
  limit,
  share,
}: {
  label: string;
  value: string;
  tone?: string;
  limit?: string;
  share?: number;
}): JSX.Element {
  return (
    <div class="card">
      <span class="faint">{limit ? `${label}, of ${limit}` : label}</span>
      <strong class={`figure ${tone ?? ""}`}>{value}</strong>
      {share !== undefined && <progress value={share} aria-label={`${label} against the budget`} />}
    </div>
  );
}

function Figures({
  status: { goal, baseline: first, rescored, best: latest, gain_text, confirmed, noisy, elapsed_ms, cost_usd, budget },
}: Pick<View, "status">): JSX.Element {
  const paired = noisy ? confirmed : null;
  const [baseline, best] = paired ? [{ score: paired.before }, paired.score] : [rescored ?? first, latest];
  const gained = gain_text ?? "none yet";
  const against = (used: number, limit: number | null, show: (amount: number) => string): object =>
    limit ? { limit: show(limit), share: used / limit } : {};
  return (
    <div class="figures">
      {goal && (
        <>
          <Figure
            label={rescored ? "When the evaluator changed" : "Baseline"}
            value={baseline.score === null ? "measuring" : showScore(baseline.score)}
          />
          <Figure label={`Best (${goal === "min" ? "lowest" : "highest"})`} value={showScore(best)} />
          <Figure label="Gain" value={gained} tone={gained.includes("better") ? "good" : undefined} />
        </>
      )}
      <Figure
        label="Time"
        value={showDuration(elapsed_ms)}
        {...against(elapsed_ms, budget.duration_ms, showDuration)}
      />
      <Figure label="Cost" value={dollars(cost_usd)} {...against(cost_usd, budget.cost_usd, dollars)} />
    </div>
  );
}

function Chart({ theme, ...data }: ChartData & { theme: string }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => (box.current ? drawChart(box.current, data) : undefined), [data.marks, data.now.t, data.over, theme]);
  return (
    <div ref={box} class="chart" role="img" aria-label="Main's score as a line, and each candidate's as a point" />
  );
}

function Lanes({ status: { lanes } }: Pick<View, "status">): JSX.Element {
  const names = lanes.map(({ name }) => name);
  return (
    <table>
      <thead>
        <tr>
          <th>Lane</th>
          <th>State</th>
          <th>Mission</th>
          <th class="wide">Turns</th>
          <th class="wide">Best</th>
        </tr>
      </thead>
      <tbody>
        {lanes.map(({ name, state, mission, activity, turns, best }) => (
          <tr key={name}>
            <td class="tight">
              <span class="dot" style={{ background: laneColour(name, names) }} />
              <a href={`#/lanes/${name}`}>{name}</a>
            </td>
            <td>
              <Tag state={state} />
            </td>
            <td>
              {mission}
              <div class={state === "held" ? "bad" : "faint"}>{activity.slice(0, 300)}</div>
            </td>
            <td class="wide">{turns}</td>
            <td class="wide tight">{best === null ? "" : showScore(best)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Overview({ view, overCost, theme }: { view: View; overCost: boolean; theme: string }): JSX.Element {
  const { status, marks, unfinished, recent, pr_count } = view;
  const lanes = [...new Set([...status.lanes.map(({ name }) => name), ...marks.map(({ lane }) => lane)])].filter(
    Boolean,
  );
  const axis = (label: string, hash: string, pressed: boolean): JSX.Element => (
    <button type="button" aria-pressed={pressed} onClick={() => location.assign(hash)}>
      {label}
    </button>
  );
  return (
    <>
      <h1 tabIndex={-1}>
        {status.task.split("\n")[0]?.replace(/^#+ */, "").slice(0, 200) || "The gate, with no agents"}
      </h1>
      <Figures status={status} />
      {status.goal && (
        <Card title="Score" aside={[axis("Over time", "#/", !overCost), axis("Over cost", "#/cost", overCost)]}>
          {status.baseline.score === null ? (
            <Empty>The chart starts once the baseline is measured.</Empty>
          ) : overCost && status.cost_usd === 0 ? (
            <Empty>Nothing has been spent.</Empty>
          ) : (
            <Chart
              marks={marks}
              lanes={lanes}
              now={{ t: status.elapsed_ms, usd: status.cost_usd }}
              over={overCost ? "usd" : "t"}
              theme={theme}
            />
          )}
        </Card>
      )}
      {lanes.length > 0 && (
        <Card title="Timeline" aside={<TimelineKey />}>
          <Timeline marks={[...marks, ...unfinished]} lanes={lanes} end={status.elapsed_ms} />
        </Card>
      )}
      {status.lanes.length > 0 && (
        <Card title="Lanes">
          <Lanes status={status} />
        </Card>
      )}
      <Controls view={view} />
      {(pr_count > 0 || status.gated) && (
        <Card title="Latest pull requests" aside={pr_count > 8 && <a href="#/prs">All {pr_count}</a>}>
          <PullTable prs={status.prs.slice(-8)} />
        </Card>
      )}
      <Card title="Recent events">
        <ol class="events">
          {recent.slice(0, 12).map(({ seq, at, text }) => (
            <li key={seq}>
              <time class="faint" dateTime={at}>
                {new Date(at).toTimeString().slice(0, 8)}
              </time>{" "}
              {text}
            </li>
          ))}
        </ol>
      </Card>
    </>
  );
}
