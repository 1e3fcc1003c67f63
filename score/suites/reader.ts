import type * as z from "zod";

// What the readers of benchmark tools have in common.

/** One result as a tool prints it. A workload that was repeated has several. */
export interface Row {
  name: string;
  /** Tells it apart from another of the same name, as in another package. */
  longName?: string;
  time_ns?: number;
  /** Whatever else the tool reports, by unit. */
  more?: Record<string, number>;
  failure?: string;
}

export interface Output {
  lines: string[];
  /** The JSON that ends the output, if any does. */
  json: unknown;
}

export interface Reader {
  title: string;
  /** `known` has the workloads of the baseline. An output of another tool has no rows. */
  rows(output: Output, known: Set<string>): Row[];
  /** A last line of the tool's own that has one number in it, and so could be taken for a score. */
  lastLine?: RegExp;
}

const NANOSECONDS: Record<string, number> = {
  ps: 1e-3,
  ns: 1,
  us: 1e3,
  µs: 1e3,
  μs: 1e3,
  ms: 1e6,
  s: 1e9,
  min: 6e10,
  hr: 3.6e12,
};

/** NaN for a unit that is no time. */
export function nanoseconds(value: number, unit: string): number {
  return Number((value * (NANOSECONDS[unit] ?? Number.NaN)).toPrecision(12));
}

/** Reads a number whose thousands may be marked with commas. */
export function grouped(text = ""): number {
  return Number.parseFloat(text.replaceAll(",", ""));
}

/** The rows of a tool's JSON, or else of its console output. */
export function rowsOf<T>(
  output: Output,
  schema: z.ZodType<T>,
  fromJson: (report: T) => Row[],
  fromLines: (lines: string[]) => Row[],
): Row[] {
  const report = output.json === undefined ? undefined : schema.safeParse(output.json).data;
  return report ? fromJson(report) : fromLines(output.lines);
}
