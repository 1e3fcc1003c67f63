import { homedir } from "node:os";
import { resolve } from "node:path";

/** The paths below `folder` that some commands, paths and values of variables name. */
export function namedUnder(folder: string, mentions: (string | undefined)[]): string[] {
  const start = `${folder}/`;
  const named = mentions.flatMap((mention = "") => {
    const text = mention.replace(/(?<![\w/])(~|\$HOME|\$\{HOME\})(?=\/)/g, homedir);
    // A path with a space in it may end at that space, at a quote, or with the text.
    const ends = (rest: string): string[] => [/[\s:;,'"|&<>()]/, /[:'"]/].map((end) => rest.split(end)[0] ?? "");
    return text.split(start).slice(1).flatMap(ends);
  });
  return [...new Set(named.map((rest) => resolve(start + rest)))].filter((path) => path.startsWith(start));
}
