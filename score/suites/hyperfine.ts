import * as z from "zod";
import { nanoseconds, type Output, type Reader, type Row, rowsOf } from "./reader.ts";

const Report = z.object({
  results: z
    .array(
      z.object({
        command: z.string(),
        median: z.number(),
        user: z.number(),
        system: z.number(),
        parameters: z.record(z.string(), z.string()).default({}),
        exit_codes: z.array(z.number().nullable()).default([]),
      }),
    )
    .min(1),
});

function fromJson({ results }: z.infer<typeof Report>, strict: boolean): Row[] {
  return results.map(({ command, median, user, system, parameters, exit_codes }) => ({
    name: command,
    // A parameter that only --prepare uses is not in the command.
    longName: [command, ...Object.entries(strict ? parameters : {}).map((pair) => pair.join("="))].join("/"),
    time_ns: nanoseconds(median, "s"),
    more: { user_ns: nanoseconds(user, "s"), system_ns: nanoseconds(system, "s") },
    failure: exit_codes.every((code) => code === 0) ? undefined : "its command did not exit 0",
  }));
}

function fromLines({ lines, stderr, strict }: Output): Row[] {
  // With --ignore-failure, a failed run is timed, and only a warning on stderr says so.
  const failed = strict && [stderr, ...lines].some((text) => text.includes("Ignoring non-zero exit code"));
  const failure = failed ? "hyperfine warns that one of the commands did not exit 0" : undefined;
  return lines.flatMap((line, index): Row[] => {
    const name = /^Benchmark #?\d+: (.+)/.exec(line)?.[1];
    const [, time, unit = ""] = (name && /^ +Time \(.*?\): +([\d.]+) (\S+)/.exec(lines[index + 1] ?? "")) || [];
    return name && time ? [{ name, time_ns: nanoseconds(Number(time), unit), failure }] : [];
  });
}

export const hyperfine: Reader = {
  title: "hyperfine",
  rows: (output) =>
    rowsOf(
      output,
      Report,
      (report) => fromJson(report, output.strict),
      () => fromLines(output),
    ),
};
