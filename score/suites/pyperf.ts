import * as z from "zod";
import { median } from "../deciding/pairs.ts";
import { nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

const Metadata = z.object({ name: z.string().optional(), unit: z.string().optional() }).default({});
const Report = z.object({
  version: z.string(),
  metadata: Metadata,
  benchmarks: z
    .array(z.object({ metadata: Metadata, runs: z.array(z.object({ values: z.array(z.number()).default([]) })) }))
    .min(1),
});

/** What all benchmarks of a file have in common stands at its top. A run that only calibrates has no values. */
function fromJson(report: z.infer<typeof Report>): Row[] {
  return report.benchmarks.map(({ metadata, runs }) => {
    const { name = "", unit = "second" } = { ...report.metadata, ...metadata };
    const time = median(runs.flatMap(({ values }) => values));
    return { name, time_ns: nanoseconds(time, unit === "second" ? "s" : unit) };
  });
}

/** `pyperf timeit` prints no name, and pyperformance prints it as a heading. */
function fromLines(lines: string[]): Row[] {
  let heading = "timeit";
  return lines.flatMap((line): Row[] => {
    heading = /^### (.*) ###$/.exec(line)?.[1] ?? heading;
    const [, name = heading, time, unit = ""] = /^(?:(.*): )?Mean \+- std dev: ([\d.]+) (\S+) \+- /.exec(line) ?? [];
    return time ? [{ name, time_ns: nanoseconds(Number(time), unit) }] : [];
  });
}

export const pyperf: Reader = { title: "pyperf", rows: (output) => rowsOf(output, Report, fromJson, fromLines) };
