import * as z from "zod";
import { nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

const Entry = z.looseObject({
  name: z.string(),
  run_name: z.string().optional(),
  aggregate_name: z.string().optional(),
  real_time: z.number().nullish(),
  cpu_time: z.number().nullish(),
  time_unit: z.string(),
  error_occurred: z.boolean().optional(),
  error_message: z.string().optional(),
  skipped: z.boolean().optional(),
});
const Report = z.object({
  benchmarks: z.array(Entry.partial({ time_unit: true })).refine((all) => all.some((one) => one.time_unit)),
});
const BOOKKEEPING = /^((per_)?family_\w*index|repetition\w+|threads|iterations|real_time|cpu_time)$/;
const FAILED = "it reports an error";
const PREFIXES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

type Aggregated = Row & { aggregate?: string };

/**
 * Repetitions add rows for their mean, median and so on, and the median stands for them all. A run without `strict` takes
 * it only where the repetitions themselves are left out.
 */
function withoutAggregates(rows: Aggregated[], strict: boolean): Row[] {
  const namesOf = (kind?: string): Set<string> =>
    new Set(rows.flatMap(({ name, aggregate }) => (aggregate === kind ? [name] : [])));
  const [run, summed] = [namesOf(), namesOf("median")];
  return rows.filter(({ name, aggregate, failure }) =>
    aggregate ? aggregate === "median" && (strict || !run.has(name)) : failure || !(strict && summed.has(name)),
  );
}

function fromJson({ benchmarks }: z.infer<typeof Report>): Aggregated[] {
  const rowOf = (entry: (typeof benchmarks)[number]): Aggregated => {
    const { run_name: name = entry.name, aggregate_name: aggregate, time_unit: unit = "" } = entry;
    if (entry.error_occurred) return { name, failure: entry.error_message || FAILED };
    const more: Record<string, number> = { cpu_time_ns: nanoseconds(entry.cpu_time ?? Number.NaN, unit) };
    for (const [key, value] of Object.entries(entry))
      if (typeof value === "number" && !BOOKKEEPING.test(key)) more[key] = value;
    return { name, aggregate, time_ns: nanoseconds(entry.real_time ?? 0, unit), more };
  };
  return benchmarks.filter(({ skipped }) => !skipped).map(rowOf);
}

/** A row of the console. In the row of an aggregate, `iterations` is the number of repetitions. */
type Printed = Row & { iterations?: string };

function rowOn(line: string): Printed[] {
  const [, failed, failure] = /^(\S.*?) +ERROR OCCURRED: '(.*)'/.exec(line) ?? [];
  if (failed) return [{ name: failed, failure: failure || FAILED }];
  const [, name, time, unit = "", cpu, iterations, counters = ""] =
    /^(\S.*?) +([\d.e+]+) (\w?s|%) +([\d.e+]+) (?:\w?s|%) +(\d+)(.*)/.exec(line) ?? [];
  if (!name) return [];
  const counted = [...counters.matchAll(/(\S+)=([-\d.e+]+)([numkMGT]|[KMGT]i)?(?![a-z])/g)].map(
    ([, key, value, prefix = ""]) => [key, Number(value) * (PREFIXES[prefix] ?? 1)],
  );
  const more = { cpu_time_ns: nanoseconds(Number(cpu), unit), ...Object.fromEntries(counted) };
  return [{ name, iterations, time_ns: nanoseconds(Number(time), unit), more }];
}

/** `BM_rolling_mean` may be a benchmark. It is an aggregate only if the other aggregates of `BM_rolling` are there too. */
function withAggregatesMarked(rows: Printed[]): Aggregated[] {
  const names = new Set(rows.flatMap(({ name, iterations }) => [name, `${name} ${iterations}`]));
  return rows.map((row) => {
    const [, name = "", aggregate] = /^(.*)_([^_]+)$/.exec(row.name) ?? [];
    const has = (kind: string): boolean => names.has(`${name}_${kind} ${row.iterations}`);
    return ["mean", "median", "stddev"].every(has) && (has("cv") || names.has(name))
      ? { ...row, name, aggregate }
      : row;
  });
}

/** Each binary prints a table of its own. */
function tablesIn(lines: string[]): Printed[][] {
  const tables: Printed[][] = [];
  for (const line of lines) {
    if (/^Benchmark +Time +CPU +Iterations/.test(line)) tables.push([]);
    else tables.at(-1)?.push(...rowOn(line));
  }
  return tables;
}

export const googleBenchmark: Reader = {
  title: "Google Benchmark",
  rows: (output) =>
    rowsOf(
      output,
      Report,
      (report) => withoutAggregates(fromJson(report), output.strict),
      (lines) => tablesIn(lines).flatMap((table) => withoutAggregates(withAggregatesMarked(table), output.strict)),
    ),
};
