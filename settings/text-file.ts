import { readFileSync, statSync } from "node:fs";
import { hasCode, messageOf, UsageError } from "../text/errors.ts";

/** A file that a person wrote: UTF-8, with or without a BOM, and any line ends. */
export function readTextFile(path: string, limit: number): string {
  let text: string;
  try {
    if (statSync(path).size > limit) throw new Error(`it is over the limit of ${limit / 1024} KiB`);
    text = new TextDecoder().decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    throw new UsageError(
      `Cannot read ${path}: ${hasCode(error, "ENOENT") ? "there is no such file" : messageOf(error)}.`,
    );
  }
  const line = text.split("\n").findIndex((row) => row.includes("\ufffd") || row.includes("\0"));
  if (line >= 0) throw new UsageError(`${path}:${line + 1}: this is not UTF-8 text. Save the file as UTF-8.`);
  return text;
}
