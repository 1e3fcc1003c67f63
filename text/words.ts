import { stripVTControlCharacters } from "node:util";

/** Text that cannot move a terminal's cursor, recolour it or reorder what is shown. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…`;
}

export function oneLine(text: string, length = 200): string {
  return clip(
    printable(text.slice(0, length * 8))
      .replace(/\s+/g, " ")
      .trim(),
    length,
  );
}

/** The end of a log, short enough for a message. */
export function tail(text: string, lines = 20): string {
  return printable(text.slice(-2000)).trimEnd().split("\n").slice(-lines).join("\n");
}

export function listSome(items: readonly string[], most = 8): string {
  const more = items.length > most ? ` and ${items.length - most} more` : "";
  return (
    items
      .slice(0, most)
      .map((item) => oneLine(item))
      .join(", ") + more
  );
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function short(id: string): string {
  return id.slice(0, 7);
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Rows as aligned columns. */
export function table(rows: string[][], indent = ""): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  );
  return rows
    .map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")).trimEnd())
    .join("\n");
}

export function escapeHtml(text: string): string {
  return printable(text).replace(/[<>&"']/g, (char) => `&#${char.charCodeAt(0)};`);
}
