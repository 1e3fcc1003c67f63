import type { Host } from "../../forge/server/host.ts";
import { protectionLines } from "../../receipts/protection.ts";
import type { RunEvent } from "../../run/events.ts";
import { narrate } from "../../run/views/status/narrate.ts";
import { preparationText } from "../../run/views/status/preparation.ts";
import { statusOf } from "../../run/views/status/status.ts";
import { messageOf } from "../../text/errors.ts";
import { say } from "../output.ts";
import { liveView } from "./live-view.ts";

export function eventLine(event: RunEvent): string | undefined {
  const line = narrate(event);
  return line && `${new Date(event.at).toTimeString().slice(0, 8)} ${line}`;
}

function warnOf(error: unknown): void {
  say(`What is protected could not be listed: ${messageOf(error)}`);
}

/** Once the preparer's work is accepted, says what is measured, compared and protected. */
async function announce({ run: { state, git } }: Host, before = (): void => {}): Promise<void> {
  const protection = state.policy ? await protectionLines(git, state.baseline.tree, state.policy) : [];
  before();
  say([preparationText(state), ...protection].join("\n"));
}

async function showOnTerminal(host: Host): Promise<() => void> {
  const draw = (await import("log-update")).createLogUpdate(process.stderr, { showCursor: true });
  let events: string[] = [];
  let due: NodeJS.Timeout | undefined;
  const frame = (): void => {
    const screen = {
      columns: process.stderr.columns || 80,
      rows: process.stderr.rows || 24,
      colour: !process.env.NO_COLOR,
    };
    draw(liveView(statusOf(host.run.state, host.liveStatus(), []), events, screen));
    due = setTimeout(frame, 1000);
  };
  frame();
  const unsubscribe = host.run.subscribe((event) => {
    if (event.type === "prepared") void announce(host, () => draw.clear()).catch(warnOf);
    const line = eventLine(event);
    if (!line) return;
    events = [...events.slice(-10), line];
    // The evaluator that the orchestrator chose, and the line that gives the score, must stay on the screen.
    if ((event.type === "planned" && event.policy) || (event.type === "receipt_issued" && event.format)) {
      draw.clear();
      say(line);
    }
    clearTimeout(due);
    due = setTimeout(frame, 30);
  });
  return () => {
    unsubscribe();
    clearTimeout(due);
    draw.clear();
  };
}

/** Shows a live run on stderr until the returned function is called: a live view on a terminal, else a line an event. */
export async function showProgress(host: Host): Promise<() => void> {
  if (process.stderr.isTTY && process.env.TERM !== "dumb" && host.run.state.settings.log_format === "text")
    return showOnTerminal(host);
  return host.run.subscribe((event) => {
    // These lines are often sent to a file that lanes can read, so they leave the holdout out.
    const line = event.type === "holdout_measured" ? undefined : eventLine(event);
    if (line) say(line);
    if (event.type === "prepared") void announce(host).catch(warnOf);
    if (event.type === "run_stopping" && event.reason === "user" && !event.now)
      say("Turns under way finish first. To stop now, press Ctrl-C again or run: pfc stop --now");
  });
}
