import { useEffect, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";

const REFRESH_AT_MOST_MS = 400;
const CLOCK_MS = 5000;

/** Addresses are relative, so the page works under any path of a proxy. */
export async function call<T>(path: string, body?: object): Promise<T> {
  const response = await fetch(
    `api/v1${path}`,
    body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
  );
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export function problemOf(error: unknown): string {
  return error instanceof TypeError || !(error instanceof Error) ? "The server cannot be reached." : error.message;
}

/** Loads `path`, and again whenever `version` changes. */
export function useData<T>(path: string | undefined, version: unknown): { data?: T; problem?: string } {
  const [loaded, setLoaded] = useState<{ path?: string; data?: T; problem?: string }>({});
  useEffect(() => {
    let current = true;
    if (path) {
      call<T>(path).then(
        (data) => current && setLoaded({ path, data }),
        (error) =>
          current &&
          setLoaded((before) => (before.path === path && before.data ? before : { path, problem: problemOf(error) })),
      );
    }
    return () => {
      current = false;
    };
  }, [path, version]);
  return loaded.path === path ? loaded : {};
}

/** The run, kept up to date: each server-sent event makes the page ask for what it lacks. */
export function useRun(): { view?: View; problem?: string } {
  const [run, setRun] = useState<{ view?: View; problem?: string }>({});
  useEffect(() => {
    let view: View | undefined;
    let events: EventSource | undefined;
    let [busy, stale, ended] = [false, false, false];
    const show = (problem?: string): void => {
      // The server of a run that has ended is gone before it can be asked again.
      const closed = view && ended && { ...view, can_act: false, status: { ...view.status, state: "ended" as const } };
      setRun(closed ? { view: closed } : { view, problem });
    };
    const listen = (after: number): EventSource => {
      const source = new EventSource(`api/v1/events?after=${after}`);
      source.onmessage = ({ data }: MessageEvent<string>): void => {
        ended = JSON.parse(data).type === "run_ended";
        void refresh();
      };
      source.onopen = source.onerror = (): void => void refresh();
      return source;
    };
    const refresh = async (): Promise<void> => {
      stale = busy;
      if (busy) return;
      busy = true;
      try {
        const next = await call<View>(`/view?after=${view?.seq ?? 0}`);
        view = {
          ...next,
          marks: view && next.marks.length === 0 ? view.marks : [...(view?.marks ?? []), ...next.marks],
        };
        if (!events || events.readyState === EventSource.CLOSED) events = listen(view.seq);
        show();
      } catch (error) {
        show(problemOf(error));
      }
      setTimeout(() => {
        busy = false;
        if (stale) void refresh();
      }, REFRESH_AT_MOST_MS);
    };
    void refresh();
    const clock = setInterval(() => document.hidden || view?.status.state === "ended" || refresh(), CLOCK_MS);
    return () => {
      clearInterval(clock);
      events?.close();
    };
  }, []);
  return run;
}
