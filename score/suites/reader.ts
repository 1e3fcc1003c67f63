import type * as z from "zod";

// What the readers of benchmark tools have in common.

/** One result as a tool prints it. */
export interface Row {
  name: string;
  /** Tells it apart from another of the same name, as in another package. */
  longName?: string;
  time_ns?: number;
  /** In place of a time, from a tool that counts. */
  instructions?: number;
  /** Whatever else the tool reports, by unit. */
  more?: Record<string, number>;
  failure?: string;
}

export interface Output {
  lines: string[];
  /** The JSON values in the output. */
  documents: unknown[];
  stderr: string;
  /** False in a run that an earlier pfc started. Its workloads keep the names and values that they had. */
  strict: boolean;
}

export interface Reader {
  title: string;
  /** `known` has the workloads of the baseline. An output of another tool has no rows. */
  rows(output: Output, known: Set<string>): Row[];
  /** A last line of the tool's own that has one number in it, and so could be taken for a score. */
  lastLine?: RegExp;
  /** Whether rows of one name are runs of one workload. For any other tool they are several workloads. */
  repeats?: true;
  /** What is scored, where that is not `time_ns`. */
  measure?: "instructions";
}

const NANOSECONDS: Record<string, number> = {
  ps: 1e-3,
  ns: 1,
  us: 1e3,
  µs: 1e3,
  μs: 1e3,
  ms: 1e6,
  s: 1e9,
  sec: 1e9,
  m: 6e10,
  min: 6e10,
  h: 3.6e12,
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
  const reports = output.documents.flatMap((document) => {
    const { success, data } = schema.safeParse(document);
    return success ? [data] : [];
  });
  return reports.length > 0 ? reports.flatMap(fromJson) : fromLines(output.lines);
}

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Numbers the workloads that no name tells apart, as `sort #1` and `sort #2`. Each has `runs` rows, one after another. */
export function numbered(rows: Row[], runs = 1): Row[] {
  return [...groupBy(rows, ({ name, longName = name }) => longName)].flatMap(([longName, namesakes]) =>
    namesakes.map((row, at) => {
      const number = namesakes.length > runs && !row.failure ? ` #${Math.floor(at / runs) + 1}` : "";
      return { ...row, name: row.name + number, longName: longName + number };
    }),
  );
}
