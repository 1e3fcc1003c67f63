import { expect, test } from "vitest";
import { withRows } from "../../bench/manual.ts";

test("a benchmark replaces its own rows of its own table, and nothing else", () => {
  const page = (rows: string) => `| x |\n\n<!-- table: t -->\n\n| Key | Cost |\n| --- | ---- |\n${rows}\nText\n`;
  const rows = [
    ["c", "4"],
    ["a", "$&"],
  ];
  expect(withRows(page("| a | 1 |\n| a | 2 |\n| b | 3 |\n"), "t", rows)).toBe(
    page("| a   | $&   |\n| b   | 3    |\n| c   | 4    |\n"),
  );
  expect(() => withRows(page(""), "other", rows)).toThrow("no table other");
});
