// A preparer's files on a disk.

import { lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { walk } from "../../platform/files.ts";
import { Refusal } from "../../text/errors.ts";
import { MOST_PREPARED_BYTES, PREPARED_FOLDER, type PreparedFiles } from "./preparation.ts";

/** What running the scripts leaves beside them. */
const LEFTOVERS = /(^|\/)(__pycache__|node_modules|\.git)(\/|$)/i;

/** The plain files in `.pfc/` of `dir`. No link is followed. */
export function readPrepared(dir: string): PreparedFiles {
  const folder = join(dir, PREPARED_FOLDER);
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return {};
  const found = [...walk(folder)].filter(({ path, stats }) => stats.isFile() && !LEFTOVERS.test(path));
  if (found.reduce((sum, { stats }) => sum + stats.size, 0) > MOST_PREPARED_BYTES)
    throw new Refusal(
      `${PREPARED_FOLDER}/ holds more than ${MOST_PREPARED_BYTES / 2 ** 20} MiB. Generate large inputs from PFC_SEED, and leave no build there`,
    );
  return Object.fromEntries(
    found.map(({ path, stats }) => [
      path,
      { base64: readFileSync(join(folder, path), "base64"), executable: (stats.mode & 0o100) !== 0 },
    ]),
  );
}

/** Writes `files` into `.pfc/` of `dir`. Whatever stands where one of their folders belongs, a link too, is replaced. */
export function writePrepared(dir: string, files: PreparedFiles): void {
  const makeFolder = (folder: string): void => {
    if (folder === resolve(dir)) return;
    makeFolder(dirname(folder));
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    rmSync(folder, { force: true });
    mkdirSync(folder);
  };
  for (const [path, { base64, executable }] of Object.entries(files)) {
    const file = resolve(dir, PREPARED_FOLDER, path);
    makeFolder(dirname(file));
    rmSync(file, { force: true, recursive: true });
    writeFileSync(file, base64, { encoding: "base64", mode: executable ? 0o755 : 0o644 });
  }
}
