import { posix } from "node:path";
import * as z from "zod";
import { oneLine } from "../text/words.ts";
import { globMatcher } from "./path-rules.ts";
import { ANY_PROJECT } from "./protection/conventions.ts";
import { isShellScript, isSource, type Project, Reach } from "./protection/reach.ts";
import type { Commands } from "./protection.ts";

// Finds the line that gives an evaluator the same random numbers in every run.

export const FixedSeed = z.object({ place: z.string(), line: z.string() });
export type FixedSeed = z.infer<typeof FixedSeed>;

const MOST_FILES_READ = 200;
const SEEDING_CALL =
  /\b(seed|(manual|set|random|set_random)_seed(_all)?|seed_everything|seed_from_u64|set_?seed|srand(om|48)?|seedrandom|Random(State)?|default_rng|PRNGKey|NewSource|mt19937\w*( \w+)?)\s*[({]\s*(seed\s*=\s*)?["']?\d/i;
/** A hash function has a seed too, so these count only in code that draws random numbers. */
const SEED_SETTING = /\b(\w*seed|random_state)["']?(:\s*int)?\s*[:=]\s*\d|--seed(["'].*default\s*=\s*|[ =])\d/i;
const DRAWS = /random|\brng\b|\brand\(|\btorch\b/i;
const IMPORT = /^\s*(import|from|export .* from|\} from|#\s*include)\b.*|\brequire\(.*/gm;
const COMMENT = /^\s*(#|\/\/|\/?\*)/;

/** The name by which other code imports the file. */
function moduleName(path: string): string {
  const { name, dir } = posix.parse(path);
  return /^(__init__|index)$/.test(name) ? posix.basename(dir) : name;
}

/** The text of each file that the evaluator runs or imports, the nearest first. */
async function textsUsed(project: Project, commands: Commands): Promise<Map<string, string>> {
  const reach = await new Reach(project).command(`${commands.eval}\n${commands.setup ?? ""}`, commands.dir);
  const sources = [...project.files.keys()].filter(isSource);
  const isTest = globMatcher(ANY_PROJECT, "", true);
  const used = new Set([...reach.judge, ...reach.program].filter((path) => isSource(path) || isShellScript(path)));
  // A command such as `cargo run` names no source, and may use any.
  if (reach.runsCode && ![...used].some(isSource)) for (const path of sources) if (!isTest(path)) used.add(path);
  for (const path of reach.data) if (/\.(ya?ml|toml|json|ini|cfg)$/i.test(path)) used.add(path);
  const texts = new Map([["the command", commands.eval]]);
  for (const path of used) {
    if (texts.size > MOST_FILES_READ) break;
    const text = await project.read(path);
    texts.set(path, text);
    const imported = new Set((text.match(IMPORT) ?? []).flatMap((line) => line.split(/[^\w-]+/)));
    for (const other of sources) if (imported.has(moduleName(other))) used.add(other);
  }
  return texts;
}

/** The first constant seed in the code that the evaluator runs, unless that code reads `PFC_SEED`. */
export async function fixedSeedIn(project: Project, commands: Commands): Promise<FixedSeed | undefined> {
  const lines = [...(await textsUsed(project, commands))]
    .flatMap(([path, text]) => text.split(/\r\n?|\n/).map((line, index) => ({ path, line, number: index + 1 })))
    .filter(({ line }) => !COMMENT.test(line));
  if (lines.some(({ line }) => line.includes("PFC_SEED"))) return undefined;
  const first = (pattern: RegExp): (typeof lines)[number] | undefined =>
    lines.find(({ line }) => pattern.test(line.slice(0, 500)));
  const found = first(SEEDING_CALL) ?? (first(DRAWS) && first(SEED_SETTING));
  if (!found) return undefined;
  return {
    place: project.files.has(found.path) ? `${found.path}:${found.number}` : found.path,
    line: oneLine(found.line),
  };
}
