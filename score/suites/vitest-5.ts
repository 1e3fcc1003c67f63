import * as z from "zod";
import { grouped, nanoseconds, type Output, type Row, rowsOf } from "./reader.ts";

// From version 5 on, a benchmark runs inside a test, and is reported with it.

const Task = z.object({
  name: z.string(),
  throughput: z.object({ mean: z.number() }),
  fromStore: z.boolean().optional(),
});
const Test = z.object({
  fullName: z.string(),
  status: z.string(),
  benchmarks: z.array(z.object({ tasks: z.array(Task) })).default([]),
});
const Report = z
  .object({ testResults: z.array(z.object({ name: z.string(), assertionResults: z.array(Test) })) })
  .refine(({ testResults }) =>
    testResults.some((file) => file.assertionResults.some(({ benchmarks }) => benchmarks.length > 0)),
  );
const FAILED = "its test failed";

/** A file's path differs from checkout to checkout, so only its last part names anything. */
function fromJson({ testResults }: z.infer<typeof Report>): Row[] {
  return testResults
    .sort((one, other) => (one.name < other.name ? -1 : 1))
    .flatMap((file) =>
      file.assertionResults.flatMap(({ fullName, status, benchmarks }): Row[] => {
        if (status === "failed") return [{ name: fullName, failure: FAILED }];
        // A stored result, which is there for comparison, says nothing about this tree.
        const tasks = benchmarks.flatMap((one) => one.tasks).filter(({ fromStore }) => !fromStore);
        return tasks.map(({ name, throughput }) => ({
          name,
          longName: `${file.name.split("/").at(-1)} > ${fullName} > ${name}`,
          time_ns: nanoseconds(1 / throughput.mean, "s"),
        }));
      }),
    );
}

function fromLines(lines: string[]): Row[] {
  if (!lines.some((line) => /^ +RUN {2}v([5-9]|\d\d)/.test(line))) return [];
  let path: string[] = [];
  const rows = lines.flatMap((line): Row[] => {
    const [, indent = "", mark, title] =
      /^( +)([✓×❯]) +(?:\|?bench\|? +)?(.*?)(?: \(\d.*\))?(?: [\d.]+m?s)?$/.exec(line) ?? [];
    if (title) path = [...path.slice(0, indent.length >> 1), title];
    if (mark === "×") return [{ name: title ?? "", failure: FAILED }];
    const [, name, hz] = (line.includes("±") && /^ +(\S.*?) +([\d,.]+)(?: +[\d,.]+){7} +±/.exec(line)) || [];
    return name ? [{ name, longName: [...path, name].join(" > "), time_ns: nanoseconds(1 / grouped(hz), "s") }] : [];
  });
  // Failures alone may be those of ordinary tests.
  return rows.some(({ failure }) => !failure) ? rows : [];
}

export function vitest5Rows(output: Output): Row[] {
  return rowsOf(output, Report, fromJson, fromLines);
}
