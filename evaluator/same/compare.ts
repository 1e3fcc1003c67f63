// Compares a run's result with the baseline's, reading both a piece at a time.

import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { open } from "node:fs/promises";
import { compareLine, showLines, type Varying } from "../../score/sameness.ts";
import { oneLine, printable } from "../../text/words.ts";
import type { RunResult } from "./result.ts";

const CHUNK_BYTES = 64 * 1024;
const LINES_SHOWN = 3;
const MOST_REMEMBERED = 1000;

// A long line is cut after so many words, and not bytes, so that numbers of other lengths do not shift the cut.
const PIECE_WORDS = 500;
const PIECE = new RegExp(`(?:[^\\n ,]{0,1024}[ ,]){${PIECE_WORDS}}|[^\\n]{0,${2 ** 20}}\\n?`, "y");
const LONGEST_PIECE = 2 ** 20 + 1;

export interface Outcome {
  /** The first lines that differ, if any do. */
  difference?: string;
  bytes: number;
  leftOut: number;
  /** Whether anything was left that tells what the program did. */
  telling: boolean;
  /** What varies on the baseline, by file and line. */
  varying: Map<string, Varying>;
}

async function* chunksOf(path: Buffer): AsyncGenerator<Buffer, undefined> {
  const [file, buffer] = [await open(path), Buffer.allocUnsafe(CHUNK_BYTES)];
  try {
    for (let read = await file.read(buffer); read.bytesRead > 0; read = await file.read(buffer))
      yield buffer.subarray(0, read.bytesRead);
  } finally {
    await file.close();
  }
}

/** Gives a file's lines one at a time. */
class LineReader {
  private readonly chunks: AsyncGenerator<Buffer, undefined>;
  private text = "";
  private ended = false;

  constructor(path: Buffer) {
    this.chunks = chunksOf(path);
  }

  /** Whether `next` can be called without calling `fill` first. */
  get isReady(): boolean {
    return this.ended || this.text.length > LONGEST_PIECE || this.text.includes("\n");
  }

  async fill(): Promise<void> {
    while (!this.isReady) {
      const { value } = await this.chunks.next();
      this.text += value?.toString("latin1") ?? "";
      this.ended = !value;
    }
  }

  next(): string | undefined {
    let end = this.text.indexOf("\n") + 1;
    if (end === 0 || end > PIECE_WORDS) {
      PIECE.lastIndex = 0;
      end = PIECE.exec(this.text)?.[0].length ?? 0;
    }
    const line = this.text.slice(0, end);
    this.text = this.text.slice(end);
    return line || undefined;
  }

  async close(): Promise<void> {
    await this.chunks.return(undefined);
  }
}

async function areEqual(one: Buffer, other: Buffer): Promise<boolean> {
  if (lstatSync(one).size !== lstatSync(other).size) return false;
  const others = chunksOf(other);
  try {
    for await (const chunk of chunksOf(one)) if (!(await others.next()).value?.equals(chunk)) return false;
    return true;
  } finally {
    await others.return(undefined);
  }
}

/** How many bytes `other` has in place of the `first` run's, if `own` equals that run in all the rest. */
async function unsetBytes(paths: [own: Buffer, first: Buffer, other: Buffer]): Promise<number | undefined> {
  if (new Set(paths.map((path) => lstatSync(path).size)).size > 1) return undefined;
  const [firsts, others] = [chunksOf(paths[1]), chunksOf(paths[2])];
  let unset = 0;
  try {
    for await (const own of chunksOf(paths[0])) {
      const [first, other] = [(await firsts.next()).value, (await others.next()).value];
      for (let at = 0; at < own.length; at++)
        if (first?.[at] !== other?.[at]) unset++;
        else if (own[at] !== first?.[at]) return undefined;
    }
    return unset;
  } finally {
    await Promise.all([firsts.return(undefined), others.return(undefined)]);
  }
}

async function linesIn(path: Buffer): Promise<number> {
  let lines = 0;
  for await (const chunk of chunksOf(path))
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
  return lines;
}

/** Names are bytes too, held as Latin-1 text, since they need not be UTF-8. */
function pathOf({ dir }: RunResult, name: string): Buffer {
  return Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name, "latin1")]);
}

function showName(name: string): string {
  return oneLine(Buffer.from(name, "latin1").toString());
}

/** Each name in a result, with `file`, or for a link, where it points. No link is followed. */
function entriesOf(result: RunResult, folder = ""): [string, string][] {
  return readdirSync(pathOf(result, folder), "latin1").flatMap((own): [string, string][] => {
    const [name, path] = [folder + own, pathOf(result, folder + own)];
    const stats = lstatSync(path);
    if (stats.isDirectory()) return entriesOf(result, `${name}/`);
    return [[name, stats.isFile() ? "file" : stats.isSymbolicLink() ? `to ${readlinkSync(path)}` : "special"]];
  });
}

interface Rules {
  tolerance: string;
  /** What an earlier comparison found to vary. */
  known?: Outcome["varying"];
  /** The last baseline found other values in fresh memory. Such a byte can be a line break, and put lines out of step. */
  otherMemory?: boolean;
}

/** The first lines in which `own` differs. The rest of what it finds is added to `outcome`. */
async function compareFile(name: string, paths: Buffer[], rules: Rules, outcome: Outcome): Promise<string[]> {
  const [, ...baselines] = paths;
  // If the baseline's runs print different numbers of lines, nothing lines up after the first line that varies.
  const shifts = baselines.length > 1 && new Set(await Promise.all(baselines.map(linesIn))).size > 1;
  const readers = paths.map((path) => new LineReader(path));
  const shown: string[] = [];
  let rest = lstatSync(baselines[0] as Buffer).size;
  try {
    for (let piece = 0, number = 1; shown.length < LINES_SHOWN; piece++) {
      for (const reader of readers) if (!reader.isReady) await reader.fill();
      const [own, ...lines] = readers.map((reader) => reader.next());
      if (own === undefined && lines.every((line) => line === undefined)) break;
      const known = rules.known?.size ? rules.known.get(`${piece} ${name}`) : undefined;
      const { same, varying, leftOut, telling } = compareLine(own, lines, rules.tolerance, known);
      if (varying && shifts) {
        outcome.leftOut += rest;
        break;
      }
      if (!same) shown.push(`${showName(name)}, line ${number}:\n${showLines(own, lines[0])}`);
      if (varying && outcome.varying.size < MOST_REMEMBERED) outcome.varying.set(`${piece} ${name}`, varying);
      outcome.leftOut += leftOut;
      outcome.telling ||= telling;
      rest -= lines[0]?.length ?? 0;
      if ((lines[0] ?? own)?.endsWith("\n")) number++;
    }
    return shown;
  } finally {
    await Promise.all(readers.map((reader) => reader.close()));
  }
}

/** Compares `own` with one or more runs of the baseline on the same seed. What differs between those is left out. */
export async function compareResults(
  own: RunResult,
  baselines: [RunResult, ...RunResult[]],
  rules: Rules,
): Promise<Outcome> {
  const outcome: Outcome = { bytes: 0, leftOut: 0, telling: false, varying: new Map() };
  const differs = (text: string): Outcome => ({ ...outcome, difference: printable(text) });
  const [first] = baselines;
  if (own.cutOff || own.code !== first.code)
    return differs(`On the baseline it exits with status ${first.code}. On the change it ${own.failure ?? "exits 0."}`);
  const [ours, theirs] = [new Map(entriesOf(own)), baselines.map((one) => new Map(entriesOf(one)))];
  const names = [...new Set(theirs.flatMap((one) => [...one.keys()]))].sort().reverse();
  const isSteady = (name: string): boolean => theirs.every((one) => one.get(name) === theirs[0]?.get(name));
  for (const name of names) {
    const kind = theirs[0]?.get(name);
    const bytes = kind === "file" ? lstatSync(pathOf(first, name)).size : 0;
    outcome.bytes += bytes;
    if (!isSteady(name)) outcome.leftOut += bytes;
    else if (ours.get(name) !== kind)
      return differs(
        `${showName(name)} is ${ours.has(name) ? "another kind of file, or leads elsewhere" : "missing"}.`,
      );
    else if (kind !== "file") continue;
    else if (baselines.length === 1 && !rules.known?.size && (await areEqual(pathOf(own, name), pathOf(first, name))))
      outcome.telling ||= bytes > 1;
    else {
      const paths = [own, ...baselines].map((one) => pathOf(one, name));
      const last = pathOf(baselines.at(-1) ?? first, name);
      const unset = rules.otherMemory ? await unsetBytes([pathOf(own, name), pathOf(first, name), last]) : undefined;
      const shown = unset === undefined ? await compareFile(name, paths, rules, outcome) : [];
      if (shown.length > 0) return differs(shown.join("\n"));
      outcome.leftOut += unset ?? 0;
      outcome.telling ||= bytes > (unset ?? bytes) + 1;
    }
  }
  const extra = names.every(isSteady) && [...ours.keys()].find((name) => !theirs[0]?.has(name));
  return extra ? differs(`${showName(extra)} is a file that the baseline does not write.`) : outcome;
}
