import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { writeAtomically } from "../platform/files.ts";
import { digestsOf, localShell, readFingerprints } from "../platform/fingerprints.ts";
import { ContextKind, type CurrentContexts, differingParts, Parts } from "./context.ts";

// The server tells the gate which contexts hold, in a file of the repository. Data can change while no evaluation is
// looking, so the file also has a script with which the gate looks for itself.

const NAME = "pfc-contexts.json";

const Told = z.object({
  digest: z.string().optional(),
  /** The script looks at `names`. The context still holds if it finds `parts`. */
  script: z.string(),
  names: z.array(z.string()),
  known: z.record(z.string(), z.object({ stamp: z.string(), digest: z.string() })),
  parts: Parts,
});
export type Told = z.infer<typeof Told>;
const ContextFile = z.partialRecord(ContextKind, Told);

export function tellContexts(repo: string, contexts: z.infer<typeof ContextFile>): void {
  writeAtomically(join(repo, NAME), JSON.stringify(contexts), 0o600);
}

async function digestNow(told: Told | undefined): Promise<string | undefined> {
  if (!told || told.names.length === 0) return told?.digest;
  const found = readFingerprints(told.names, told.known, await localShell(told.script));
  return differingParts(digestsOf(found), told.parts).length === 0 ? told.digest : "changed";
}

export async function readContexts(repo: string): Promise<CurrentContexts> {
  const file = join(repo, NAME);
  const told = existsSync(file) ? ContextFile.parse(JSON.parse(readFileSync(file, "utf8"))) : {};
  const [score, holdout] = await Promise.all([digestNow(told.score), digestNow(told.holdout)]);
  return { score, holdout };
}
