import { nanoseconds, type Reader, type Row } from "./reader.ts";

const HEADER = /^(\S.*?) +fastest +│ slowest +│ median +│/;
/** Each level of the tree is three characters deep. */
const BRANCH = /^([│ ]*)[├╰]─ (.*?)(?: {2}|$)/;
const MEDIAN = /│ [\d.]+ \S+ +│ ([\d.]+) (\S+) +│ [\d.]+ \S+ +│ \d+ +│ \d+/;

/** Only a row of times ends with its samples and iterations. The rows of throughput and allocations under it do not. */
export const divan: Reader = {
  title: "divan",
  rows({ lines }): Row[] {
    const rows: Row[] = [];
    let [target, path] = ["", [] as string[]];
    for (const line of lines) {
      target = (line.includes("│ slowest") && HEADER.exec(line)?.[1]) || target;
      if (!target) continue;
      const [, indent = "", branch] = BRANCH.exec(line) ?? [];
      if (branch !== undefined) path = [...path.slice(0, indent.length / 3), branch];
      const [, time, unit = ""] = MEDIAN.exec(line) ?? [];
      const name = path.join("/");
      if (time) rows.push({ name, longName: `${target}/${name}`, time_ns: nanoseconds(Number(time), unit) });
    }
    return rows;
  },
};
