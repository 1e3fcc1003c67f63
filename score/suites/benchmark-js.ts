import { grouped, nanoseconds, type Reader, type Row } from "./reader.ts";

const RESULT = /^\s*(\S.*?) +x +([\d,.]+) ops\/sec +±[\d.]+% +\(\d+ runs? sampled\)/;
/** A benchmark that threw has its error after its name, and that text is often empty. Benchmark.js still exits 0. */
const THREW = /^(\S.*?): (?:$|\w*Error\b)/;

export const benchmarkJs: Reader = {
  title: "Benchmark.js",
  lastLine: /^Fastest is /,
  rows({ lines }): Row[] {
    if (!lines.some((line) => line.includes(" ops/sec ") && RESULT.test(line))) return [];
    return lines.flatMap((line): Row[] => {
      const [, name, hz] = (line.includes(" ops/sec ") && RESULT.exec(line)) || [];
      if (name) return [{ name, time_ns: nanoseconds(1 / grouped(hz), "s") }];
      const failed = THREW.exec(line)?.[1];
      return failed ? [{ name: failed, failure: "it threw" }] : [];
    });
  },
};
