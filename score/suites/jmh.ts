import * as z from "zod";
import { nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

// JMH writes NaN in quotes.
const Figure = z.object({ score: z.union([z.number(), z.string()]).transform(Number), scoreUnit: z.string() });
const Report = z
  .array(
    z.object({
      benchmark: z.string(),
      mode: z.string(),
      params: z.record(z.string(), z.string()).default({}),
      primaryMetric: Figure,
      secondaryMetrics: z.record(z.string(), Figure).default({}),
    }),
  )
  .min(1);

/** A throughput, where more is better, becomes the time of one operation. */
function rowOf(benchmark: string, params: string[][], mode: string, score: number, unit: string): Row {
  const name = [benchmark, ...params.map(([key, value]) => `${key}=${value}`)].join("/");
  const time_ns = unit.startsWith("ops/")
    ? nanoseconds(1 / score, unit.slice(4))
    : nanoseconds(score, unit.replace("/op", ""));
  return { name, longName: `${name}/${mode}`, time_ns };
}

function fromJson(report: z.infer<typeof Report>): Row[] {
  return report.map(({ benchmark, mode, params, primaryMetric: { score, scoreUnit }, secondaryMetrics }) => ({
    ...rowOf(benchmark, Object.entries(params), mode, score, scoreUnit),
    more: Object.fromEntries(
      Object.entries(secondaryMetrics).map(([name, figure]) => [name.replace("·", ""), figure.score]),
    ),
  }));
}

function fromLines(lines: string[]): Row[] {
  // JMH goes on after a benchmark has thrown, and exits 0.
  const failures = lines.flatMap((line, at): Row[] => {
    const started =
      line.startsWith("<failure") && lines.slice(0, at).findLast((one) => one.startsWith("# Benchmark: "));
    return started ? [{ name: started.slice("# Benchmark: ".length), failure: "JMH reports a failure" }] : [];
  });
  const start = lines.findLastIndex((line) => /^Benchmark .* Mode +Cnt +Score +Error +Units/.test(line));
  const header = lines[start] ?? "";
  // Each parameter's value ends where its heading does, and may have spaces in it.
  const columns = [...header.matchAll(/\((\S+)\)/g)].map((match) => ({
    key: match[1] ?? "",
    end: match.index + match[0].length,
  }));
  const results = (start < 0 ? [] : lines.slice(start + 1)).flatMap((line): Row[] => {
    const [, name, mode = "", score = "", unit = ""] =
      /^([^\s:]+) .*?\b(thrpt|avgt|sample|ss) +(?:\d+ +)?(\d[\d.,]*|≈ \S+) +(?:\S +\S+ +)?(\S+\/\S+)$/.exec(line) ?? [];
    if (!name) return [];
    const params = columns.map(({ key, end }, at) => [
      key,
      line.slice(columns[at - 1]?.end ?? name.length, end).trim(),
    ]);
    const row = rowOf(
      name,
      params.filter(([, value]) => value !== "N/A"),
      mode,
      Number(score.replace(",", ".")),
      unit,
    );
    return [score.startsWith("≈") ? { ...row, failure: "its score is too small for its unit. Add -tu ns" } : row];
  });
  return [...failures, ...results];
}

export const jmh: Reader = {
  title: "JMH",
  lastLine: /^Benchmark result is saved| (ops\/\w+|\w+\/op)$/,
  rows: (output) => rowsOf(output, Report, fromJson, fromLines),
};
