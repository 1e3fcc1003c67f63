// Whether one line of a change's output is the baseline's line. Lines are bytes, held as Latin-1 text.

import { isUtf8 } from "node:buffer";

/** The words of a line that vary on the baseline itself, by position, or `all` of the line. */
export type Varying = number[] | "all";

export interface LineVerdict {
  same: boolean;
  varying?: Varying;
  /** How many bytes were left out. */
  leftOut: number;
  /** Whether what is left says anything about the program. The rest of "took 0.31 s" does not. */
  telling: boolean;
}

// Digits inside a name or a hash, as in `x86` or `3f9c2ab`, are text. A unit may follow a number, as in `12ms`.
const NUMBER = /((?<![\w.])[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?(?![\w.]*\d))/i;
const TIME_UNIT = /^\W*([num]?s|(milli|micro|nano)?sec(ond)?s?|min(ute)?s?)\W*$/i;

/** The rest of a line with no steady number in it counts as a result only from this length. */
const TELLING_BYTES = 24;

function isClose(own: number, baseline: number, tolerance: string): boolean {
  const amount = Number.parseFloat(tolerance);
  const allowed = tolerance.endsWith("%") ? (Math.abs(baseline) * amount) / 100 : amount;
  // The factor forgives the rounding of the subtraction itself: 0.4 - 0.3 is a little over 0.1.
  return Number.isFinite(allowed) && Math.abs(own - baseline) <= allowed * (1 + 1e-9);
}

/** Whether two texts are equal, apart from numbers that lie within `tolerance`. NaN and Infinity are plain text. */
function matches(own: string | undefined, baseline: string | undefined, tolerance: string): boolean {
  if (own === baseline) return true;
  if (own === undefined || baseline === undefined || Number.parseFloat(tolerance) === 0) return false;
  if (baseline.includes("\0") || !isUtf8(Buffer.from(baseline, "latin1"))) return false;
  const [ours, theirs] = [own.split(NUMBER), baseline.split(NUMBER)];
  // Splitting on a group puts the numbers at the odd places.
  return (
    ours.length === theirs.length &&
    ours.every(
      (part, at) => part === theirs[at] || (at % 2 === 1 && isClose(Number(part), Number(theirs[at]), tolerance)),
    )
  );
}

function wordsOf(line: string): string[] {
  return line.split(/[ \t\r\n,;]+/).filter(Boolean);
}

function varyingIn(baselines: (string | undefined)[], tolerance: string): Varying | undefined {
  const [first] = baselines;
  if (baselines.every((line) => matches(line, first, tolerance))) return undefined;
  const [words = [], ...others] = baselines.map((line) => (line === undefined ? undefined : wordsOf(line)));
  if (first === undefined || others.some((one) => one?.length !== words.length)) return "all";
  const varies = (at: number): boolean => others.some((one) => !matches(one?.[at], words[at], tolerance));
  // A faster program may print its duration in a smaller unit.
  return words.flatMap((word, at) => (varies(at) || (varies(at - 1) && TIME_UNIT.test(word)) ? [at] : []));
}

/**
 * Compares a line with that line of one or more runs of the baseline. Undefined is a line that a run did not print.
 * `known` is what earlier runs have shown to vary there.
 */
export function compareLine(
  own: string | undefined,
  baselines: (string | undefined)[],
  tolerance: string,
  known?: Varying,
): LineVerdict {
  const [baseline = ""] = baselines;
  const varying = known ?? varyingIn(baselines, tolerance);
  if (!varying) return { same: matches(own, baselines[0], tolerance), leftOut: 0, telling: /\S/.test(baseline) };
  if (varying === "all") {
    const same = own !== undefined || baselines.includes(undefined);
    return { same, varying, leftOut: baseline.length, telling: false };
  }
  const [ours, theirs] = [wordsOf(own ?? ""), wordsOf(baseline)];
  const steady = theirs.filter((_, at) => !varying.includes(at)).join("");
  return {
    same:
      ours.length === theirs.length &&
      theirs.every((word, at) => varying.includes(at) || matches(ours[at], word, tolerance)),
    varying,
    leftOut: theirs.join("").length - steady.length,
    telling: /\d/.test(steady) || steady.length >= TELLING_BYTES,
  };
}

const SHOWN = { before: 40, after: 120 };

/** Both versions of a line, around the first byte in which they differ. They are quoted, so that spaces show. */
export function showLines(own: string | undefined, baseline: string | undefined): string {
  let at = 0;
  while (own && at < own.length && own[at] === baseline?.[at]) at++;
  const ended = [own, baseline].every((line) => line?.endsWith("\n") ?? true);
  const show = (line: string | undefined): string => {
    if (line === undefined) return "(no such line)";
    const bytes = Buffer.from(ended ? line.slice(0, -1) : line, "latin1");
    const [from, to] = [Math.max(0, at - SHOWN.before), at + SHOWN.after];
    const part = isUtf8(bytes)
      ? JSON.stringify(bytes.toString("utf8", from, to))
      : `bytes ${bytes.toString("hex", at, at + 24)}`;
    return `${from > 0 ? "…" : ""}${part}${to < bytes.length ? "…" : ""}`;
  };
  return `  baseline: ${show(baseline)}\n  change:   ${show(own)}`;
}
