import { posix } from "node:path";
import picomatch from "picomatch";
import * as z from "zod";
import { ECOSYSTEMS, HELPER, INTERPRETER, OTHER_SOURCES, PLAIN_TOOLS, SHELL, TAKES_SOURCES } from "./conventions.ts";
import { commandsIn, type SimpleCommand } from "./shell.ts";

// Follows a command through the scripts and build rules that it runs, and sorts the files that it meets.

export interface Project {
  files: Map<string, { executable: boolean; symlink: boolean }>;
  /** A file's text, or a symlink's target. It is empty if the file is too large to be a script. */
  read(path: string): Promise<string>;
}

/** What a command does with a file: runs it, gives it to a program, compiles it, or reads it with a plain tool. */
type Use = "run" | "given" | "built" | "read";

interface Location {
  /** The folders in which a relative path may start. A script's `cd` adds to them. */
  folders: Set<string>;
  /** Whether this is the owner's own command, and not a script that it runs. */
  top: boolean;
}

const SOURCES = new Set([...Object.values(ECOSYSTEMS).flatMap(({ sources }) => sources), ...OTHER_SOURCES]);
const RULES_OF = new Map(
  Object.values(ECOSYSTEMS)
    .flatMap(({ tools }) => Object.entries(tools))
    .flatMap(([names, rules]) => names.split(" ").map((name) => [name, rules] as const)),
);
const Package = z.object({ scripts: z.record(z.string(), z.string()) });

export function extensionOf(path: string): string {
  return posix.extname(path).slice(1).toLowerCase();
}

export function isSource(path: string): boolean {
  return SOURCES.has(extensionOf(path));
}

export function isShellScript(path: string): boolean {
  return /\.(ba|z)?sh$/i.test(path);
}

function scriptsOf(packageJson: string): Record<string, string> {
  try {
    return Package.parse(JSON.parse(packageJson.trim())).scripts;
  } catch {
    return {};
  }
}

/** Where in `words` the file is that the command runs, as in `python3 -u train.py big.txt`. */
function runAt(words: string[]): number {
  const runner = words.findIndex((word) => INTERPRETER.test(posix.basename(word)));
  const shell = words.findIndex((word, at) => SHELL.test(posix.basename(word)) && (at === 0 || word.endsWith("sh")));
  if (shell >= 0) return words.findIndex((word, at) => at > shell && !word.startsWith("-"));
  if (runner < 0) return 0;
  return words.findIndex((word, at) => at > runner && (words[at - 1] === "-m" || /^(?!-).*[./]/.test(word)));
}

/** What one command reaches. All paths start at the top of the tree. */
export class Reach {
  /** Code and rules that do the judging. */
  readonly judge = new Set<string>();
  /** Code that is being judged. */
  readonly program = new Set<string>();
  /** Files, folders and globs that hold no code. */
  readonly data = new Set<string>();
  /** The globs of the build tools that are run. */
  readonly rules = new Set<string>();
  /** Whether anything is run but the shell and its plain tools. */
  runsCode = false;
  private readonly paths: string[];
  private readonly followed = new Set<string>();
  /** Each folder of the tree, and whether it holds any code. */
  private readonly folders = new Map<string, boolean>();
  /** In a project with no other code, the program is a shell script too. */
  private readonly onlyShell: boolean;

  /** With `timed`, what the owner's command runs is the program. Otherwise it is the judge. */
  constructor(
    private readonly project: Project,
    private readonly timed = false,
  ) {
    this.paths = [...project.files.keys()];
    this.onlyShell = !this.paths.some(isSource);
    for (const path of this.paths) {
      const code = this.isCode(path);
      for (let folder = posix.dirname(path); folder !== "."; folder = posix.dirname(folder))
        this.folders.set(folder, code || this.folders.get(folder) === true);
    }
  }

  async command(text: string, dir: string): Promise<this> {
    await this.script(text, { folders: new Set([dir || "."]), top: true });
    return this;
  }

  /** Takes the data that a harness names in its strings, and the helpers beside it that it imports. */
  async harness(path: string, dir: string): Promise<void> {
    if (!this.firstVisit(`harness ${path}`)) return;
    const text = await this.project.read(path);
    const place = { folders: new Set([dir, posix.dirname(path)]), top: false };
    const strings = [...text.matchAll(/["'`]([^\s"'`]{2,200})["'`]/g)].map(([, string = ""]) => string);
    const modules = [...text.matchAll(/^\s*(?:from|import) ([\w.]+)/gm)].map(([, name = ""]) => moduleFile(name));
    // A string such as "*.txt" is more often a filter than a path.
    for (const word of new Set([...strings, ...modules].filter((one) => !one.startsWith("*")))) {
      for (const found of this.resolve(word.replace(/\$?\{[^}]*\}|%[sd]/g, "*"), place)) {
        if (!this.isCode(found)) this.data.add(found);
        else if (posix.dirname(found) === posix.dirname(path) && HELPER.test(posix.basename(found)))
          await this.judgeWith(found, dir);
      }
    }
  }

  private isCode(path: string): boolean {
    const executable = this.project.files.get(path)?.executable === true && extensionOf(path) === "";
    return isSource(path) || isShellScript(path) || executable;
  }

  private firstVisit(key: string): boolean {
    return !this.followed.has(key) && Boolean(this.followed.add(key));
  }

  /** The files that a word may mean. A folder or a glob is given whole if it holds only data, so that nothing is added to it. */
  private resolve(word: string, { folders }: Location): string[] {
    const name = word
      .replace(/^-[\w-]+=|^\w+=/, "")
      .replace(/^\$\w+\//, "")
      .replace(/\$\w+/g, "*");
    if (name.startsWith("/") || !/[\p{L}\d]/u.test(name) || /\n/.test(name)) return [];
    return [...folders].flatMap((folder) => {
      const path = posix.join(folder, name).replace(/\/$/, "");
      if (this.project.files.has(path) || this.folders.get(path) === false) return [path];
      if (!/^[^()[\]{}|\\]*\*[^()[\]{}|\\]*$/.test(path) || path.split("*").length > 5) return [];
      const matches = picomatch(path, { nonegate: true });
      const found = this.paths.filter((one) => matches(one));
      if (found.length === 0) return [];
      return found.some((one) => this.isCode(one)) ? found : [path];
    });
  }

  private async script(text: string, place: Location): Promise<void> {
    for (const command of commandsIn(text)) await this.simple(command, place);
  }

  private async simple({ program, words, values, quoted }: SimpleCommand, place: Location): Promise<void> {
    if (/^@?(echo|printf|rm)$/.test(program)) return;
    const names = words.map((word) => posix.basename(word).replace(/^@/, ""));
    const plain = PLAIN_TOOLS.has(program);
    const at = runAt(words);
    for (const [index, word] of words.entries())
      if (/^(cd|pushd|-C|--prefix)$/.test(words[index - 1] ?? "")) this.enter(word, place);
    if (program === "cd") return;
    const runsScript = this.resolve(words[at] ?? "", place).some(isShellScript);
    if (!plain && !quoted && !runsScript && /^[\w.$/]*[a-z][\w.+/-]*$/i.test(program)) this.runsCode = true;
    if (!plain) await this.tools(names, words, place);

    const builds = !runsScript && names.slice(0, at > 0 ? at + 1 : 3).some((name) => TAKES_SOURCES.test(name));
    const use = plain ? "read" : builds ? "built" : "given";
    for (const [index, word] of [...words, ...values].entries()) {
      const module = index === at && words[at - 1] === "-m";
      const found = module ? this.module(word, place) : this.resolve(word, place);
      const runs = index === at && (use === "given" || SHELL.test(program));
      for (const path of found) await this.meet(path, runs ? "run" : use, place);
      this.runsCode ||= runs && !plain && found.some((path) => this.program.has(path));
    }
  }

  private enter(word: string, { folders }: Location): void {
    for (const from of [...folders]) {
      const folder = posix.join(from, word.replace(/^\$\w+\//, "")).replace(/\/$/, "");
      if (folder === "." || this.folders.has(folder)) folders.add(folder);
    }
  }

  /** The file that `python -m NAME` runs. If the project has none, a new one would run in place of the installed tool. */
  private module(name: string, place: Location): string[] {
    const files = [moduleFile(name), moduleFile(`${name}.__main__`)];
    const found = files.flatMap((file) => [file, `src/${file}`]).flatMap((file) => this.resolve(file, place));
    if (found.length === 0 && /^\w+$/.test(name))
      for (const folder of place.folders) for (const file of files) this.rules.add(`./${posix.join(folder, file)}`);
    return found;
  }

  private async tools(names: string[], words: string[], place: Location): Promise<void> {
    for (const rule of names.flatMap((name) => RULES_OF.get(name) ?? [])) this.rules.add(rule);
    const [make, npm] = [/^g?make$/, /^(npm|yarn|pnpm|bun)$/].map((tool) => names.some((name) => tool.test(name)));
    for (const folder of [...place.folders]) {
      const inner = (): Location => ({ folders: new Set([folder]), top: false });
      const makefiles = ["GNUmakefile", "makefile", "Makefile", ...words.filter((_, at) => words[at - 1] === "-f")];
      for (const path of make ? makefiles.flatMap((name) => this.resolve(name, inner())) : []) {
        if (!this.firstVisit(path)) continue;
        this.judge.add(path);
        await this.script((await this.project.read(path)).replace(/^\t[@+-]*/gm, ""), inner());
      }
      const manifest = posix.join(folder, "package.json");
      if (!npm || !this.project.files.has(manifest)) continue;
      for (const [name, script] of Object.entries(scriptsOf(await this.project.read(manifest)))) {
        const asked = words.some((word) => [word, `pre${word}`, `post${word}`].includes(name));
        if (asked && this.firstVisit(`${manifest} ${name}`)) await this.script(script, inner());
      }
    }
  }

  private async meet(path: string, how: Use, place: Location): Promise<void> {
    const file = this.project.files.get(path);
    if (file?.symlink && this.firstVisit(`link ${path}`)) {
      const beside = { ...place, folders: new Set([posix.dirname(path)]) };
      for (const target of this.resolve(await this.project.read(path), beside)) await this.meet(target, how, place);
    }
    const runs = how === "run" || (how === "given" && file?.executable === true && this.isCode(path));
    if (!this.isCode(path) && !(runs && place.top && file)) {
      (how === "built" ? this.program : this.data).add(path);
      return;
    }
    const text = runs || !isSource(path) ? await this.project.read(path) : "";
    const shell = !isSource(path) && (isShellScript(path) || /^\uFEFF?#!.*sh\b/.test(text) || !text.startsWith("#!"));
    const named = place.top && (how === "run" || how === "given");
    const judges = named ? !(this.timed && runs) : (runs && HELPER.test(path)) || (shell && !this.onlyShell);
    (judges ? this.judge : this.program).add(path);
    const [dir = ""] = place.folders;
    if (shell && this.firstVisit(path))
      await this.script(text, { folders: new Set([...place.folders, posix.dirname(path)]), top: false });
    else if (!shell && judges) await this.harness(path, dir);
  }

  private async judgeWith(path: string, dir: string): Promise<void> {
    this.judge.add(path);
    await this.harness(path, dir);
  }
}

function moduleFile(name: string): string {
  return `${name.replace(/^\.+/, "").replaceAll(".", "/")}.py`;
}
