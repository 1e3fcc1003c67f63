import { oneLine } from "../../text/words.ts";
import { median } from "../pairs.ts";
import { SuiteTool } from "../schemas.ts";
import { criterion } from "./criterion.ts";
import { go } from "./go.ts";
import { googleBenchmark } from "./google-benchmark.ts";
import { hyperfine } from "./hyperfine.ts";
import { jmh } from "./jmh.ts";
import { pytestBenchmark } from "./pytest-benchmark.ts";
import type { Output, Reader, Row } from "./reader.ts";
import { vitest } from "./vitest.ts";

// A benchmark tool's output as named metrics. From here on, all tools are alike.

export const READERS: Record<SuiteTool, Reader> = {
  go,
  "google-benchmark": googleBenchmark,
  "pytest-benchmark": pytestBenchmark,
  hyperfine,
  criterion,
  jmh,
  vitest,
};

export const TIME = ".time_ns";
export const SUITE_SCORE = `geomean(*${TIME})`;

export interface Suite {
  metrics: Map<string, number>;
  /** How many results the tool printed, repeats included. */
  rows: number;
  /** The workloads that failed or took no time, each with the reason. */
  failures: string[];
}

function groupBy(rows: Row[], keyOf: (row: Row) => string): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return groups;
}

/** `fixed` has the baseline's metrics, so that a workload keeps the name that it had there. */
export function readSuite(tool: SuiteTool, output: Output, fixed: string[] = []): Suite {
  const known = new Set(fixed.filter((name) => name.endsWith(TIME)).map((name) => name.slice(0, -TIME.length)));
  const rows = READERS[tool].rows(output, known);
  const namesakes = groupBy(rows, ({ name }) => name);
  const nameOf = ({ name, longName = name }: Row): string =>
    known.has(longName) || namesakes.get(name)?.some((other) => (other.longName ?? name) !== longName)
      ? longName
      : name;
  const suite: Suite = { metrics: new Map(), rows: rows.length, failures: [] };
  for (const [name, repeats] of groupBy(rows, nameOf)) {
    const broken = repeats.find(({ failure, time_ns = 0 }) => failure || !(time_ns > 0 && Number.isFinite(time_ns)));
    if (broken) {
      suite.failures.push(`${oneLine(name, 120)} (${oneLine(broken.failure ?? "it took no time")})`);
      continue;
    }
    suite.metrics.set(name + TIME, median(repeats.map(({ time_ns = 0 }) => time_ns)));
    for (const unit in repeats[0]?.more) {
      const value = median(repeats.map(({ more }) => more?.[unit] ?? Number.NaN));
      if (Number.isFinite(value)) suite.metrics.set(`${name}.${unit}`, value);
    }
  }
  return suite;
}

/** The tool that printed `output`, if pfc knows it. */
export function toolOf(output: Output): SuiteTool | undefined {
  return SuiteTool.options.find((tool) => READERS[tool].rows(output, new Set()).length > 0);
}
