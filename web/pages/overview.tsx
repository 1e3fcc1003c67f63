import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Series, View } from "../../api/view-routes.ts";
import type { ChartPoint } from "../../run/views/charts/chart-points.ts";
import type { Gauge } from "../../run/views/status/status-schema.ts";
import { showScore } from "../../score/gain.ts";
import type { ChartData } from "../charts/chart.ts";
import { scorePoints } from "../charts/chart.ts";
import { laneColour } from "../charts/colours.ts";
import { ScoreChart } from "../charts/score-chart.tsx";
import { Timeline, TimelineKey } from "../charts/timeline.tsx";
import { Controls, Rules } from "../controls.tsx";
import { useKept } from "../kept.ts";
import { Card, Empty, Headline, Select, Tag } from "../parts.tsx";
import { useData } from "../server.ts";
import { Train } from "../train.tsx";
import { PullTable } from "./pulls.tsx";

function Figure({
  name,
  used,
  limit,
  share,
  tone = "",
}: Partial<Omit<Gauge, "name">> & { name: string; tone?: string }): JSX.Element {
  return (
    <div class="card">
      <span class="faint">{limit ? `${name}, ${share === null ? "limited to" : "of"} ${limit}` : name}</span>
      <strong class={`figure ${tone}`}>{used}</strong>
      {typeof share === "number" && <progress value={share} aria-label={`${name} against the budget`} />}
    </div>
  );
}

function Figures({ status: { goal, rescored, result, gauges } }: Pick<View, "status">): JSX.Element {
  const start = rescored ? "When the evaluator changed" : "Baseline";
  return (
    <div class="figures">
      {goal && result?.before !== null && (
        <>
          <Figure name={start} used={result ? showScore(result.before) : "measuring"} />
          <Figure name={`Best (${goal === "min" ? "lowest" : "highest"})`} used={showScore(result?.score)} />
        </>
      )}
      {goal && <Figure name="Gain" used={result?.brief ?? "none yet"} tone={(result?.gain ?? 0) > 0 ? "good" : ""} />}
      {gauges.map((gauge) => (
        <Figure key={gauge.name} {...gauge} />
      ))}
    </div>
  );
}

/** The marks with another value in place of the score. Those that lack it are left out. */
function withValues(marks: ChartPoint[], series: Series): ChartPoint[] {
  const values = new Map(series);
  return scorePoints(marks).flatMap((mark) => {
    const score = values.get(mark.seq);
    return score === undefined ? [] : [{ ...mark, score, noise: 0 }];
  });
}

function Score({
  view: { status, marks, metrics },
  lanes,
  overCost,
  theme,
}: {
  view: View;
  lanes: string[];
  overCost: boolean;
  theme: string;
}): JSX.Element {
  const [shown, show] = useKept("shown", "score");
  const path =
    shown === "score"
      ? undefined
      : `/view/series${shown === "holdout" ? "" : `?metric=${encodeURIComponent(shown.slice(1))}`}`;
  const series = useData<Series>(path, `${marks.length} ${status.holdout?.main}`);
  const drawn = useMemo(() => (path ? withValues(marks, series.data ?? []) : marks), [marks, path, series.data]);
  const choices = [
    ["score", "Score"],
    ...(status.holdout ? [["holdout", "Holdout"]] : []),
    ...metrics.map((name) => [`.${name}`, name]),
  ];
  const axis = (label: string, hash: string, pressed: boolean): JSX.Element => (
    <button type="button" aria-pressed={pressed} onClick={() => location.assign(hash)}>
      {label}
    </button>
  );
  const data: ChartData = {
    marks: drawn,
    lanes,
    now: { t: status.elapsed_ms, usd: status.cost_usd },
    over: overCost ? "usd" : "t",
  };
  return (
    <Card
      title="Score"
      aside={
        <>
          <Select label="What the chart shows" value={shown} options={choices} onPick={show} />
          {axis("Over time", "#/", !overCost)}
          {axis("Over cost", "#/cost", overCost)}
        </>
      }
    >
      {series.problem && <p class="notice">{series.problem}</p>}
      {status.baseline.score === null ? (
        <Empty>The chart starts once the baseline is measured.</Empty>
      ) : overCost && status.cost_usd === 0 ? (
        <Empty>{status.cost_unknown.length > 0 ? "The cost is not known." : "Nothing has been spent."}</Empty>
      ) : (
        <ScoreChart data={data} shown={`${shown} ${theme}`} linked />
      )}
    </Card>
  );
}

function Lanes({ status: { lanes, noisy, gated } }: Pick<View, "status">): JSX.Element {
  // Under noise a lane's score is not shown. It was measured hours ago, and could look better than main's.
  const scored = !(noisy && gated);
  const names = lanes.map(({ name }) => name);
  return (
    <table>
      <thead>
        <tr>
          <th>Lane</th>
          <th>State</th>
          <th>Mission</th>
          <th class="wide">Turns</th>
          {scored && <th class="wide">Best</th>}
        </tr>
      </thead>
      <tbody>
        {lanes.map(({ name, state, mission, idea, activity, turns, best }) => (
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
              {idea && state === "working" && <div>Now on: {idea}</div>}
              <div class={state === "held" ? "bad" : "faint"}>{activity.slice(0, 300)}</div>
            </td>
            <td class="wide">{turns}</td>
            {scored && <td class="wide tight">{best === null ? "" : showScore(best)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Overview({ view, overCost, theme }: { view: View; overCost: boolean; theme: string }): JSX.Element {
  const { status, marks, unfinished, recent, pr_count, lanes } = view;

  return (
    <>
      {" "}
      <h1 tabIndex={-1}>
        {status.task.split("\n")[0]?.replace(/^#+ */, "").slice(0, 200) || "The gate, with no agents"}
      </h1>
      <Figures status={status} />
      {/* Above all that grows and shrinks, so that its buttons stay where they are. */}
      <Controls view={view} />
      <Headline
        lines={status.result ? status.headline : []}
        aside={status.gated && <a href="#/review">Read the merges</a>}
      />
      {status.goal && <Score view={view} lanes={lanes} overCost={overCost} theme={theme} />}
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
      <Train view={view} /> <Rules view={view} />
      {(pr_count > 0 || status.gated) && (
        <Card title="Latest pull requests" aside={pr_count > 8 && <a href="#/prs">All {pr_count}</a>}>
          {pr_count > 0 ? (
            <PullTable prs={status.prs.slice(-8).reverse()} />
          ) : (
            <Empty>No lane has submitted anything yet.</Empty>
          )}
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
