import { oneLine } from "../../text/words.ts";

// Numbers and units, as programs print them.

export type Comma = "thousands" | "decimal";

// Digits that continue a word, as in p99, top-1 or v1.2, are part of a name.
export const NUMBER = /(?<![\p{L}\d_]|[\p{L}\d][.,]|\p{L}-)[-+−]?(?:\d(?:[\d.,]*\d)?|\.\d+)(?:e[-+−]?\d+)?/giu;
export const KNOWN_UNIT = /^([nuµμm]?s|secs?|seconds?|m|mins?|minutes?|h|hours?|[kmgt]i?b?|b|bytes?|%)(\/\p{L}+)?$/iu;

export function quote(line: string): string {
  return `"${oneLine(line)}"`;
}

/** The number, or why it cannot be read. */
export function toNumber(written: string, comma: Comma | undefined): number | string {
  let text = written.replaceAll("−", "-");
  if (text.includes(",") && !comma) {
    return `the comma in ${quote(written)} is ambiguous. Set comma to thousands or decimal (-p comma=thousands).`;
  }
  if (comma === "thousands" && /^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/.test(text))
    text = text.replaceAll(",", "");
  if (comma === "decimal") {
    if (/^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(text))
      return `the point in ${quote(written)} is ambiguous when comma is decimal.`;
    if (/^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(text)) text = text.replaceAll(".", "");
    text = text.replace(",", ".");
  }
  const value = /^[-+]?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  if (Number.isFinite(value)) return value + 0;
  return `${quote(written)} is no finite number${comma ? ` when comma is ${comma}` : ""}.`;
}

/** Spacing, and the plural in "1 error" against "2 errors", change no meaning. */
export function normal(text: string): string {
  return text.replace(/(?<=\p{L}{3})s\b/gu, "").replace(/\s+/g, "");
}
