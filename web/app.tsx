import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import type { Status } from "../run/views/status/status-schema.ts";
import { showScore } from "../score/gain.ts";
import { usePath } from "./kept.ts";
import { AuditPage, AuditsPage } from "./pages/audits.tsx";
import { HistoryPage } from "./pages/history.tsx";
import { LanePage } from "./pages/lane.tsx";
import { LogPage, MeasurementPage } from "./pages/measurement.tsx";
import { Overview } from "./pages/overview.tsx";
import { PullPageView, PullsPage } from "./pages/pulls.tsx";
import { ReviewPageView } from "./pages/review.tsx";
import { Empty, Missing, Tag } from "./parts.tsx";
import { Reconnections, useRun } from "./server.ts";
import "./style.css";
import "./review.css";
import "./stacks.css";

function useTheme(): [string, () => void] {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const current = (): string => localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  const [theme, setTheme] = useState(current);
  useEffect(() => system.addEventListener("change", () => setTheme(current)), []);
  useLayoutEffect(() => document.documentElement.setAttribute("data-theme", theme), [theme]);
  const toggle = (): void => {
    localStorage.setItem("theme", theme === "dark" ? "light" : "dark");
    setTheme(current);
  };
  return [theme, toggle];
}

function Page({ view, path: [section, id, more], theme }: { view: View; path: string[]; theme: string }): JSX.Element {
  if (section === "review") return <ReviewPageView key={id} view={view} step={id} />;
  if (section === "history") return <HistoryPage view={view} />;
  if (section === "measurements" && id) return <MeasurementPage key={id} seq={id} orPull={more === "pr"} />;
  if (section === "logs" && id) return <LogPage view={view} job={id} />;
  if (section === "lanes" && id) return <LanePage key={id} view={view} name={id} session={more} />;
  if (section === "prs")
    return id && id !== "before" ? <PullPageView view={view} id={id} /> : <PullsPage view={view} />;
  if (section === "audits") return id ? <AuditPage view={view} id={id} /> : <AuditsPage view={view} />;
  if (section && section !== "cost") return <Missing what="such page" />;
  return <Overview view={view} overCost={section === "cost"} theme={theme} />;
}

function noticesOf({ status: { state, message, warnings, attention } }: View, problem: string | undefined): string[] {
  if ((problem && state !== "ended") || state === "crashed") return [];
  return [
    ...(state === "running"
      ? []
      : [
          `The run ${state === "ended" ? "has ended" : "is stopping"}. ${message ?? ""}${problem ? `\n${problem}` : ""}`,
        ]),
    ...warnings.filter((warning) => !attention.some(({ text }) => text === warning)),
  ];
}

/** The view to show when the server is gone: no actions, and no claims about what the lanes are doing. */
function cutOff(view: View): View {
  const lanes = view.status.lanes.map((lane) =>
    lane.state === "held" ? lane : { ...lane, state: "idle" as const, activity: "not known" },
  );
  return {
    ...view,
    can_act: false,
    can_edit: false,
    status: view.status.state === "ended" ? view.status : { ...view.status, lanes },
  };
}

function Needs({ status, path }: { status: Status; path: string[] }): JSX.Element | null {
  // A lane's own page gives the reason for its hold, below the button that ends it.
  const attention = status.attention.filter(({ lane }) => path[0] !== "lanes" || lane !== path[1]);
  if (attention.length === 0) return null;
  return (
    <section class="notice needs" aria-label="What needs you">
      <strong class="bad">This run needs you</strong>
      <ul>
        {attention.map(({ code, text, lane }) => (
          <li key={text}>
            {lane && <a href={`#/lanes/${lane}`}>Open {lane}</a>} {text}{" "}
            {code === "flagged_merge" && <a href="#/review">Review the flagged merges first</a>}
          </li>
        ))}
      </ul>
    </section>
  );
}

function App(): JSX.Element {
  const { view: heard, problem, reconnections } = useRun();
  const view = heard && problem ? cutOff(heard) : heard;
  const path = usePath();
  const [theme, toggleTheme] = useTheme();
  const status = view?.status;
  const lost = problem !== undefined && status?.state !== "ended";
  const needs = status?.attention.length ? `(${status.attention.length}) needs you` : undefined;
  const best = status?.result && (status.result.score === null ? status.result.brief : showScore(status.result.score));
  const title = [lost ? "disconnected" : needs, best, !lost && status?.state, "pfc"];
  useEffect(() => {
    document.title = title.filter(Boolean).join(" · ");
  }, title);
  const link = (section: string, label: string): JSX.Element => (
    <a href={`#/${section}`} aria-current={(path[0] ?? "").replace("cost", "") === section ? "page" : undefined}>
      {label}
    </a>
  );
  return (
    <Reconnections.Provider value={reconnections}>
      {" "}
      <header class="bar top">
        <strong>pfc</strong>
        <nav class="bar">
          {link("", "Overview")} {status?.gated && link("review", "Review")}
          {(status?.gated || Boolean(view?.pr_count)) && link("prs", "Pull requests")}
          {status?.audited && link("audits", "Audits")} {link("history", "History")}
        </nav>
        <span class="faint push wide">{status && `${status.run_id} · ${status.flow}`}</span>
        {status && <Tag state={lost ? "disconnected" : status.state} doubtful={needs !== undefined} />}
        <button type="button" onClick={toggleTheme}>
          {theme === "dark" ? "Light" : "Dark"}
        </button>
      </header>
      <main>
        <div role="status" class={lost ? "in-view" : undefined}>
          {lost && status && (
            <div class="notice">
              {`Disconnected. ${problem}\nIf the server has died, carry on with: pfc ${status.lanes.length > 0 ? "run" : "serve"} --resume ${status.run_id}\nThis is the last that was seen, and the page keeps trying.`}
            </div>
          )}
          {status && !lost && <Needs status={status} path={path} />}
          {view &&
            noticesOf(view, problem).map((notice) => (
              <div key={notice} class="notice">
                {notice}
              </div>
            ))}
        </div>
        {view ? <Page view={view} path={path} theme={theme} /> : <Empty>{problem ?? "Loading…"}</Empty>}
      </main>{" "}
    </Reconnections.Provider>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
