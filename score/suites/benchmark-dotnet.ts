import * as z from "zod";
import { grouped, nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

const Report = z.object({
  HostEnvironmentInfo: z.object({}),
  Benchmarks: z.array(
    z.object({
      DisplayInfo: z.string().optional(),
      Namespace: z.string().nullish(),
      Type: z.string().optional(),
      Method: z.string(),
      Parameters: z.string().optional(),
      Statistics: z.object({ Median: z.number() }).nullish(),
      Memory: z.object({ BytesAllocatedPerOperation: z.number().nullish() }).nullish(),
    }),
  ),
});
const NO_RESULT = "it has no result, as when it throws";

/** One method may run under several jobs, and only `DisplayInfo` names the job. */
function fromJson({ Benchmarks }: z.infer<typeof Report>): Row[] {
  return Benchmarks.map(({ DisplayInfo, Namespace, Type, Method, Parameters, Statistics, Memory }) => {
    const name = [Type, Method].filter(Boolean).join(".") + (Parameters ? ` [${Parameters}]` : "");
    return {
      name,
      longName: [Namespace, DisplayInfo ?? name].filter(Boolean).join("."),
      time_ns: Statistics?.Median,
      more: { "B/op": Memory?.BytesAllocatedPerOperation ?? Number.NaN },
      failure: Statistics ? undefined : NO_RESULT,
    };
  });
}

/** The owner chooses the columns of the summary, so this reads the log above it. */
function fromLines(lines: string[]): Row[] {
  const rows: Row[] = [];
  let running: Row | undefined;
  for (const line of lines) {
    const [, longName, method, parameters = ""] = /^\/\/ Benchmark: ((.*?): .*?( \[.*\])?)$/.exec(line) ?? [];
    if (method) {
      running = { name: method + parameters, longName, failure: NO_RESULT };
      rows.push(running);
    }
    const [, time, unit = ""] = /^Mean = ([\d,.]+) (\S+), StdErr/.exec(line) ?? [];
    if (time && running) Object.assign(running, { time_ns: nanoseconds(grouped(time), unit), failure: undefined });
    // After the last run, all the means are printed again.
    if (time || line.startsWith("// ***** BenchmarkRunner: Finish")) running = undefined;
  }
  return rows;
}

export const benchmarkDotnet: Reader = {
  title: "BenchmarkDotNet",
  rows: (output) => rowsOf(output, Report, fromJson, fromLines),
};
