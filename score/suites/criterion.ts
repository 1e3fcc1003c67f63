import { nanoseconds, type Reader, type Row } from "./reader.ts";

/** The middle of the three figures is the estimate. A long name stands on the line before. */
function resultsIn(lines: string[]): Row[] {
  return lines.flatMap((line, index): Row[] => {
    const [, name, time, unit = ""] =
      (line.includes("time:   [") && /^(.*?) *time: {3}\[[\d.]+ \S?s ([\d.]+) (\S?s) /.exec(line)) || [];
    return time ? [{ name: name || (lines[index - 1] ?? "").trim(), time_ns: nanoseconds(Number(time), unit) }] : [];
  });
}

export const criterion: Reader = {
  title: "criterion",
  rows({ lines, strict }): Row[] {
    const rows = resultsIn(lines);
    // A pipe can hide Cargo's exit status, and the benchmarks after a panic never run.
    const stopped = strict && rows.length > 0 && lines.some((line) => line.startsWith("error: bench failed"));
    return stopped ? [...rows, { name: `the one after ${rows.at(-1)?.name}`, failure: "cargo bench stopped" }] : rows;
  },
};
