import type { Git } from "../platform/git/git.ts";
import { ABSENT, type Change, changesBetween, withEntries } from "../platform/git/trees.ts";
import type { State } from "../run/state.ts";

// The files that a preparer put in the baseline belong to the run. They are taken out of whatever goes to the user,
// and added to any tree of the user's that the run's evaluator must measure.

/** The baseline without the preparer's files. Undefined if neither this run nor an earlier one has prepared any. */
function unprepared({ after, prepared }: State): string | undefined {
  return after?.unprepared ?? prepared?.from;
}

/** The baseline as the user gets it. */
export function plainBaseline(state: State): string {
  return unprepared(state) ?? state.baseline.commit;
}

async function preparedFiles(git: Git, state: State): Promise<Change[]> {
  const from = unprepared(state);
  return from ? changesBetween(git, from, state.baseline.commit) : [];
}

/** The tree of a user's commit, with main's version of each prepared file that the user has not written themselves. */
export async function withPrepared(git: Git, state: State, commit: string): Promise<string> {
  const files = await preparedFiles(git, state);
  if (files.length === 0) return git.treeOf(commit);
  const untouched = new Map(files.map(({ path, oldId }) => [path, oldId]));
  const lacking = (await changesBetween(git, commit, state.main.commit)).filter(
    ({ path, oldId }) => untouched.get(path) === oldId,
  );
  return withEntries(git, commit, lacking);
}

/** The command of `git fast-import` that puts a file back as it was before the preparer came. */
function undoing({ path, oldMode, oldId }: Change): string {
  const name = `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return oldMode === ABSENT ? `D ${name}\n` : `M ${oldMode} ${oldId} ${name}\n`;
}

/** `git fast-import` wants a branch to write to. It is emptied at the end, and so never stored. */
const NO_BRANCH = "refs/pfc/rewriting";

/** The commands that copy a commit. Its text is read as Latin-1, so that every byte stays as it is. */
function copying(object: Buffer, mark: number, copies: Map<string, string>): Buffer {
  const text = object.toString("latin1");
  const end = text.indexOf("\n\n");
  const [headers, message] = end < 0 ? [text, ""] : [text.slice(0, end), text.slice(end + 2)];
  const lines = (name: string): string[] => headers.split("\n").filter((line) => line.startsWith(`${name} `));
  const ids = (name: string): string[] => lines(name).map((line) => line.slice(name.length + 1));
  const commands = [
    `commit ${NO_BRANCH}`,
    `mark :${mark}`,
    ...["author", "committer", "encoding"].flatMap(lines),
    `data ${message.length}\n${message}`,
    ...ids("parent").map((id, index) => `${index === 0 ? "from" : "merge"} ${copies.get(id) ?? id}`),
    `M 040000 ${ids("tree")[0]} ""\n`,
  ];
  return Buffer.from(commands.join("\n"), "latin1");
}

/**
 * A commit of the run as the user gets it: with the same history, less the preparer's files. A commit always gives the
 * same copy, so a branch that follows main only moves forward.
 */
export async function withoutPrepared(git: Git, state: State, commit: string): Promise<string> {
  const [from, baseline] = [unprepared(state), state.baseline.commit];
  if (!from) return commit;
  if (commit === baseline) return from;
  const commits = await git.list(["rev-list", "--reverse", "--topo-order", "--ancestry-path", commit, `^${baseline}`]);
  if (commits.length === 0) return commit;
  const undo = Buffer.from((await preparedFiles(git, state)).map(undoing).join(""));
  const copies = new Map([[baseline, from], ...commits.map((id, index): [string, string] => [id, `:${index + 1}`])]);
  const script = (await git.objects(commits)).flatMap((object, index) => [
    copying(object ?? Buffer.alloc(0), index + 1, copies),
    undo,
  ]);
  return git.run(
    ["fast-import", "--quiet", "--date-format=raw-permissive"],
    Buffer.concat([...script, Buffer.from(`\nget-mark ${copies.get(commit)}\nreset ${NO_BRANCH}\n`)]),
  );
}
