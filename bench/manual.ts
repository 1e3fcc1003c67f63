import { readFileSync, writeFileSync } from "node:fs";

// The benchmarks write their own tables into the manual, so that no figure there is pasted.

const PAGE = new URL("../docs/performance.md", import.meta.url);

function markdown(rows: string[][]): string {
  const [header = []] = rows;
  const widths = header.map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) =>
    `| ${widths.map((width, column) => (row[column] ?? "").padEnd(width)).join(" | ")} |\n`;
  return [header, widths.map((width) => "-".repeat(width)), ...rows.slice(1)].map(line).join("");
}

/** `page` with `rows` in the table under `<!-- table: NAME -->`. They replace the rows that have their first cell. */
export function withRows(page: string, name: string, rows: string[][]): string {
  const found = new RegExp(`(?<=<!-- table: ${name} -->\\n\\n)(\\|.*\\n)+`).exec(page);
  if (!found) throw new Error(`docs/performance.md has no table ${name}`);
  const cellsOf = (line: string) =>
    line
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim());
  const [header = [], , ...old] = found[0].trimEnd().split("\n").map(cellsOf);
  const keys = new Set([...old, ...rows].map(([key]) => key));
  const body = [...keys].flatMap((key) =>
    (rows.some(([one]) => one === key) ? rows : old).filter(([one]) => one === key),
  );
  return page.replace(found[0], () => markdown([header, ...body]));
}

/** Prints `rows`, and writes them into the manual. A run with other inputs than the manual describes sets `trial`. */
export function publish(name: string, rows: string[][], trial = false) {
  for (const row of rows) console.log(`| ${row.join(" | ")} |`);
  if (!trial) writeFileSync(PAGE, withRows(readFileSync(PAGE, "utf8"), name, rows));
}
