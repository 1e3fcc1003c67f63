import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { View } from "../api/view-routes.ts";

const RETRY_MS = 1500;
/** The server sends the view every three seconds at least. */
const SILENCE_MS = 10_000;
const SETTLE_MS = 200;

/** Counts the times that the server has come back, so that pages then ask again. */
export const Reconnections = createContext(0);

let runId = "";
let calls = 0;

/** Addresses are relative, so the page works under any path of a proxy. */
export async function call<T>(path: string, body?: object): Promise<T> {
  calls++;
  try {
    const response = await fetch(
      `api/v1${path}`,
      body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
    );
    const answer = await response.json();
    if (response.status === 401) throw new Error("This browser is no longer signed in. To sign it in, run: pfc open");
    if (!response.ok) throw new Error(answer.error);
    return answer;
  } finally {
    calls--;
  }
}

export function problemOf(error: unknown): string {
  // Behind a proxy, a server that has gone answers with the proxy's own page, which is no JSON.
  const gone = error instanceof TypeError || error instanceof SyntaxError || !(error instanceof Error);
  return gone
    ? `This run's server has closed. To see any page, run: pfc open${runId && ` --run ${runId}`}`
    : error.message;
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
    if (path)
      call<T>(path).then(
        (data) => show({ data }),
        (error) => show({ problem: problemOf(error) }),
      );
  }, [path, version, reconnections]);
  return loaded.path === path ? loaded : {};
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Hears views until the server goes. A server that is closing waits for this to end, so the page's last loads come first. */
function listen(after: number, take: (view: View) => void): Promise<void> {
  const source = new EventSource(`api/v1/view/stream?after=${after}`);
  return new Promise<void>((resolve) => {
    source.onmessage = ({ data }): void => take(JSON.parse(data));
    source.onerror = (): void => resolve();
    source.addEventListener("last", async ({ data }) => {
      take(JSON.parse(data));
      do await pause(SETTLE_MS);
      while (calls > 0);
      resolve();
    });
  }).finally(() => source.close());
}

export interface Followed {
  view?: View;
  problem?: string;
  reconnections: number;
}

/** Follows the run for as long as the page is open. One that has ended may be resumed at any time. */
async function follow(show: (run: Followed) => void): Promise<never> {
  let run: Followed = { reconnections: 0 };
  let silence: number | undefined;
  const change = (next: Partial<Followed>): void => {
    run = { ...run, ...next };
    show(run);
  };
  const take = (next: View): void => {
    if (runId && runId !== next.status.run_id) location.reload();
    runId = next.status.run_id;
    const earlier = run.view?.marks ?? [];
    const marks = next.marks.length === 0 ? earlier : [...earlier, ...next.marks];
    change({
      view: { ...next, marks },
      problem: undefined,
      reconnections: run.reconnections + Number(run.problem !== undefined),
    });
    clearTimeout(silence);
    silence = window.setTimeout(change, SILENCE_MS, { problem: "The server is not answering. It may be suspended." });
  };
  for (;;) {
    try {
      take(await call<View>(`/view?after=${run.view?.seq ?? 0}`));
      await listen(run.view?.seq ?? 0, take);
    } catch (error) {
      clearTimeout(silence);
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
