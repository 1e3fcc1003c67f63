import type { Reader, Row } from "./reader.ts";

// iai, and its successor gungraun, which was called iai-callgrind. Both count instructions under Valgrind.

/** `heading` and `count` have the name in their first group. `count` has the figure in its second. */
function blocksIn(lines: string[], heading: RegExp, count: RegExp): Row[] {
  const blocks: { name: string; counts: Record<string, number> }[] = [];
  for (const line of lines) {
    const name = heading.exec(line)?.[1];
    if (name) blocks.push({ name, counts: {} });
    const block = blocks.at(-1);
    const [, label, figure] = (block && count.exec(line)) ?? [];
    // With several processes or threads, their total comes last.
    if (block && label) block.counts[label.toLowerCase().replace(/\W+/g, "_")] = Number(figure);
  }
  return blocks
    .filter(({ counts }) => Object.keys(counts).length > 0)
    .map(({ name, counts: { instructions, ...more } }) =>
      instructions === undefined ? { name, failure: "it has no count of instructions" } : { name, instructions, more },
    );
}

export const iai: Reader = {
  title: "iai",
  measure: "instructions",
  lastLine: /^ {2}Estimated Cycles:/,
  rows: ({ lines }) =>
    blocksIn(
      lines,
      /^([\w:]+)$/,
      /^ {2}(Instructions|(?:L1|L2|RAM) Accesses|Estimated Cycles): +(\d+)(?: \(.*\))?$/,
    ).filter(({ more }) => more?.estimated_cycles !== undefined),
};

export const gungraun: Reader = {
  title: "gungraun",
  measure: "instructions",
  // The name is the function's path and the case's id. The arguments after the id are left out.
  rows: ({ lines }) => blocksIn(lines, /^(\w+(?:::\w+)+(?: \w+)?)(?:[: ]|$)/, /^ {2}(\w[^:]*): +([\d.]+)\|/),
};
