import { execSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { ROOT } from "../test/support/programs.ts";

/** The last release that decided one pull request at a time. */
const RELEASE = "fa4133b";

/** A shallow clone lacks it. */
export function hasRelease() {
  return spawnSync("git", ["-C", ROOT, "cat-file", "-e", RELEASE]).status === 0;
}

/** Builds that release from Git's history into `dir`, and returns its program. */
export function buildRelease(dir: string) {
  execSync(`git -C "${ROOT}" archive ${RELEASE} | tar -x`, { cwd: dir });
  symlinkSync(`${ROOT}/node_modules`, `${dir}/node_modules`);
  execSync("node scripts/build.mjs", { cwd: dir });
  return `${dir}/dist/pfc.js`;
}
