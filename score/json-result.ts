// The JSON object that an evaluator prints as its result.
import * as z from "zod";

const Fields = z.record(z.string(), z.unknown());
type Fields = z.infer<typeof Fields>;

function fieldsOf(text: string): Fields {
  try {
    // Python writes NaN and Infinity, which JSON does not have.
    return Fields.parse(JSON.parse(text.replace(/([:,[]\s*)(NaN|-?Infinity)\b/g, "$1null")));
  } catch {
    return {};
  }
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

/** The JSON object that ends the output, or that is all of it. */
export function lastObject(lines: string[]): Fields {
  const last = lines.findLastIndex((line) => line.trim() !== "");
  if (!lines[last]?.trimEnd().endsWith("}")) return {};
  const whole = fieldsOf(lines.join("\n"));
  return Object.keys(whole).length > 0 ? whole : objectAround(lines, last);
}

/** A number under this name is a measurement, such as an error rate, and no complaint. */
function isComplaint(value: unknown): boolean {
  if (typeof value === "string") return Number.isNaN(Number(value));
  return typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value === true;
}

/** The non-empty `error` of a JSON result that holds one of the lines numbered in `places`. */
export function reportedError(lines: string[], places: number[]): string | undefined {
  const fields = [...new Set(places)].flatMap((at) => Object.entries(objectAround(lines, at)));
  const found = fields.find(([key, value]) => key.toLowerCase() === "error" && isComplaint(value));
  return found && JSON.stringify(found[1]);
}
