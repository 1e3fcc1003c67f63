import * as z from "zod";
import { grouped, nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";
import { vitest5Rows } from "./vitest-5.ts";

const Group = z.object({
  fullName: z.string(),
  benchmarks: z.array(z.object({ name: z.string(), hz: z.number().optional() })),
});
const Report = z.object({ files: z.array(z.object({ groups: z.array(Group) })).min(1) });

/** Vitest's times are rounded to 0.1 µs, and its calls a second are not. */
function rowOf(group: string, name: string, hz: number | undefined): Row {
  const row = { name, longName: `${group} > ${name}` };
  return hz
    ? { ...row, time_ns: nanoseconds(1 / hz, "s") }
    : { ...row, failure: "it has no samples, as when it throws" };
}

function fromJson({ files }: z.infer<typeof Report>): Row[] {
  return files.flatMap(({ groups }) =>
    groups.flatMap(({ fullName, benchmarks }) => benchmarks.map(({ name, hz }) => rowOf(fullName, name, hz))),
  );
}

function fromLines(lines: string[]): Row[] {
  if (!lines.some((line) => /^ +(RUN|BENCH) {2}/.test(line))) return [];
  let group = "";
  return lines.flatMap((line): Row[] => {
    group = /^ *[✓×❯] (.*?) [\d.]+m?s$/.exec(line)?.[1] ?? group;
    const [, name, hz] = /^ +· (.*?) +([\d,.]+)(?: +[\d,.]+){7} +±/.exec(line) ?? [];
    if (name) return [rowOf(group, name, grouped(hz))];
    // The table of a group in which one has thrown is not printed at all.
    const broken = /^ +NaNx faster than (.*)/.exec(line)?.[1];
    return broken ? [rowOf(group, broken, undefined)] : [];
  });
}

export const vitest: Reader = {
  title: "vitest bench",
  lastLine: /x faster than |^(Benchmark|JSON) report written|^ +Duration /,
  rows: (output) => [...rowsOf(output, Report, fromJson, fromLines), ...vitest5Rows(output)],
};
