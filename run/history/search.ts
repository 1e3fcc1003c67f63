import type { Git } from "../../platform/git/git.ts";
import { boundedDiff } from "../../platform/git/trees.ts";
import { matcherOf } from "../../score/patterns.ts";
import { TIME } from "../../score/suites/suite.ts";
import { NotFound, UsageError } from "../../text/errors.ts";
import { listSome, oneLine, printable } from "../../text/words.ts";
import type { IndexFile } from "./index-file.ts";
import type { Question } from "./schema.ts";
import { type Best, type Found, type HistoryEntry, OUTCOMES, type Shown } from "./schema.ts";
import { phrase, tag, wordsOf } from "./words.ts";

const USUAL_LIMIT = 10;

/** Only so many of the latest matches are ranked, since ranking costs time for each. */
const RANKED = 1000;
const BEST_SHOWN = 3;
const METRICS_SHOWN = 100;
const DIFF_SHOWN = 12_000;

function filtersOf({ lane, outcome, file }: Question): string[] {
  const wanted = outcome?.trim().toLowerCase().replace(/[-\s]/g, "_");
  if (wanted && !OUTCOMES.includes(wanted))
    throw new UsageError(`There is no outcome ${oneLine(wanted, 40)}. The outcomes are ${OUTCOMES.join(", ")}.`);
  return [
    lane && `tags: ${tag("lane", lane.trim().replace(/^(?:lane[-_ ]?)?(\d+)$/i, "lane-$1"))}`,
    wanted && `tags: ${tag("outcome", wanted)}`,
    file && `files: ${phrase(file)}`,
  ].filter((filter): filter is string => Boolean(filter));
}

function matching(index: IndexFile, match: string[], limit: number, ranked: boolean): HistoryEntry[] {
  const rank = ranked ? "bm25(words, 4, 1, 2, 0)" : "0";
  const latest = `SELECT rowid AS hit, ${rank} AS fit FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ${RANKED}`;
  return index.select(
    `JOIN (SELECT * FROM (${latest}) ORDER BY fit, hit DESC LIMIT ?) ON number = hit ORDER BY fit, hit DESC`,
    match.join(" AND "),
    limit,
  );
}

/** Entries with all of the words, then those with any of the rarer ones. */
function byWords(index: IndexFile, words: string[], filters: string[], limit: number): HistoryEntry[] {
  const inText = (some: string[], operator: string): string[] => [
    `{title body files}: (${some.map(phrase).join(operator)})`,
    ...filters,
  ];
  const all = matching(index, inText(words, " "), limit, true);
  if (all.length >= limit || words.length === 1) return all;
  const beyond = index.db.prepare(`SELECT 1 FROM words WHERE words MATCH ? LIMIT 1 OFFSET ${RANKED}`);
  const rare = words.filter((word) => !beyond.get([phrase(word)]));
  return [...all, ...matching(index, inText(rare.length > 0 ? rare : words, " OR "), limit, true)];
}

function pullOf(index: IndexFile, commit: string): HistoryEntry | undefined {
  return index.select("WHERE head = ? AND json ->> 'kind' = 'pr' ORDER BY number DESC LIMIT 1", commit)[0];
}

/** A measured commit and its pull request are one idea, so only the pull request is kept. */
function distinct<T extends HistoryEntry>(entries: T[]): T[] {
  const submitted = new Set(entries.flatMap(({ kind, commit }) => (kind === "pr" ? [commit] : [])));
  const kept = entries.filter(({ kind, commit }) => kind !== "commit" || !submitted.has(commit));
  return [...new Map(kept.map((entry) => [entry.id, entry])).values()];
}

/** Takes `#4`, `4` and `pr-4` alike, and any start of a commit's id. */
function byId(index: IndexFile, name: string): HistoryEntry[] {
  const id = name
    .trim()
    .toLowerCase()
    .replace(/(^|\/)(?:#|pr[-\s#]*)?(\d{1,6})$/, "$1pr-$2");
  const start = /(?:^|\/)([0-9a-f]{7,40})$/.exec(id)?.[1];
  return [
    ...index.select("WHERE id = ?", id),
    ...(start ? index.select("WHERE head BETWEEN ?1 AND ?1 || 'g' ORDER BY number DESC LIMIT 1", start) : []),
  ].slice(0, 1);
}

function passes(index: IndexFile, { id }: HistoryEntry, filters: string[]): boolean {
  const matches = "WHERE id = ? AND number IN (SELECT rowid FROM words WHERE words MATCH ?)";
  return filters.length === 0 || index.select(matches, id, filters.join(" AND ")).length > 0;
}

/** The most relevant entries or, with no words, the latest. */
export function search(index: IndexFile, question: Question): Found {
  const { from = 0, limit: size = USUAL_LIMIT } = question;
  const limit = from + size;

  const [words, filters, enough] = [wordsOf(question.words ?? ""), filtersOf(question), 2 * limit + 2];
  const found =
    words.length > 0
      ? byWords(index, words, filters, enough)
      : filters.length > 0
        ? matching(index, filters, enough, false)
        : index.select("ORDER BY number DESC LIMIT ?", enough);
  const decided = (entry: HistoryEntry): HistoryEntry =>
    (entry.kind === "commit" && filters.length === 0 && pullOf(index, entry.commit ?? "")) || entry;
  const named = words.length === 1 ? byId(index, words[0] ?? "").filter((entry) => passes(index, entry, filters)) : [];
  const entries = distinct([...named, ...found.map(decided)]);
  return { entries: entries.slice(from, limit), more: entries.length > limit };
}

export async function show(index: IndexFile, git: Git, name: string): Promise<Shown> {
  const [entry] = byId(index, name);
  if (!entry)
    throw new NotFound(`The history has no entry ${oneLine(name, 80)}. Each line of pfc history starts with an id.`);
  const { base, commit } = entry;
  return { entry, diff: base && commit ? printable(await boundedDiff(git, `${base}...${commit}`, DIFF_SHOWN)) : "" };
}

/** The best trees for each metric, or for those that `name` matches. Scores from another policy are left out. */
export function best(index: IndexFile, name?: string): Best {
  const { metrics, since } = index.progress();
  const chosen = metrics
    .filter(
      ([metric]) => !name || [name, name + TIME].some((one) => matcherOf(one.toLowerCase())(metric.toLowerCase())),
    )
    .slice(0, METRICS_SHOWN);
  if (name && chosen.length === 0)
    throw new NotFound(
      `No tree has the metric ${oneLine(name, 80)}. There are: ${
        listSome(
          metrics.map(([metric]) => metric),
          30,
        ) || "none"
      }.`,
    );
  const limit = chosen.length === 1 && name ? USUAL_LIMIT : BEST_SHOWN;
  return chosen.flatMap(([metric, known]) =>
    (known ? [known] : (["min", "max"] as const)).map((goal) => {
      const order = `ORDER BY value ${goal === "min" ? "ASC" : "DESC"} LIMIT ${2 * limit}`;
      const found = index.select(
        `JOIN metrics ON entry = number WHERE name = ? AND measured_at >= ? ${order}`,
        metric,
        since,
      );
      const entries = distinct(found)
        .slice(0, limit)
        .map((entry) => ({ ...entry, value: index.metricOf(entry.id, metric) }));
      return { metric, goal, entries };
    }),
  );
}
