import * as z from "zod";
import { oneLine } from "../../text/words.ts";

// Metrics that are named by their place in a tool's JSON, such as `benchmarks.0.real_time`.

const Entry = z.looseObject({
  name: z.string().optional(),
  command: z.string().optional(),
  time_unit: z.string().optional(),
  error_occurred: z.boolean().optional(),
  skipped: z.boolean().optional(),
  exit_codes: z.array(z.number().nullable()).optional(),
});

/**
 * Which entry of the JSON stands at each position that `names` use, or why one cannot be trusted. `before` has the
 * baseline's entries.
 */
export function entriesAt(
  json: unknown,
  names: string[],
  before: Record<string, string> = {},
): Record<string, string> | string | undefined {
  const entries: Record<string, string> = {};
  for (const [, list = "", index = ""] of names.flatMap((name) => [
    ...name.matchAll(/^(benchmarks|results)\.(\d+)\./g),
  ])) {
    const entry = Entry.safeParse(
      z.looseObject({ [list]: z.array(z.unknown()) }).safeParse(json).data?.[list]?.[Number(index)],
    ).data;
    const name = entry?.name ?? entry?.command;
    if (!entry || name === undefined) continue;
    const [place, now] = [`${list}.${index}`, oneLine(entry.time_unit ? `${name} in ${entry.time_unit}` : name)];
    if (entry.error_occurred || entry.skipped || entry.exit_codes?.some((code) => code !== 0))
      return `the workload ${oneLine(name)} failed.`;
    if (before[place] !== undefined && before[place] !== now)
      return `${place} is now ${now}, and at the baseline it was ${before[place]}.`;
    entries[place] = now;
  }
  return Object.keys(entries).length > 0 ? entries : undefined;
}
