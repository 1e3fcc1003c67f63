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
  skip_message: z.string().optional(),
});
const Report = z.object({
  benchmarks: z.array(Entry.partial({ time_unit: true })).refine((all) => all.some((one) => one.time_unit)),
});
const BOOKKEEPING = /^((per_)?family_\w*index|repetition\w+|threads|iterations|real_time|cpu_time)$/;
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

/** Repetitions add rows for their mean, median and so on. The median stands in where the runs themselves are left out. */
function withoutAggregates(rows: Aggregated[]): Row[] {
  const run = new Set(rows.flatMap(({ name, aggregate }) => (aggregate ? [] : [name])));
  return rows.filter(({ name, aggregate }) => !aggregate || (aggregate === "median" && !run.has(name)));
}

function fromJson({ benchmarks }: z.infer<typeof Report>): Row[] {
  const rowOf = (entry: (typeof benchmarks)[number]): Aggregated => {
    const { run_name: name = entry.name, aggregate_name: aggregate, time_unit: unit = "" } = entry;
    if (entry.error_occurred || entry.skipped)
      return { name, failure: entry.error_message ?? entry.skip_message ?? "it was skipped" };
    const more: Record<string, number> = { cpu_time_ns: nanoseconds(entry.cpu_time ?? Number.NaN, unit) };
    for (const [key, value] of Object.entries(entry))
      if (typeof value === "number" && !BOOKKEEPING.test(key)) more[key] = value;
    return { name, aggregate, time_ns: nanoseconds(entry.real_time ?? 0, unit), more };
  };
  return withoutAggregates(benchmarks.map(rowOf));
}

function fromLines(lines: string[]): Row[] {
  const start = lines.findIndex((line) => /^Benchmark +Time +CPU +Iterations/.test(line));
  const rows = (start < 0 ? [] : lines.slice(start + 1)).flatMap((line): Aggregated[] => {
    const [, failed, failure] = /^(\S.*?) +(?:ERROR OCCURRED|SKIPPED): '(.*)'/.exec(line) ?? [];
    if (failed) return [{ name: failed, failure: failure || "it was skipped" }];
    const [, name, aggregate, time, unit = "", cpu, counters = ""] =
      /^(\S.*?)(?:_(mean|median|stddev))? +([\d.e+]+) (\w?s) +([\d.e+]+) \w?s +\d+(.*)/.exec(line) ?? [];
    if (!name) return [];
    const more = [...counters.matchAll(/(\S+)=([-\d.e+]+)([numkMGT]|[KMGT]i)?(?![a-z])/g)].map(
      ([, key, value, prefix = ""]) => [key, Number(value) * (PREFIXES[prefix] ?? 1)],
    );
    return [
      {
        name,
        aggregate,
        time_ns: nanoseconds(Number(time), unit),
        more: { cpu_time_ns: nanoseconds(Number(cpu), unit), ...Object.fromEntries(more) },
      },
    ];
  });
  return withoutAggregates(rows);
}

export const googleBenchmark: Reader = {
  title: "Google Benchmark",
  rows: (output) => rowsOf(output, Report, fromJson, fromLines),
};
