import { nanoseconds, type Reader, type Row } from "./reader.ts";

const RESULT = /^(.*)\(RunTime\): ([\d.e+-]+) (us)\.$/;

export const dart: Reader = {
  title: "Dart's benchmark_harness",
  lastLine: RESULT,
  rows: ({ lines }) =>
    lines.flatMap((line): Row[] => {
      const [, name, time, unit = ""] = RESULT.exec(line) ?? [];
      return name ? [{ name, time_ns: nanoseconds(Number(time), unit) }] : [];
    }),
};
