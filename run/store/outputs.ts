import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type OutputList, outputsNamed, outputsToKeep } from "../outputs.ts";
import type { State } from "../state.ts";
import type { RunFolder } from "./folder.ts";
import type { Runtime } from "./runtime.ts";

export function outputPath(folder: RunFolder, sha256: string): string {
  return join(folder.outputs, sha256);
}

export function listOutputs(folder: RunFolder, state: State, name: string, seesAll = true): OutputList {
  return outputsNamed(state, name, seesAll, (sha256) => existsSync(outputPath(folder, sha256)));
}

/**
 * Deletes outputs that no longer fit, whenever new ones come or main moves. `arriving` gives those that no receipt
 * names yet.
 */
export function keepOutputsWithinLimit(run: Runtime, arriving: () => string[]): void {
  const { folder, state } = run;
  run.subscribe(({ type }) => {
    if (
      !["receipt_issued", "holdout_measured", "pr_refused", "main_moved", "run_ended"].includes(type) ||
      !existsSync(folder.outputs)
    )
      return;
    const stored = new Set(readdirSync(folder.outputs).filter((name) => !name.endsWith(".draft")));
    const named = new Set(state.measurements.at(-1)?.for_owner?.outputs?.files.map(({ sha256 }) => sha256));
    const kept = new Set([
      ...outputsToKeep(state, (sha256) => stored.has(sha256)),
      ...arriving().filter((sha256) => !named.has(sha256)),
    ]);
    for (const sha256 of stored) if (!kept.has(sha256)) rmSync(outputPath(folder, sha256), { force: true });
  });
}
