import { nanoseconds, type Reader, type Row } from "./reader.ts";

/** The middle of the three figures is the estimate. A long name stands on the line before. */
export const criterion: Reader = {
  title: "criterion",
  rows: ({ lines }) =>
    lines.flatMap((line, index): Row[] => {
      const [, name, time, unit = ""] =
        (line.includes("time:   [") && /^(.*?) *time: {3}\[[\d.]+ \S?s ([\d.]+) (\S?s) /.exec(line)) || [];
      return time ? [{ name: name || (lines[index - 1] ?? "").trim(), time_ns: nanoseconds(Number(time), unit) }] : [];
    }),
};
