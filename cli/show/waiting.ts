import { setTimeout as delay } from "node:timers/promises";
import type { Client } from "../../api/client.ts";
import { Refusal } from "../../text/errors.ts";

import { say } from "../output.ts";

const ASK_EVERY_MS = 1000;
/** Some agent programs kill a command that stays silent. */
const HEARTBEAT_MS = 20_000;

async function follow(client: Client, signal: AbortSignal): Promise<void> {
  let [shown, shownAt] = ["", 0];
  for (;;) {
    await delay(ASK_EVERY_MS, undefined, { signal });
    const { waiting } = await import("../../api/lane-routes.ts");
    const lines = await client.call(waiting, {}, "", signal).catch(() => []);
    const stage = lines.map((line) => line.stage).join();
    if (stage === shown && performance.now() - shownAt < HEARTBEAT_MS) continue;
    [shown, shownAt] = [stage, performance.now()];
    for (const { text } of lines) say(`pfc: ${text}`);
  }
}

/** Waits for the server's `answer`, and says on stderr meanwhile what that waits for. */
export function withProgress<T>(client: Client, answer: Promise<T>): Promise<T> {
  const over = new AbortController();
  follow(client, over.signal).catch(() => {});
  const tooLong = (seconds: number): Promise<never> =>
    delay(1000 * seconds, undefined, { signal: over.signal }).then(() => {
      throw new Refusal(
        "There is no answer yet, and your shell would soon kill this command. Nothing is lost, and your place in the queue is kept: run the same command again. For a pull request, that is pfc pr show ID --wait.",
      );
    });
  const limit = Number(process.env.PFC_WAIT_LIMIT);
  return Promise.race([answer, ...(limit > 0 ? [tooLong(limit)] : [])]).finally(() => over.abort());
}
