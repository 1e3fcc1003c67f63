import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../platform/files.ts";
import { bundled } from "../platform/package.ts";
import { shellQuote } from "../text/words.ts";

/** Copies the hooks into the repository. Every start does, since pfc or Node may have moved. */
export function installHooks(repo: string): void {
  const folder = join(repo, "hooks");
  mkdirSync(folder, { recursive: true });
  for (const name of ["pre-receive", "post-receive"]) {
    writeAtomically(join(folder, `${name}.cjs`), readFileSync(bundled("hooks", `${name}.cjs`)));
    const script = [
      "#!/bin/sh",
      // NODE_OPTIONS would let a pusher load code into the gate, and NODE_EXTRA_CA_CERTS slows Node's start.
      "unset NODE_OPTIONS NODE_EXTRA_CA_CERTS",
      `exec ${shellQuote(process.execPath)} hooks/${name}.cjs\n`,
    ];
    writeAtomically(join(folder, name), script.join("\n"), 0o755);
  }
}
