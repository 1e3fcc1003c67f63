import { readFile, realpath, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../platform/files.ts";
import { LIMITS } from "../settings/limits.ts";

// The file that an evaluator writes in place of printing its result.

/** The file's text, or what is wrong with it. pfc reads it outside the sandbox, so no link may leave the checkout. */
export async function readResultFile(
  root: string,
  path: string,
  name: string,
): Promise<{ text: string } | { error: string }> {
  const place = await realpath(path).catch(() => undefined);
  if (!place) return { error: `the evaluator did not write ${name}, which result_file names.` };
  const stats = await stat(place);
  if (!stats.isFile() || !isWithin(await realpath(root), place))
    return { error: `${name}, which result_file names, is no plain file of the checkout.` };
  if (stats.size > LIMITS.resultFile)
    return { error: `${name} is over the limit of 256 MiB for result_file. Have the tool keep fewer rounds.` };
  return { text: new TextDecoder().decode(await readFile(place)) };
}

/** A result file that came with the tree or from setup must not pass for this run's result. */
export async function removeResultFile(root: string, path: string): Promise<void> {
  const folder = await realpath(dirname(path)).catch(() => undefined);
  if (folder && isWithin(await realpath(root), folder))
    await rm(join(folder, basename(path)), { force: true, recursive: true });
}
