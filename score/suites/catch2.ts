import { nanoseconds, type Reader, type Row } from "./reader.ts";

const RULE = /^-{40,}$/;
const HEADER = /^benchmark name +samples +iterations +(\w+)/;
const TIME = "([\\d.e+-]+) (\\S+)";
/** The row that has the samples, the iterations, and a time: the mean, or with analysis an estimate for the whole run. */
const FIRST_ROW = new RegExp(`^(.*?) +\\d+ +\\d+ +${TIME}$`);
const LATER_ROW = new RegExp(`^(.*?) +${TIME} +${TIME} +${TIME}$`);

/** One benchmark's lines. A long name runs on, above the figures or beside them. */
function rowOf(lines: string[]): Row | undefined {
  const words: string[] = [];
  const times: number[] = [];
  for (const line of lines) {
    const [, start, reason] = /^(.*?) *Benchmark failed \((.*)/.exec(line) ?? [];
    if (reason) return { name: [...words, start].join(" ").trim(), failure: reason.replace(/\)$/, "") };
    const [, text = line, time, unit = ""] = (times.length === 0 ? FIRST_ROW : LATER_ROW).exec(line) ?? [];
    if (time || times.length === 0) words.push(text.trim());
    if (time) times.push(nanoseconds(Number(time), unit));
  }
  return times.length > 0 ? { name: words.join(" ").trim(), time_ns: times[1] ?? times[0] } : undefined;
}

/** With analysis, a blank line ends each benchmark. Without it, the line of figures does. */
function rowsIn(table: string[], analysed: boolean): Row[] {
  const benchmarks: string[][] = [[]];
  for (const line of table) {
    if (line) benchmarks.at(-1)?.push(line);
    if (!line || (!analysed && FIRST_ROW.test(line))) benchmarks.push([]);
  }
  return benchmarks.flatMap((lines) => rowOf(lines) ?? []);
}

/** The console is cut up by rules: a test case's title, its file and the table's header, and then the table. */
export const catch2: Reader = {
  title: "Catch2",
  lastLine: /^(assertions:|All tests passed)/,
  rows({ lines }): Row[] {
    if (!lines.some((line) => HEADER.test(line))) return [];
    const parts: string[][] = [[]];
    for (const line of lines.map((one) => one.trimEnd())) {
      if (RULE.test(line)) parts.push([]);
      else parts.at(-1)?.push(line);
    }
    let title = "";
    return parts.flatMap((part, at) => {
      if (part.some((line) => /^\.{40,}$/.test(line)))
        title = (parts[at - 1] ?? []).map((line) => line.trim()).join("/");
      const column = part.map((line) => HEADER.exec(line)?.[1]).find(Boolean);
      const rows = column ? rowsIn(parts[at + 1] ?? [], column !== "mean") : [];
      return rows.map((row) => ({ ...row, longName: `${title}/${row.name}` }));
    });
  },
};
