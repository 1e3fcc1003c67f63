import * as z from "zod";
import { grouped, nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

const Report = z.object({
  benchmarks: z
    .array(z.object({ name: z.string(), fullname: z.string(), stats: z.object({ median: z.number() }) }))
    .min(1),
});

function fromJson({ benchmarks }: z.infer<typeof Report>): Row[] {
  return benchmarks.map(({ name, fullname, stats }) => ({
    name,
    longName: fullname,
    time_ns: nanoseconds(stats.median, "s"),
  }));
}

/** Each group has a table with a unit of its own. The user chooses the columns. */
function fromLines(lines: string[]): Row[] {
  const rows: Row[] = [];
  let table: { unit: string; columns: string[]; rules: number } | undefined;
  for (const line of lines) {
    const [, unit, header] = /^Name \(time in (\w+)\) +(.*)/.exec(line) ?? [];
    if (unit && header) table = { unit, columns: header.trim().split(/ {2,}/), rules: 0 };
    else if (table && /^-{10}/.test(line)) table = ++table.rules < 2 ? table : undefined;
    else if (table) {
      const words = line
        .replace(/ \((?:>?[\d.]+|inf)\)/g, "")
        .trim()
        .split(/ +/);
      const cells = words.splice(-table.columns.length);
      const column = ["Median", "Mean", "Min"].map((name) => table?.columns.indexOf(name) ?? -1).find((at) => at >= 0);
      if (column !== undefined)
        rows.push({ name: words.join(" "), time_ns: nanoseconds(grouped(cells[column]), table.unit) });
    }
  }
  return rows;
}

export const pytestBenchmark: Reader = {
  title: "pytest-benchmark",
  rows: (output) => rowsOf(output, Report, fromJson, fromLines),
};
