import { oneLine } from "../../text/words.ts";
import { wordsOf } from "../direction.ts";
import { wholeJson } from "./json-result.ts";

// Errors, failures and invalid results that an evaluator reports while it still exits 0 and prints a score.

const LONGEST_LINE = 4096;
const DEEPEST = 12;
const TROUBLE =
  "errors?|fail(?:s|ed|ures?)?|invalid|incorrect|wrong|mismatch(?:e[sd])?|violations?|infeasible|exceptions?|traceback|panic(?:ked)?|corrupt(?:ed)?";
const SOUND = "ok|valid|correct|correctness|pass|passed|success|successful|feasible|verified";
const WORTH_READING = new RegExp(`${TROUBLE}|${SOUND}|match`, "i");
const TROUBLE_KEY = new RegExp(`(^|_)(${TROUBLE})(_|$)`);
const SOUND_KEY = new RegExp(`(^|_)(${SOUND})$`);
/** A number under such a key is a size or a time, as in `max_error` or `invalid_input_ms`, and counts nothing. */
const MEASURE_KEY = /(^|_)([nmu]?s|secs?|seconds|time|bytes|[kmg]i?b)$|^(?!.*(^|_)(n|num|count)(_|$)).*(^|_)error(_|$)/;
const NOTHING = /^(|none|null|nil|no|false|ok|n\/a|-|\[\]|\{\})$/i;

/** `errors=3` or `"valid": false`, wherever it stands in a line. */
const FIELD =
  /(?<![\w-])([a-z][\w-]{0,79}(?: (?!(?:at|in|on|for|while) )[a-z]+){0,2}?)["']? ?[:=] *([-+]?\d[\d.]*(?:e[-+]?\d+)?|true|false|yes|no|none|null|\[\]|\{\}|""|'')(?=%? *($|[,;|/)}]|\(\d| \S+ ?[:=]))/gi;
/** "3 failed", "no errors", or "0 invalid results". */
const COUNTED = new RegExp(
  `(?<=^|[,;(|] ?|: |\\b(?:with|found|had) |(?=no|without)\\b)(\\d+|no|without) (?:[a-z]+ )?(${TROUBLE})\\b`,
  "gi",
);
/** "test error 0.12" and "invalid input: 12 ms" are measurements. */
const MEASURED = new RegExp(
  `\\berror\\b(?!: *[a-z]).*?\\d(\\.\\d|e-\\d| ?%)|\\b(${TROUBLE})\\b[a-z ]*[:=]? *[\\d.]+ ?[nuµμm]?s\\b`,
  "gi",
);
/** A word by itself, and no part of a name such as `test_invalid` or `errors.go`. `ValueError` is one too. */
const SAID = new RegExp(
  `(?<![\\w/.-])(${TROUBLE}|not (?:${SOUND}|match)|\\w+(?:error|exception)(?=:))(?![\\w/-]|\\.\\w)`,
  "gi",
);

export interface Report {
  /** The key or the word that reports it. */
  kind: string;
  amount: number;
  /** Whether the output gave the amount as a number. */
  counted?: boolean;
  text: string;
}

/** Whether the policy judges a metric itself, so that its value is the owner's to limit. */
type Judged = (name: string) => boolean;

function inField(name: string, value: unknown, text: () => string): Report[] {
  const kind = wordsOf(name.split(".").at(-1) ?? "");
  const amount = TROUBLE_KEY.test(kind) ? amountOf(kind, value) : Number(value === false && SOUND_KEY.test(kind));
  return amount > 0 ? [{ kind, amount, counted: /^[\d.]+$/.test(String(value)), text: text() }] : [];
}

function amountOf(key: string, value: unknown): number {
  if (typeof value === "object") return Object.keys(value ?? {}).length;
  if (typeof value === "boolean") return Number(value);
  const text = String(value).trim();
  if (NOTHING.test(text)) return 0;
  if (Number.isNaN(Number(text))) return 1;
  return MEASURE_KEY.test(key) || !Number.isFinite(Number(text)) ? 0 : Math.ceil(Number(text));
}

function inJson(value: unknown, judged: Judged, path: string[] = []): Report[] {
  if (typeof value === "string") return inText(value, judged);
  if (typeof value !== "object" || !value || path.length >= DEEPEST) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const name = [...path, key].join(".");
    if (typeof inner === "number" && judged(name)) return [];
    const own = WORTH_READING.test(key) ? inField(name, inner, () => `${name}: ${JSON.stringify(inner)}`) : [];
    return [...own, ...inJson(inner, judged, [...path, key])];
  });
}

function inText(line: string, judged: Judged): Report[] {
  const text = line.slice(0, LONGEST_LINE).trim();
  if (!WORTH_READING.test(text)) return [];
  const reports: Report[] = [];
  // Each step takes out what it has read, so that "0 failed" is not read again as "failed".
  const rest = text
    .replace(/^METRIC\s+/i, "")
    .replace(FIELD, (_, name: string, written: string) => {
      const value = /^(false|no)$/i.test(written) ? false : written;
      if (!judged(name)) reports.push(...inField(name, value, () => text));
      return "";
    })
    .replace(COUNTED, (_, amount: string, word: string) => {
      if (Number(amount) > 0) reports.push({ kind: kindOf(word), amount: Number(amount), counted: true, text });
      return "";
    })
    .replace(MEASURED, "");
  const said = new Set([...rest.matchAll(SAID)].map(([word]) => kindOf(word)));
  return [...reports, ...[...said].map((kind) => ({ kind, amount: 1, text }))];
}

function kindOf(word: string): string {
  return word.toLowerCase().replace(/s$/, "");
}

/** Whether a line that has one number says that something failed, apart from what that number counts. */
export function isComplaint(line: string): boolean {
  return inText(line.replace(COUNTED, ""), () => true).length > 0 && !/\d\W*$/.test(line);
}

/** The reports in an output's lines, and in the JSON that ends it. */
export function reportsIn(lines: string[], json: unknown, judged: Judged): Report[] {
  // A log may repeat one message, with a new time on it, as often as there is time for.
  const distinct = new Map(
    lines.filter((line) => WORTH_READING.test(line)).map((line) => [line.replace(/\d+([.:]\d+)+/g, ""), line]),
  );
  return [
    ...inJson(json, judged),
    ...[...distinct.values()].flatMap((line) => {
      const own = wholeJson(line);
      return own === undefined ? inText(line, judged) : inJson(own, judged);
    }),
  ];
}

export function totalsOf(reports: Report[]): Record<string, number> {
  const totals = new Map<string, number>();
  for (const { kind, amount } of reports) totals.set(kind, (totals.get(kind) ?? 0) + amount);
  return Object.fromEntries(totals);
}

/**
 * What the output reports more of than the baseline did, in the output's own words. A count of wrong answers that the
 * baseline has too is a measure of accuracy, which moves with the seed.
 */
export function newReports(reports: Report[], baseline: Record<string, number> = {}): string | undefined {
  const totals = totalsOf(reports);
  const more = reports.filter(({ kind, counted }) => {
    const before = baseline[kind] ?? 0;
    return (totals[kind] ?? 0) > before && !(before > 0 && counted && /error|wrong|incorrect/.test(kind));
  });
  const texts = [...new Set(more.map(({ text }) => oneLine(text)))].slice(-5);
  return texts.length > 0
    ? `its output reports errors or invalid results that the baseline's did not: ${texts.join(" | ")}`
    : undefined;
}
