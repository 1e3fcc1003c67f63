import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import { showScore } from "../score/gain.ts";
import { AuditPage, AuditsPage } from "./pages/audits.tsx";
import { HistoryPage } from "./pages/history.tsx";
import { LanePage } from "./pages/lane.tsx";
import { LogPage, MeasurementPage } from "./pages/measurement.tsx";
import { Overview } from "./pages/overview.tsx";
import { PullPageView, PullsPage } from "./pages/pulls.tsx";
import { ReviewPageView } from "./pages/review.tsx";
import { Empty, Missing, Tag } from "./parts.tsx";
import { Comebacks, useRun } from "./server.ts";
import "./style.css";
import "./review.css";
import "./stacks.css";

/** Every view has its own address, after the #. */
function usePath(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    addEventListener("hashchange", () => {
      setHash(location.hash);
      requestAnimationFrame(() => document.querySelector("h1")?.focus());
    });
  }, []);
  return hash.split("/").slice(1);
}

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
  if (section === "measurements" && id) return <MeasurementPage seq={id} />;
  if (section === "logs" && id) return <LogPage view={view} job={id} />;
  if (section === "lanes" && id) return <LanePage key={id} view={view} name={id} session={more} />;
  if (section === "prs")
    return id && id !== "before" ? <PullPageView view={view} id={id} /> : <PullsPage view={view} />;
  if (section === "audits") return id ? <AuditPage view={view} id={id} /> : <AuditsPage view={view} />;
  if (section && section !== "cost") return <Missing what="such page" />;
  return <Overview view={view} overCost={section === "cost"} theme={theme} />;
}

function noticesOf(
  { status: { run_id, state, message, warnings, lanes } }: View,
  problem: string | undefined,
): string[] {
  if (problem && state !== "ended")
    return [`Disconnected. ${problem}\nThis is the last that was seen, and the page keeps trying.`];
  if (state === "crashed")
    return [`This run's server died. Carry on with: pfc ${lanes.length > 0 ? "run" : "serve"} --resume ${run_id}`];
  return [
    ...(state === "running"
      ? []
      : [
          `The run ${state === "ended" ? "has ended" : "is stopping"}. ${message ?? ""}${problem ? `\n${problem}` : ""}`,
        ]),
    ...warnings,
  ];
}

function App(): JSX.Element {
  const { view: heard, problem, comebacks } = useRun();
  const view = heard && problem ? { ...heard, can_act: false, can_edit: false } : heard;
  const path = usePath();
  const [theme, toggleTheme] = useTheme();
  const status = view?.status;
  useEffect(() => {
    document.title = status
      ? `${status.best === null ? "" : `${showScore(status.best)} · `}${status.state} · pfc`
      : "pfc";
  }, [status?.best, status?.state]);
  const link = (section: string, label: string): JSX.Element => (
    <a href={`#/${section}`} aria-current={(path[0] ?? "").replace("cost", "") === section ? "page" : undefined}>
      {label}
    </a>
  );
  return (
    <Comebacks.Provider value={comebacks}>
      {" "}
      <header class="bar top">
        <strong>pfc</strong>
        <nav class="bar">
          {link("", "Overview")} {status?.gated && link("review", "Review")}
          {(status?.gated || Boolean(view?.pr_count)) && link("prs", "Pull requests")}
          {status?.audited && link("audits", "Audits")} {link("history", "History")}
        </nav>
        <span class="faint push wide">{status && `${status.run_id} · ${status.flow}`}</span>
        {status && <Tag state={problem && status.state !== "ended" ? "disconnected" : status.state} />}
        <button type="button" onClick={toggleTheme}>
          {theme === "dark" ? "Light" : "Dark"}
        </button>
      </header>
      <main>
        <div role="status">
          {view &&
            noticesOf(view, problem).map((notice) => (
              <div key={notice} class="notice">
                {notice}
              </div>
            ))}
        </div>
        {view ? <Page view={view} path={path} theme={theme} /> : <Empty>{problem ?? "Loading…"}</Empty>}
      </main>{" "}
    </Comebacks.Provider>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
