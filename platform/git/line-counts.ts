import type { Git } from "./git.ts";

/** How many lines `to` adds to `from`, and how many it removes. Binary files count for nothing. */
export async function linesBetween(git: Git, from: string, to: string): Promise<{ added: number; removed: number }> {
  const limited = git.with({ config: { "core.bigFileThreshold": "8m" } });
  const rows = await limited.list(["diff", "--numstat", "--no-renames", "--no-textconv", "-z", from, to, "--"]);
  const sum = (column: number): number =>
    rows.reduce((total, row) => total + (Number(row.split("\t")[column]) || 0), 0);
  return { added: sum(0), removed: sum(1) };
}
