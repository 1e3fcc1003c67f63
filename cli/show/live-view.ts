import { styleText } from "node:util";
import type { Status } from "../../run/views/status/status-schema.ts";
import { count, oneLine, table } from "../../text/words.ts";
import { flagLines, spendingLine } from "./status-text.ts";

type Tone = "green" | "red" | "yellow" | "dim" | "bold";

const BAR = 20;
const EVENTS = 6;
const TONES: Record<string, Tone> = { working: "green", held: "red", paused: "yellow", waiting: "yellow", idle: "dim" };

/** How much is used of the budget that will run out first. */
function budgetBar({ gauges }: Status): string {
  const shares = gauges.flatMap(({ share }) => share ?? []);
  if (shares.length === 0) return "";
  const share = Math.max(...shares);
  return `${"█".repeat(Math.round(share * BAR)).padEnd(BAR, "░")} ${Math.round(share * 100)}% of the budget. `;
}

/** One frame of the terminal's live view, cut to fit the window. */
export function liveView(
  status: Status,
  events: string[],
  screen: { columns: number; rows: number; colour: boolean },
): string {
  const line = (text: string, tone?: Tone): string => {
    const cut = [...text].slice(0, Math.max(1, screen.columns - 1)).join("");
    return tone && screen.colour ? styleText(tone, cut, { validateStream: false }) : cut;
  };
  const cautions = [...status.warnings, ...flagLines(status, 3)];
  const [score, ...more] = status.headline.filter(({ code, tone }) => tone || code === "score" || code === "holdout");
  const room = Math.max(1, screen.rows - EVENTS - 9 - cautions.length - more.length);
  const lanes =
    status.lanes.length <= room
      ? status.lanes
      : status.lanes
          .toSorted((one, other) => Number(other.state === "held") - Number(one.state === "held"))
          .slice(0, room);
  const rows = table(
    lanes.map(({ name, state, mission, activity }) => [
      name,
      state,
      oneLine(mission ?? "", Math.max(8, Math.floor(screen.columns / 4))),
      oneLine(activity),
    ]),
  ).split("\n");
  const keys =
    status.state === "stopping"
      ? "Stopping once the turns under way have finished. Ctrl-C again stops now."
      : "Ctrl-C ends the run once the turns under way have finished.";
  return [
    "",
    line(score?.text ?? "This run has no score.", "bold"),
    ...more.map(({ text, tone }) => line(text, tone ? "yellow" : undefined)),
    line(`${budgetBar(status)}${spendingLine(status)}`),
    "",
    ...lanes.map(({ state }, index) => line(rows[index] ?? "", TONES[state])),
    ...(lanes.length < status.lanes.length
      ? [line(`and ${count(status.lanes.length - lanes.length, "more lane")}`, "dim")]
      : []),
    ...cautions.map((warning) => line(oneLine(warning), "yellow")),
    "",
    ...events.slice(-EVENTS).map((event) => line(event)),
    line(keys, status.state === "stopping" ? "yellow" : "dim"),
  ].join("\n");
}
