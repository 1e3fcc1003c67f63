import { type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";
import { showScore } from "../score/gain.ts";
import { AuditPage, AuditsPage } from "./pages/audits.tsx";
import { LanePage } from "./pages/lane.tsx";
import { Overview } from "./pages/overview.tsx";
import { PullPageView, PullsPage } from "./pages/pulls.tsx";
import { Empty, Tag } from "./parts.tsx";
import { useRun } from "./server.ts";
import "./style.css";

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
  if (section === "lanes" && id) return <LanePage view={view} name={id} session={more} />;
  if (section === "prs")
    return id && id !== "before" ? <PullPageView view={view} id={id} /> : <PullsPage view={view} before={more} />;
  if (section === "audits") return id ? <AuditPage view={view} id={id} /> : <AuditsPage view={view} />;
  return <Overview view={view} overCost={section === "cost"} theme={theme} />;
}

function noticesOf({ status: { state, message, warnings } }: View): string[] {
  if (state === "crashed") return ["This run's server died. Carry on with: pfc run --resume"];
  return [
    ...(state === "running" ? [] : [`The run ${state === "ended" ? "has ended" : "is stopping"}. ${message ?? ""}`]),
    ...warnings,
  ];
}

function App(): JSX.Element {
  const { view, problem } = useRun();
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
  const disconnected =
    problem &&
    `Disconnected. ${problem} This is the last that was seen, and the page keeps trying. For a run that has ended: pfc open`;
  return (
    <>
      <header class="bar top">
        <strong>pfc</strong>
        <nav class="bar">
          {link("", "Overview")}
          {(status?.gated || Boolean(view?.pr_count)) && link("prs", "Pull requests")}
          {status?.audited && link("audits", "Audits")}
        </nav>
        <span class="faint push wide">{status && `${status.run_id} · ${status.flow}`}</span>
        {status && <Tag state={problem ? "disconnected" : status.state} />}
        <button type="button" onClick={toggleTheme}>
          {theme === "dark" ? "Light" : "Dark"}
        </button>
      </header>
      <main>
        <div role="status">
          {view &&
            (disconnected ? [disconnected] : noticesOf(view)).map((notice) => (
              <div key={notice} class="notice">
                {notice}
              </div>
            ))}
        </div>
        {view ? <Page view={view} path={path} theme={theme} /> : <Empty>{problem ?? "Loading…"}</Empty>}
      </main>
    </>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
