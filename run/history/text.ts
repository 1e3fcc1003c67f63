import { showScore } from "../../score/gain.ts";
import { listSome, oneLine, table } from "../../text/words.ts";
import type { Best, Found, HistoryEntry, Shown } from "./schema.ts";

const FILES_SHOWN = 3;

function scoreText({ score, other_policy }: HistoryEntry): string {
  return score === null ? "" : ` ${showScore(score)}${other_policy ? " (another policy)" : ""}`;
}

function headline(entry: HistoryEntry): string {
  return `${entry.id} ${oneLine(entry.lane)} ${entry.outcome}${entry.outcome === "no_result" ? " (its own claim, not measured)" : scoreText(entry)}: ${oneLine(entry.title, 160)}`;
}

/** Two lines at most for each, since a model pays for every word. */
export function foundText({ entries, more }: Found): string {
  const lines = entries.flatMap((entry) => {
    const { verdict, details, files } = entry;
    const about = [
      oneLine(details.Reverted ?? (verdict || (details.Evidence ?? "")), 160),
      listSome(files, FILES_SHOWN),
    ].filter(Boolean);
    return [headline(entry), ...(about.length > 0 ? [`    ${about.join(" | ")}`] : [])];
  });
  if (entries.length === 0) return "The history has nothing like that.";
  return [
    ...lines,
    `${more ? "There are more: add words, a filter or --limit. " : ""}For one in full: pfc history --show ID`,
  ].join("\n");
}

export function shownText({ entry, diff }: Shown): string {
  const { verdict, details, metrics, commit } = entry;
  const figures = Object.entries(metrics).map(([name, value]) => `${name} ${showScore(value)}`);
  const facts = { Verdict: verdict, Metrics: listSome(figures, 20), ...details };
  return [
    headline(entry),
    // Indented, so that no lane's text can pass for one of these headings.
    ...Object.entries(facts).flatMap(([heading, text]) =>
      text ? [`${heading}: ${text.replaceAll("\n", "\n    ")}`] : [],
    ),
    ...(commit ? [`To build on it, in a clone: git fetch origin ${commit} && git merge FETCH_HEAD`] : []),
    ...(diff ? [`\n${diff.trimEnd()}`] : []),
  ].join("\n");
}

export function bestText(best: Best): string {
  const blocks = best
    .filter(({ entries }) => entries.length > 0)
    .map(({ metric, goal, entries }) => {
      const rows = entries.map(({ value, id, lane, outcome, title }) => [
        showScore(value),
        id,
        oneLine(lane),
        outcome,
        oneLine(title, 80),
      ]);
      return `${oneLine(metric)}, ${goal === "min" ? "lowest" : "highest"} first\n${table(rows, "  ")}`;
    });
  return blocks.join("\n") || "Nothing has been measured yet.";
}
