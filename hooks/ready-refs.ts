import { existsSync, readFileSync, statSync } from "node:fs";
import { READY_REFS } from "../platform/git/ref-names.ts";

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Tells which branches have a ready ref. It reads the ref files itself: starting Git would slow every push by a tenth. */
export function readReadyRefs(): (branch: string) => boolean {
  const packed = existsSync("packed-refs") ? readFileSync("packed-refs", "utf8") : "";
  return (branch) => isFile(READY_REFS + branch) || packed.includes(` ${READY_REFS}${branch}\n`);
}
