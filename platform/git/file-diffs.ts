import type { Readable } from "node:stream";
import { printable } from "../../text/words.ts";
import type { Git } from "./git.ts";

/** One file of a diff. `patch` is null when it is binary, or there was no room for it. */
export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  patch: string | null;
}

const FILE_BYTES = 100_000;
const MOST_FILES = 500;
/** How much of Git's output is read in the search for files that fit. */
const READ_BYTES = 20_000_000;

/** A diff by file, in at most `bytes`. Each file has a limit of its own, so that a large one cannot crowd the others out. */
export async function fileDiffs(git: Git, range: string, bytes: number): Promise<{ files: FileDiff[]; more: number }> {
  const limited = git.with({ config: { "core.bigFileThreshold": "8m" } });
  const flags = ["diff", "--no-renames", "--no-ext-diff", "--no-textconv"];
  const rows = await limited.list([...flags, "--numstat", "-z", range, "--"]);
  const files = rows.slice(0, MOST_FILES).map((row): FileDiff => {
    const [added, removed, ...path] = row.split("\t");
    return { path: printable(path.join("\t")), added: Number(added) || 0, removed: Number(removed) || 0, patch: null };
  });

  let [at, read, room, header, patch] = [-1, 0, bytes, "", ""];
  const keep = (): void => {
    const file = files[at];
    if (!file || patch.length > Math.min(FILE_BYTES, room) || rows[at]?.startsWith("-")) return;
    room -= patch.length;
    file.patch = visible(patch);
  };
  const output = limited.stream([...flags, range, "--"]);
  for await (const line of linesOf(output)) {
    read += line.length;
    // A file that becomes a symlink has its header twice.
    if (line.startsWith("diff --git ") && line !== header) {
      keep();
      [at, header, patch] = [at + 1, line, ""];
    }
    if (read > READ_BYTES || at >= files.length) return { files, more: rows.length - files.length };
    if (patch.length <= FILE_BYTES) patch += `${line}\n`;
  }
  keep();
  return { files, more: rows.length - files.length };
}

/** Only a line feed ends a line. Node's readline would end one at a carriage return too, which a file could hold. */
async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines: string[] = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

/** A reviewer must see every character, so those that would hide or reorder code are spelt out. */
function visible(patch: string): string {
  return patch
    .replace(/\r$/gm, "")
    .replace(
      /[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu,
      (char) => `<U+${char.charCodeAt(0).toString(16).padStart(4, "0")}>`,
    );
}
