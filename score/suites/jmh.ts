import * as z from "zod";
import { nanoseconds, type Output, type Reader, type Row, rowsOf } from "./reader.ts";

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

/** JMH goes on after a benchmark has thrown, and exits 0. */
function failuresIn(lines: string[]): Row[] {
  return lines.flatMap((line, at): Row[] => {
    const started =
      line.startsWith("<failure") && lines.slice(0, at).findLast((one) => one.startsWith("# Benchmark: "));
    return started ? [{ name: started.slice("# Benchmark: ".length), failure: "JMH reports a failure" }] : [];
  });
}

function fromTable([header = "", ...lines]: string[]): Row[] {
  // Each parameter's value ends where its heading does, and may have spaces in it.
  const columns = [...header.matchAll(/\((\S+)\)/g)].map((match) => ({
    key: match[1] ?? "",
    end: match.index + match[0].length,
  }));
  return lines.flatMap((line): Row[] => {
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
}

function fromLines({ lines, strict }: Output): Row[] {
  const starts = lines.flatMap((line, at) => (/^Benchmark .* Mode +Cnt +Score +Error +Units/.test(line) ? [at] : []));
  const tables = starts.map((start, at) => lines.slice(start, starts[at + 1]));
  return [...failuresIn(lines), ...tables.slice(strict ? 0 : -1).flatMap(fromTable)];
}

export const jmh: Reader = {
  title: "JMH",
  lastLine: /^Benchmark result is saved| (ops\/\w+|\w+\/op)$/,
  rows: (output) => rowsOf(output, Report, fromJson, () => fromLines(output)),
};
