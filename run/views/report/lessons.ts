import { showScore } from "../../../score/gain.ts";
import { oneLine } from "../../../text/words.ts";
import type { Inheritance } from "../../events.ts";
import type { State } from "../../state.ts";
import { losersOf } from "./losers.ts";
import { earnsCredit, mergesOf } from "./merges.ts";

const WORKED = 15;
const LOST_SHOWN = 25;

/** What the planner of the next run is told of this one: its largest wins, and its latest losers. */
export function lessonsOf(state: State): Pick<Inheritance, "worked" | "lost"> {
  const wins = mergesOf(state)
    .filter(earnsCredit)
    .sort((one, other) => other.gain - one.gain);
  const worked = wins.map(({ title, gain_text, hypothesis }) =>
    oneLine(`"${title}", ${gain_text}. ${hypothesis}`, 400),
  );
  // With no gate nothing merges, so each lane's best stands for what worked.
  const leaders = (state.flow.gated ? [] : [...state.lanes.values()]).flatMap(({ name, mission, report }) => {
    const score = state.best.get(name)?.score;
    return report && report.status !== "no_result"
      ? [oneLine(`"${mission?.title}"${score ? `, at best ${showScore(score)}` : ""}. ${report.summary}`, 400)]
      : [];
  });
  const lost = losersOf(state).map(({ title, why }) => oneLine(`"${oneLine(title)}": ${why}`, 400));
  return {
    worked: [...worked, ...leaders, ...(state.after?.worked ?? [])].slice(0, WORKED),
    lost: [...new Set([...(state.after?.lost ?? []), ...lost])].slice(-LOST_SHOWN),
  };
}
