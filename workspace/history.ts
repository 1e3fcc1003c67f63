import type { Git } from "../platform/git/git.ts";
import { ABSENT, type Change } from "../platform/git/trees.ts";
import type { State } from "../run/state.ts";
import { CLOSES_AN_ISSUE, inert } from "../text/forge-text.ts";
import { preparedFiles, unprepared } from "./prepared.ts";

// A run's history, as it goes into the user's repository.

/** The address of pfc and of every agent, and of no person. */
const NO_PERSON = "@pfc.invalid>";

/** The command of `git fast-import` that puts a file back as it was before the preparer came. */
function undoing({ path, oldMode, oldId }: Change): string {
  const name = `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return oldMode === ABSENT ? `D ${name}\n` : `M ${oldMode} ${oldId} ${name}\n`;
}

/** `git fast-import` wants a branch to write to. It is emptied at the end, and so never stored. */
const NO_BRANCH = "refs/pfc/rewriting";

/** A commit's text is read as Latin-1, so that every byte stays as it is. */
function parsed(object: Buffer | undefined): { headers: (name: string) => string[]; message: string } {
  const [head = "", ...rest] = (object?.toString("latin1") ?? "").split("\n\n");
  const lines = head.split("\n");
  return {
    headers: (name) => lines.flatMap((line) => (line.startsWith(`${name} `) ? line.slice(name.length + 1) : [])),
    message: rest.join("\n\n"),
  };
}

/** The commands that copy a commit onto the copies of its parents. */
function copying({ headers, message }: ReturnType<typeof parsed>, mark: string, copies: Map<string, string>): Buffer {
  const byAgent = headers("author").join().includes(NO_PERSON);
  const words = byAgent ? inert(message).replaceAll("\u200b", Buffer.from("\u200b").toString("latin1")) : message;
  const commands = [
    `commit ${NO_BRANCH}`,
    `mark ${mark}`,
    ...["author", "committer", "encoding"].flatMap((name) => headers(name).map((value) => `${name} ${value}`)),
    `data ${words.length}\n${words}`,
    ...headers("parent").map((id, index) => `${index === 0 ? "from" : "merge"} ${copies.get(id) ?? id}`),
    `M 040000 ${headers("tree")[0]} ""\n`,
  ];
  return Buffer.from(commands.join("\n"), "latin1");
}

/**
 * A commit of the run as the user gets it. That is the commit itself, unless its history has a preparer's files, or an
 * agent's message that would close one of the user's issues. It is then a copy without those. A commit always gives the
 * same copy, so a branch that follows main only moves forward.
 */
export async function forUser(git: Git, state: State, commit: string): Promise<string> {
  const [from, baseline] = [unprepared(state), state.baseline.commit];
  if (commit === baseline) return from ?? commit;
  const range = ["--ancestry-path", commit, `^${baseline}`];
  const closing = from
    ? []
    : await git.list(["rev-list", "-i", "-E", `--author=${NO_PERSON}`, `--grep=${CLOSES_AN_ISSUE}`, ...range]);
  if (!from && closing.length === 0) return commit;

  const commits = await git.list(["rev-list", "--reverse", "--topo-order", ...range]);
  const objects = (await git.objects(commits)).map(parsed);
  const undo = Buffer.from((await preparedFiles(git, state)).map(undoing).join(""));
  const copies = new Map(from ? [[baseline, from]] : []);
  const script = objects.flatMap((object, index) => {
    const [id = "", mark] = [commits[index], `:${index + 1}`];
    if (!closing.includes(id) && !object.headers("parent").some((parent) => copies.has(parent))) return [];
    copies.set(id, mark);
    return [copying(object, mark, copies), undo];
  });
  if (!copies.has(commit)) return commit;
  return git.run(
    ["fast-import", "--quiet", "--date-format=raw-permissive"],
    Buffer.concat([...script, Buffer.from(`\nget-mark ${copies.get(commit)}\nreset ${NO_BRANCH}\n`)]),
  );
}
