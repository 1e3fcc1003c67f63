import type { Client } from "../api/client.ts";
import { live } from "../api/owner-routes.ts";
import type { Runtime } from "../run/store/runtime.ts";
import type { Live } from "../run/views/status/live-status.ts";
import { liveStatusOf } from "../run/views/status/live-status.ts";
import type { LiveStatus } from "../run/views/status/status-schema.ts";
import { liveClient } from "./reach.ts";

const EVERY_MS = 500;
const ANSWER_MS = 5000;

/**
 * Keeps the state of a run that another process writes up to date, across resumes. Returns a function for its live
 * status.
 */
export function followRun(run: Runtime): () => LiveStatus {
  const { folder, state } = run;
  let seen: Live | undefined;
  const ask = (client: Client): Promise<Live | undefined> =>
    client.call(live, {}, "", AbortSignal.timeout(ANSWER_MS)).then(
      // A server that was started for one command does not make the run live.
      (status) => (status.url === null ? undefined : status),
      () => ({ ...seen, warnings: ["The run's server is not answering."] }),
    );
  const look = async (): Promise<void> => {
    const client = liveClient(folder);
    seen = client && (await ask(client));
    run.follow();
    setTimeout(look, EVERY_MS).unref();
  };
  void look();
  return () => liveStatusOf(folder, state, state.ended ? undefined : seen);
}
