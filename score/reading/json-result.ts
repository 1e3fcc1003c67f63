// The JSON object that an evaluator prints as its result.
import * as z from "zod";

const Fields = z.record(z.string(), z.unknown());
type Fields = z.infer<typeof Fields>;

function parsed(text: string): unknown {
  try {
    // Python writes NaN and Infinity, which JSON does not have.
    return JSON.parse(/NaN|Infinity/.test(text) ? text.replace(/([:,[]\s*)(NaN|-?Infinity)\b/g, "$1null") : text);
  } catch {
    return undefined;
  }
}

function fieldsOf(text: string): Fields {
  return Fields.safeParse(parsed(text)).data ?? {};
}

/** The value of a text that is nothing but a JSON object or array. */
export function wholeJson(text: string): unknown {
  const bare = text.trim();
  return /^[[{]/.test(bare) && /[\]}]/.test(bare.slice(-1)) ? parsed(bare) : undefined;
}

/** The JSON object that line `at` is part of: that line alone, or a block whose braces start their lines. */
function objectAround(lines: string[], at: number): Fields {
  const line = lines[at] ?? "";
  const alone = fieldsOf(line.slice(line.indexOf("{"), line.lastIndexOf("}") + 1));
  const start = lines.findLastIndex((one, index) => index <= at && one.startsWith("{"));
  const end = lines.findIndex((one, index) => index >= at && one.startsWith("}"));
  const block = start < 0 ? {} : fieldsOf(lines.slice(start, end < 0 ? undefined : end + 1).join("\n"));
  return { ...alone, ...block };
}

/** The JSON object that ends the output, or an array whose brackets start their lines. */
export function lastJson(lines: string[]): unknown {
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const end = lines[last]?.trimEnd() ?? "";
  if (end.endsWith("]")) return parsed(lines.slice(lines.findLastIndex((line) => line.startsWith("["))).join("\n"));
  return end.endsWith("}") ? (wholeJson(lines.join("\n")) ?? objectAround(lines, last)) : undefined;
}

/** Every JSON value in an output that has a line to itself, or whose brackets start their lines. */
export function jsonDocuments(lines: string[]): unknown[] {
  let start: number | undefined;
  return lines.flatMap((line, at) => {
    if (/^[[{]\s*$/.test(line)) start = at;
    const ends = start !== undefined && /^[\]}]\s*$/.test(line);
    const value = ends ? parsed(lines.slice(start, at + 1).join("\n")) : /^[[{]/.test(line) && wholeJson(line);
    if (ends) start = undefined;
    return value ? [value] : [];
  });
}

/** A number under this name is a measurement, such as an error rate, and no complaint. */
function isComplaint(value: unknown): boolean {
  if (typeof value === "string") return Number.isNaN(Number(value));
  return typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value === true;
}

/** The non-empty `error` of a JSON result that holds one of the lines numbered in `places`. */
export function reportedError(lines: string[], places: number[]): string | undefined {
  return errorIn([...new Set(places)].map((at) => objectAround(lines, at)));
}

export function errorIn(results: unknown[]): string | undefined {
  const fields = results.flatMap((result) => Object.entries(Fields.safeParse(result).data ?? {}));
  const found = fields.find(([key, value]) => key.toLowerCase() === "error" && isComplaint(value));
  return found && JSON.stringify(found[1]);
}
