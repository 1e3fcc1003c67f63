import { oneLine } from "../../text/words.ts";
import { median } from "../deciding/pairs.ts";
import { benchmarkDotnet } from "./benchmark-dotnet.ts";
import { benchmarkJs } from "./benchmark-js.ts";
import { catch2 } from "./catch2.ts";
import { criterion } from "./criterion.ts";
import { dart } from "./dart.ts";
import { divan } from "./divan.ts";
import { go } from "./go.ts";
import { googleBenchmark } from "./google-benchmark.ts";
import { hyperfine } from "./hyperfine.ts";
import { gungraun, iai } from "./iai.ts";
import { jmh } from "./jmh.ts";
import { libtest } from "./libtest.ts";
import { pyperf } from "./pyperf.ts";
import { pytestBenchmark } from "./pytest-benchmark.ts";
import { groupBy, numbered, type Output, type Reader, type Row } from "./reader.ts";
import { FIRST_TOOLS, SuiteTool } from "./tools.ts";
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
  libtest,
  divan,
  iai,
  gungraun,
  pyperf,
  "benchmark-js": benchmarkJs,
  catch2,
  "benchmark-dotnet": benchmarkDotnet,
  dart,
};

export const TIME = ".time_ns";

/** How the names of a tool's scored metrics end. */
export function endingOf(tool: SuiteTool): string {
  return `.${READERS[tool].measure ?? "time_ns"}`;
}

/** The `primary` of a suite for which the owner set none. */
export function suiteScore(tool: SuiteTool): string {
  return `geomean(*${endingOf(tool)})`;
}

export interface Suite {
  metrics: Map<string, number>;
  /** How many results the tool printed, repeats included. */
  rows: number;
  /** The workloads that failed or took no time, each with the reason. */
  failures: string[];
}

/** No tool prints a result on a longer line, and the readers' patterns would take seconds over one. */
function withoutLongLines(output: Output): Output {
  return { ...output, lines: output.lines.filter((line) => line.length < 4096) };
}

/** One command may run several tools, as `cargo bench` does, and the workloads of all of them count. */
function rowsIn(tool: SuiteTool, output: Output, known: Set<string>): Row[] {
  if (!output.strict) return READERS[tool].rows(output, known);
  const rowsOf = (repeats?: true): Row[] =>
    Object.values(READERS).flatMap((reader) => (reader.repeats === repeats ? reader.rows(output, known) : []));
  return [...rowsOf(true), ...numbered(rowsOf())];
}

function faultOf(row: Row, measure: "time_ns" | "instructions"): string | undefined {
  const value = row[measure];
  if (row.failure) return row.failure;
  if (value === undefined) return "times and counts of instructions make no score together. Run one kind";
  if (value === 0) return measure === "time_ns" ? "it took no time" : "it ran no instructions";
  return value > 0 && Number.isFinite(value) ? undefined : "its result is not a time";
}

/** `fixed` has the baseline's metrics, so that a workload keeps the name that it had there. */
export function readSuite(tool: SuiteTool, output: Output, fixed: string[] = []): Suite {
  const [ending, { measure = "time_ns" }] = [endingOf(tool), READERS[tool]];
  const known = new Set(fixed.filter((name) => name.endsWith(ending)).map((name) => name.slice(0, -ending.length)));
  const rows = rowsIn(tool, withoutLongLines(output), known);
  const namesakes = groupBy(rows, ({ name }) => name);
  const nameOf = ({ name, longName = name }: Row): string =>
    known.has(longName) || namesakes.get(name)?.some((other) => (other.longName ?? name) !== longName)
      ? longName
      : name;
  const suite: Suite = { metrics: new Map(), rows: rows.length, failures: [] };
  for (const [name, repeats] of groupBy(rows, nameOf)) {
    const fault = repeats.map((row) => faultOf(row, measure)).find(Boolean);
    if (fault) {
      suite.failures.push(`${oneLine(name, 120)} (${oneLine(fault)})`);
      continue;
    }
    suite.metrics.set(name + ending, median(repeats.map((row) => row[measure] ?? 0)));
    for (const unit in repeats[0]?.more) {
      const value = median(repeats.map(({ more }) => more?.[unit] ?? Number.NaN));
      if (Number.isFinite(value)) suite.metrics.set(`${name}.${unit}`, value);
    }
  }
  return suite;
}

/** The tool that printed `output`, if pfc knows it. */
export function toolOf(output: Output): SuiteTool | undefined {
  const tools = output.strict ? SuiteTool.options : FIRST_TOOLS;
  const short = withoutLongLines(output);
  return tools.find((tool) => READERS[tool].rows(short, new Set()).length > 0);
}
