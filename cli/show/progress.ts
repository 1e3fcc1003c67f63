import type { RunEvent } from "../../run/events.ts";
import { narrate } from "../../run/narrate.ts";
import type { Host } from "../host.ts";
import { say } from "../output.ts";

export function eventLine(event: RunEvent): string | undefined {
  const line = narrate(event);
  return line && `${new Date(event.at).toTimeString().slice(0, 8)} ${line}`;
}

/** Shows a live run on stderr, until the returned function is called. */
export function showProgress({ run }: Host): () => void {
  return run.subscribe((event) => {
    const line = eventLine(event);
    if (line) say(line);
  });
}
