import { posix } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import * as z from "zod";
import { parseGuard } from "../score/guards/guards.ts";
import { isPattern } from "../score/patterns.ts";
import { bytesOf, isDuration, milliseconds } from "../text/units.ts";

// Settings arrive as text, from files and flags alike. Each type also accepts its own output.

export const text = z.string("must be text").trim().min(1, "must not be empty");

export function number(low: number, high: number, whole = false): z.ZodType<number> {
  const message = `must be a ${whole ? "whole " : ""}number from ${low} to ${high}, written without commas`;
  const range = z.number(message).min(low, message).max(high, message);
  return z.preprocess(
    (value) =>
      typeof value === "string" && /^\s*[-+]?[\d._]+(e[-+]?\d+)?\s*$/i.test(value)
        ? Number(value.replaceAll("_", ""))
        : value,
    whole ? range.int(message) : range,
  );
}

export function positive(high: number): z.ZodType<number> {
  return number(0, high).refine((value) => value > 0, "must be above 0");
}

export const flag = z.preprocess(
  (value) => (typeof value === "string" ? (z.stringbool().safeParse(value.trim()).data ?? value) : value),
  z.boolean("must be true or false"),
);

export function choice<const T extends [string, ...string[]]>(
  options: T,
  aliases: Record<string, T[number]> = {},
): z.ZodType<T[number]> {
  const spelled = new Map(Object.entries(aliases));
  return z.preprocess(
    (value) => {
      const word = String(value).trim().toLowerCase();
      return spelled.get(word) ?? word;
    },
    z.enum(options, `must be one of ${options.join(", ")}`),
  );
}

export function list(item: z.ZodType<string> = text): z.ZodType<string[]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? [value] : value),
    z.array(item, "must be text or a list"),
  );
}

export const duration = text.refine(isDuration, {
  message: "must be a duration with its unit, such as 90s, 12h or 1h30m",
  abort: true,
});

// Node's timers overflow at 24.8 days.
export const timeout = duration.refine((value) => milliseconds(value) <= milliseconds("24d"), "must be at most 24d");

export const glob = text
  .refine((value) => !value.startsWith("!"), "cannot start with !. Use paths to allow and protect to forbid")
  .refine((value) => !/\\\w/.test(value), "must separate folders with /, not a backslash");

/** A path in the workspace, such as `data`, or outside it, such as `/srv/data` or `~/grader`. */
export const dataPath = text
  .overwrite((value) => posix.normalize(value).replace(/\/+$/, ""))
  .refine((value) => !/^(|\.|~|\.\.(\/\.\.)*)$/.test(value), "must name a file or folder, such as data or /srv/grader");

function hasGroup(source: string): boolean {
  try {
    return (new RegExp(`${source}|`).exec("")?.length ?? 0) > 1 && Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

export const pattern = z
  .string("must be text; put it in single quotes")
  .overwrite((value) => value.replaceAll("(?P<", "(?<"))
  .refine(hasGroup, "must be a regular expression with the score in a group, such as 'time: ([\\d.]+)'");

export const variableName = text.regex(
  /^[A-Za-z_]\w*$/,
  "must be the name of an environment variable, not its value. Write several as [A, B]",
);

export const webAddress = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL" })
  .overwrite((url) => url.replace(/\/+$/, ""));

/** A difference between two scores: absolute, or a percentage. */
export const amount = z
  .preprocess(
    (value) => String(value).replace(/\s/g, ""),
    z.string().regex(/^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?$/i, "must be a number, or a percentage such as 0.5%"),
  )
  .overwrite((value) => `${Number.parseFloat(value)}${value.endsWith("%") ? "%" : ""}`);

export const guard = text
  .refine(
    (value) => value.length <= 300 && parseGuard(value),
    "must be like rss_mb <= 120, rss_mb <= baseline+10% or accuracy >= main-0.5, one to an entry",
  )
  .overwrite((value) => parseGuard(value)?.text ?? value);

export const giveUpRule = text
  .refine((value) => {
    const rule = value.length <= 300 ? parseGuard(value) : undefined;
    return rule && rule.relation !== "==" && !isPattern(rule.metric);
  }, "must be like loss > main+20% or accuracy < 0.1, for one metric, and one to an entry")
  .overwrite((value) => parseGuard(value)?.text ?? value);

function wordsIn(value: unknown): unknown {
  return [value].flat().flatMap((one) => (typeof one === "string" ? one.split(/[\s,]+/).filter(Boolean) : [one]));
}

export const places = z.preprocess(
  wordsIn,
  z
    .array(
      text.overwrite((place) =>
        place.replace(/^(local$|slurm$|ssh:)/i, (word) => word.toLowerCase()).replace(/\/$/, ""),
      ),
      "must be text or a list",
    )
    .refine(
      (all) =>
        /^(local|slurm)$/.test(all.join()) ||
        (all.length > 0 &&
          all.every(
            (place) => /^ssh:\/\/(\w[\w.%-]*@)?(\w[\w.-]*|\[[\da-f:]+\])(:\d+)?$/i.test(place) && URL.canParse(place),
          )),
      "must be local, slurm, or a list of hosts such as ssh://user@bench:22",
    ),
);

/** Options for another program. An entry such as `-p gpu --gpus=1` is split as a shell would split it. */
export const commandWords = z.preprocess(
  (value) =>
    [value]
      .flat()
      .flatMap((one) =>
        typeof one === "string" && /^\s*-[^=\s]*\s|\s-/.test(one) ? parseArgsStringToArgv(one) : [one],
      ),
  z.array(text, "must be text or a list"),
);

export const size = text.refine(
  (value) => (bytesOf(value) ?? 0) >= 2 ** 20,
  "must be a size with its unit, such as 300MB or 8GB",
);
