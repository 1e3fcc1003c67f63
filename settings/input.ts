import { isMap, LineCounter, parseDocument, type YAMLMap } from "yaml";
import * as z from "zod";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";
import { isList } from "./catalogue.ts";

/** One setting as someone wrote it, and where. */
export const Given = z.object({ path: z.array(z.string()), value: z.unknown(), source: z.string() });
export type Given = z.infer<typeof Given>;

const NAMED_GROUPS = ["providers", "prices"];

const NOTHING = /^(|~|null)$/i;

function spelling(key: string): string {
  return key.trim().toLowerCase().replace(/[-\s]/g, "_");
}

/** Adds a written key to a path. Names of models keep their case and their dots. */
function extend(path: string[], key: string, isGroup: boolean): string[] {
  if (path.length === 1 && NAMED_GROUPS.includes(path[0] ?? "")) {
    const dot = isGroup ? -1 : key.lastIndexOf(".");
    return dot < 0 ? [...path, key] : [...path, key.slice(0, dot), spelling(key.slice(dot + 1))];
  }
  const [first = "", ...rest] = key.split(".");
  // The name of an agent under acp, and the names of its variables, stay as they are written.
  const literal = path[0] === "acp" && path.length % 2 === 1;
  const longer = [...path, literal ? first.trim() : spelling(first)];
  return rest.length > 0 ? extend(longer, rest.join("."), isGroup) : longer;
}

const YAML_HINTS: Record<string, string> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BAD_DQ_ESCAPE: "Put text with backslashes in single quotes.",
  BLOCK_AS_IMPLICIT_KEY: "Put text that holds a colon in single quotes.",
  DUPLICATE_KEY: "Keep one of the two.",
};

export function readSettingsText(text: string, file: string): Given[] {
  // The shell would not split a command at such a space. In a comment or in quotes, it may be meant.
  const pasted = text.split("\n").findIndex((line) => /^[^#"']*\u00a0/.test(line));
  if (pasted >= 0)
    throw new UsageError(
      `${file}:${pasted + 1}: this line has a no-break space, as text copied from a web page does. Type a plain space there.`,
    );
  const fence = text.split("\n").findIndex((line) => /^(```|~~~)/.test(line));
  if (fence >= 0)
    throw new UsageError(
      `${file}:${fence + 1}: this line is a Markdown code fence. Delete it, and the one that closes it.`,
    );
  const lineCounter = new LineCounter();
  const where = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  // Every value stays text, so that `eval: true` and `min_improvement: 0.50` mean what they say.
  const document = parseDocument(text, { schema: "failsafe", lineCounter, prettyErrors: false });
  const [error] = document.errors;
  if (error)
    throw new UsageError(
      `${where(error.pos[0])}: ${oneLine(error.message)}. ${YAML_HINTS[error.code] ?? "Check the indentation and the quotes."}`,
    );
  if (!document.contents || String(document.contents) === "") return [];
  if (!isMap(document.contents))
    throw new UsageError(`${where(document.contents.range[0])}: expected lines of the form "key: value".`);

  const read = (map: YAMLMap.Parsed, parent: string[]): Given[] =>
    map.items.flatMap(({ key, value: node }) => {
      const path = extend(parent, String(key), isMap(node));
      const source = where(key.range[0]);
      if (isMap(node)) return read(node, path);
      try {
        const value: unknown = node?.toJS(document) ?? "";
        return [{ path, source, value: typeof value === "string" && NOTHING.test(value) ? null : value }];
      } catch {
        throw new UsageError(`${source}: YAML reads a value that starts with * as an alias. Put it in quotes.`);
      }
    });
  const given = read(document.contents, []);
  const seen = new Map<string, string>();
  for (const { path, source } of given) {
    const earlier = seen.get(path.join("."));
    if (earlier)
      throw new UsageError(`${source}: ${oneLine(path.join("."))} is already set at ${earlier}. Keep one of the two.`);
    seen.set(path.join("."), source);
  }
  return given;
}

/** Reads `-p key=value,key=value`. A comma starts a new pair only when a key follows it. */
export function readPairs(flags: string[]): Given[] {
  const given = new Map<string, Given>();
  for (const pair of flags.flatMap((flag) => flag.split(/,(?=\s*[A-Za-z][\w./-]*=)/))) {
    const equals = pair.indexOf("=");
    if (equals < 1) throw new UsageError(`-p ${oneLine(pair)}: expected key=value, as in -p budget.duration=12h.`);
    const path = extend([], pair.slice(0, equals), false);
    const [name, written] = [path.join("."), pair.slice(equals + 1)];
    const earlier = given.get(name)?.value;
    const value = isList(name) ? [...(Array.isArray(earlier) ? earlier : []), written] : written;
    given.set(name, { path, source: "-p", value: NOTHING.test(written) ? null : value });
  }
  return [...given.values()];
}
