// Enough of the shell's grammar to see which programs a script runs, and which files it gives them. Nothing is run.

const COMMENT = String.raw`(?<=^|\s)#[^\n]*`;
const WORD = String.raw`(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>\x60"'\\])+`;
const TOKEN = new RegExp(String.raw`${COMMENT}|\d?>[>&|]?[ \t]*(?:${WORD})?|${WORD}|[\n;&|()\x60]`, "gs");
const BEFORE_A_PROGRAM = /^(if|then|elif|else|while|until|do|time|exec|!|\{|\})$/;
const ASSIGNMENT = /^\w+=/;

export interface SimpleCommand {
  /** The first word after any keywords and assignments. It is empty if the command only sets variables. */
  program: string;
  /** The program and its arguments, with the files of `<`. The files of `>` are left out. */
  words: string[];
  /** The values of the assignments before the program. */
  values: string[];
  /** Whether this was found inside quotes, as in `hyperfine './run big.txt'`. So it may be no command at all. */
  quoted: boolean;
}

function unquote(word: string): string {
  return word.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)/gs, (_, double, single, one) => double ?? single ?? one);
}

function simpleCommand(all: string[], quoted: boolean): SimpleCommand {
  const at = all.findIndex((word) => !BEFORE_A_PROGRAM.test(word) && !ASSIGNMENT.test(word));
  const [before, words] = at < 0 ? [all, []] : [all.slice(0, at), all.slice(at)];
  const values = before.filter((word) => ASSIGNMENT.test(word)).map((word) => word.replace(ASSIGNMENT, ""));
  return { program: words[0] ?? "", words, values, quoted };
}

export function commandsIn(script: string, quoted = false): SimpleCommand[] {
  const text = script
    .replace(/\\\r?\n/g, " ")
    .replace(/\$[({]MAKE[)}]/g, "make")
    .replace(/\$\((dirname [^()]*|pwd|\w+)\)|\$\{(\w+)[^{}]*\}/g, "$V");
  const lists: string[][] = [[]];
  const inner: SimpleCommand[] = [];
  for (const [token] of text.matchAll(TOKEN)) {
    if (/^[\n;&|()`]$/.test(token)) lists.push([]);
    else if (!/^(#|\d?>)/.test(token)) {
      const word = unquote(token);
      lists.at(-1)?.push(word);
      if (word !== token && /\s/.test(word)) inner.push(...commandsIn(word, true));
    }
  }
  return [...lists.filter((list) => list.length > 0).map((list) => simpleCommand(list, quoted)), ...inner];
}
