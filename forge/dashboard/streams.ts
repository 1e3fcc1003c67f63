import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { Response } from "express";
import type { View } from "../../api/view-routes.ts";
import type { Runtime } from "../../run/store/runtime.ts";

const AT_MOST_EVERY_MS = 400;
/** A page that hears nothing for several of these says that the server is not answering. */
const AT_LEAST_EVERY_MS = 3000;
const LAST_READS_MS = 3000;

/**
 * The open dashboard pages. Each is sent its data, not just a signal to fetch it, because the server is gone once the
 * run ends.
 */
export class ViewStreams {
  private readonly open = new Set<() => Promise<unknown>>();

  /** `next` returns what the page has not been sent yet. It throws if the page's token has been revoked. */
  serve(run: Runtime, response: Response, next: () => View): void {
    let [timer, due]: [NodeJS.Timeout | undefined, boolean] = [undefined, false];
    const send = (event: "message" | "last"): void => {
      clearTimeout(timer);
      [timer, due] = [setTimeout(send, AT_LEAST_EVERY_MS, "message"), false];
      try {
        if (event === "last" || !response.writableNeedDrain)
          response.write(`event: ${event}\ndata: ${JSON.stringify(next())}\n\n`);
      } catch {
        response.destroy();
      }
    };
    const finish = (): Promise<unknown> => {
      send("last");
      return once(response, "close");
    };
    const unsubscribe = run.subscribe(() => {
      if (due) return;
      clearTimeout(timer);
      [timer, due] = [setTimeout(send, AT_MOST_EVERY_MS, "message"), true];
    });
    this.open.add(finish);
    response.set({ "content-type": "text/event-stream", "x-accel-buffering": "no" }).on("close", () => {
      unsubscribe();
      clearTimeout(timer);
      this.open.delete(finish);
    });
    send("message");
  }

  /** Sends the final view, and waits a moment for each page to load whatever else it shows. */
  async finish(): Promise<void> {
    await Promise.race([
      Promise.allSettled([...this.open].map((finish) => finish())),
      delay(LAST_READS_MS, undefined, { ref: false }),
    ]);
  }
}
