import * as z from "zod";
import { nanoseconds, type Reader, type Row, rowsOf } from "./reader.ts";

const Report = z.object({
  results: z
    .array(
      z.object({
        command: z.string(),
        median: z.number(),
        user: z.number(),
        system: z.number(),
        exit_codes: z.array(z.number().nullable()).default([]),
      }),
    )
    .min(1),
});

function fromJson({ results }: z.infer<typeof Report>): Row[] {
  return results.map(({ command, median, user, system, exit_codes }) => ({
    name: command,
    time_ns: nanoseconds(median, "s"),
    more: { user_ns: nanoseconds(user, "s"), system_ns: nanoseconds(system, "s") },
    failure: exit_codes.every((code) => code === 0) ? undefined : "its command did not exit 0",
  }));
}

function fromLines(lines: string[]): Row[] {
  return lines.flatMap((line, index): Row[] => {
    const name = /^Benchmark #?\d+: (.+)/.exec(line)?.[1];
    const [, time, unit = ""] = (name && /^ +Time \(.*?\): +([\d.]+) (\S+)/.exec(lines[index + 1] ?? "")) || [];
    return name && time ? [{ name, time_ns: nanoseconds(Number(time), unit) }] : [];
  });
}

export const hyperfine: Reader = { title: "hyperfine", rows: (output) => rowsOf(output, Report, fromJson, fromLines) };
