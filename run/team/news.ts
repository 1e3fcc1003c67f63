import * as z from "zod";
import { showScore } from "../../score/gain.ts";
import { count, listSome, oneLine } from "../../text/words.ts";
import type { State } from "../state.ts";

// What a lane is told in mid-turn, when main has moved.

export const News = z.object({ text: z.string(), files: z.array(z.string()) });
export type News = z.infer<typeof News>;

/** The moves of main since the event `heard`. A lane knows of its own. */
export function newsSince({ moves, main }: State, lane: string, heard: number): News | null {
  const fresh = moves.filter((move) => move.seq > heard && move.lane !== lane);
  const last = fresh.at(-1);
  if (!last) return null;
  const more = fresh.length > 1 ? `, and ${count(fresh.length - 1, "earlier change")}` : "";
  const own = last === moves.at(-1) ? "" : ", and then your own";
  const from = last.lane ?? (last.owner?.reverts?.by_pfc ? "pfc" : "the owner");
  const gone = fresh.flatMap(({ displaced }) => displaced).length;
  const lost = gone > 0 ? ` That took ${count(gone, "earlier merge")} out of main.` : "";
  return {
    text: `Main has moved, and now scores ${showScore(main.score)}: "${oneLine(last.title, 100)}" from ${from}${more}${own}.${lost}`,
    files: [...new Set(fresh.flatMap(({ files }) => files))],
  };
}

/** `own` are the files that the lane has changed. There are none if it has just taken the new main. */
export function newsText({ text, files }: News, own: string[]): string {
  if (!own.some(Boolean)) return text;
  const shared = files.filter((path) => own.includes(path));
  return shared.length > 0
    ? `${text} It changed ${oneLine(listSome(shared))}, as you have. See it with: git fetch origin && git diff HEAD...origin/main`
    : `${text} It touches none of the files that you have changed.`;
}
