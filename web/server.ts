import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";

const RETRY_MS = 1500;
/** The server sends the view every three seconds at least. */
const SILENCE_MS = 10_000;
const SETTLE_MS = 200;
const UNREACHABLE = "The server is not answering. The network may be cut, or the server suspended or gone.";

/** Counts the times that the server has come back, so that pages then ask again. */
export const Reconnections = createContext(0);

let runId = "";
let ended = false;
let calls = 0;

/** Addresses are relative, so the page works under any path of a proxy. */
export async function call<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  calls++;
  try {
    const response = await fetch(`api/v1${path}`, {
      signal,
      ...(body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    });
    const answer = await response.json();
    if (response.status === 401) throw new Error("This browser is no longer signed in. To sign it in, run: pfc open");
    if (!response.ok) throw new Error(answer.error);
    return answer;
  } finally {
    calls--;
  }
}

/** Whether a call got no answer from pfc. Behind a proxy, the answer is then the proxy's own page, which is no JSON. */
export function isUnanswered(error: unknown): boolean {
  return error instanceof TypeError || error instanceof SyntaxError || error instanceof DOMException;
}

export function problemOf(error: unknown): string {
  if (!isUnanswered(error)) return (error as Error).message;
  if (ended) return `This run's server has closed. To see any page, run: pfc open --run ${runId}`;
  return navigator.onLine ? UNREACHABLE : "This device is offline.";
}

/** If both `data` and `problem` are set, the data is from before the problem. */
export interface Loading<T> {
  data?: T;
  problem?: string;
}

/** Loads `path`, and again whenever `version` changes. */
export function useData<T>(path: string | undefined, version?: unknown): Loading<T> {
  const [loaded, setLoaded] = useState<Loading<T> & { path?: string }>({});
  const reconnections = useContext(Reconnections);
  // A slow answer is still shown after `version` has changed. In a busy run, no answer would ever be shown otherwise.
  const order = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    const number = ++order.asked;
    const show = (result: Loading<T>): void => {
      if (number < order.shown) return;
      order.shown = number;
      setLoaded((before) => ({ path, data: before.path === path ? before.data : undefined, ...result }));
    };
    let retry: number | undefined;
    const load = (from: string): Promise<void> =>
      call<T>(from).then(
        (data) => show({ data }),
        (error) => {
          show({ problem: problemOf(error) });
          // A short cut may go unnoticed by the stream of views, so no reconnection would follow.
          if (isUnanswered(error) && !ended && number === order.asked) retry = window.setTimeout(load, RETRY_MS, from);
        },
      );
    if (path) void load(path);
    return () => {
      order.asked++;
      clearTimeout(retry);
    };
  }, [path, version, reconnections]);
  return loaded.path === path ? loaded : {};
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Hears views until the server goes, and fails if it falls silent: a connection that was cut may never say so. A server
 * that is closing waits for this to end, so the page's last loads come first.
 */
function listen(after: number, take: (view: View) => void): Promise<void> {
  const source = new EventSource(`api/v1/view/stream?after=${after}`);
  let silence: number | undefined;
  return new Promise<void>((resolve, reject) => {
    const wait = (): void => {
      clearTimeout(silence);
      silence = window.setTimeout(reject, SILENCE_MS, new TypeError("silence"));
    };
    wait();
    window.onoffline = (): void => reject(new TypeError("offline"));
    source.onmessage = ({ data }): void => {
      wait();
      take(JSON.parse(data));
    };
    source.onerror = (): void => resolve();
    source.addEventListener("last", async ({ data }) => {
      take(JSON.parse(data));
      do await pause(SETTLE_MS);
      while (calls > 0);
      resolve();
    });
  }).finally(() => {
    clearTimeout(silence);
    source.close();
  });
}

export interface Followed {
  view?: View;
  problem?: string;
  reconnections: number;
}

/** Follows the run for as long as the page is open. One that has ended may be resumed at any time. */
async function follow(show: (run: Followed) => void): Promise<never> {
  let run: Followed = { reconnections: 0 };
  const change = (next: Partial<Followed>): void => {
    run = { ...run, ...next };
    show(run);
  };
  const take = (next: View): void => {
    if (runId && runId !== next.status.run_id) location.reload();
    runId = next.status.run_id;
    ended = next.status.state === "ended";
    const [earlier, [first]] = [run.view?.marks ?? [], next.marks];
    const marks = first ? [...earlier.filter(({ seq }) => seq < first.seq), ...next.marks] : earlier;
    change({
      view: { ...next, marks },
      problem: undefined,
      reconnections: run.reconnections + Number(run.problem !== undefined),
    });
  };
  for (;;) {
    try {
      // The first view of a long run may be slow to come.
      const limit = run.view && AbortSignal.timeout(SILENCE_MS);
      take(await call<View>(`/view?after=${run.view?.seq ?? 0}`, undefined, limit));
      await listen(run.view?.seq ?? 0, take);
    } catch (error) {
      change({ problem: problemOf(error) });
    }
    await pause(run.problem ? RETRY_MS : SETTLE_MS * 2);
  }
}

export function useRun(): Followed {
  const [run, setRun] = useState<Followed>({ reconnections: 0 });
  useEffect(() => void follow(setRun), []);
  return run;
}
