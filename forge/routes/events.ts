import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { RequestHandler } from "express";
import PQueue from "p-queue";
import * as z from "zod";
import { eventForLanes, seesAll } from "../../run/audience.ts";
import { RunEvent } from "../../run/events.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { whenLeft } from "../api.ts";
import type { Auth } from "../auth.ts";

const After = z.coerce.number().int().nonnegative().default(0);
const KEEP_ALIVE_MS = 20_000;
const PAGE = 50;

/** Server-sent events. They are read back from the journal as a client takes them, so a slow one costs no memory. */
export function eventStream(run: Runtime, auth: Auth): RequestHandler {
  const { state, journal } = run;
  // Only one page of events is sent for each turn of the event loop, however many read, so that other requests do not
  // wait.
  const pages = new PQueue({ concurrency: 1 });
  return async (request, response) => {
    auth.admit(request, "share");
    const left = whenLeft(response);
    const follow = request.query.follow !== "false";
    let last = After.parse(request.get("last-event-id") ?? request.query.after);
    const sendPage = async (): Promise<void> => {
      const all = seesAll(state.settings, auth.admit(request, "share"));
      const rows = journal.page(last, PAGE);
      for (const [seq, json] of rows) {
        last = seq;
        const shown = all ? json : JSON.stringify(eventForLanes(RunEvent.parse(JSON.parse(json))));
        if (shown && !response.write(`id: ${seq}\ndata: ${shown}\n\n`)) break;
      }
      if (rows.length === PAGE) await nextTurn();
    };
    response.set({ "content-type": "text/event-stream", "x-accel-buffering": "no" }).write("retry: 1000\n\n");
    const keepAlive = setInterval(() => response.writableNeedDrain || response.write(":\n\n"), KEEP_ALIVE_MS);
    try {
      while (follow || last < state.seq) {
        await run.until(() => state.seq > last, left);
        // A reader that has caught up goes ahead of readers that start from the first event.
        await pages.add(sendPage, { priority: Number(state.seq - last < PAGE) });
        left.throwIfAborted();
        if (response.writableNeedDrain) await once(response, "drain", { signal: left });
      }
      response.end();
    } finally {
      clearInterval(keepAlive);
    }
  };
}
