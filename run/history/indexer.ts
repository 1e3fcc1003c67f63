import PQueue from "p-queue";
import type { Git } from "../../platform/git/git.ts";
import { NO_OBJECT } from "../../platform/git/ref-names.ts";
import { clip, oneLine } from "../../text/words.ts";
import type { State } from "../state.ts";
import type { Journal } from "../store/journal.ts";
import { entriesSince, metricGoals, reportEntry } from "./entries.ts";
import type { Dated, IndexFile } from "./index-file.ts";
import type { HistoryEntry } from "./schema.ts";

const FILES_KEPT = 50;
const AT_ONCE = 200;

/** A run as the indexer reads it. */
export interface Source {
  state: State;
  journal: Journal;
  git: Git;
}

function reportsSince({ journal }: Source, after: number, upTo: number): Dated[] {
  const reports: Dated[] = [];
  for (const event of journal.ofTypes(["turn_ended", "checkpoint_saved"], after, upTo)) {
    if (event.type === "turn_ended" && event.report) reports.push(reportEntry(event, event.turn, event.report));
    // Format 1 did not record a checkpoint's turn.
    if (event.type === "checkpoint_saved" && event.turn) reports.push(reportEntry(event, event.turn, event.report));
  }
  return reports;
}

/** Adds what only Git knows: the commit's own message, and the files that it changed. */
async function withGitFacts(git: Git, entry: Dated, message: string): Promise<Dated> {
  const { base, commit, title, details } = entry;
  if (!base) return entry;
  const files =
    (await git.ask(["diff", "--name-only", "--no-renames", "-z", `${base}...${commit}`, "--"]))
      ?.split("\0")
      .filter(Boolean) ?? [];
  const own = title || oneLine(message.split("\n")[0] ?? "");
  const more: HistoryEntry["details"] = message && message !== own ? { "Commit message": clip(message, 2000) } : {};
  return { ...entry, title: own, files: files.slice(0, FILES_KEPT), details: { ...details, ...more } };
}

/** Brings the index up to date with the state. */
export async function catchUp(index: IndexFile, source: Source): Promise<void> {
  const { state, git } = source;
  const after = index.progress().seq;
  const [seq, since] = [state.seq, state.rescored?.seq ?? 0];
  if (seq <= after) return;
  const entries = [...entriesSince(state, after), ...reportsSince(source, after, seq)].sort(
    (one, other) => one.seq - other.seq,
  );
  const metrics = metricGoals(state, entries);
  const readers = new PQueue({ concurrency: 4 });
  // In parts, so that a server that indexes a long run goes on answering.
  for (let at = 0; at < entries.length; at += AT_ONCE) {
    const part = entries.slice(at, at + AT_ONCE);
    const commits = await git.objects(part.map(({ commit }) => commit ?? NO_OBJECT));
    const messages = commits.map(
      (object) =>
        object
          ?.toString()
          .replace(/^[\s\S]*?\n\n/, "")
          .trim() ?? "",
    );
    index.write(
      await readers.addAll(part.map((entry, place) => () => withGitFacts(git, entry, messages[place] ?? ""))),
      { seq: after, since, metrics },
    );
  }
  index.write([], { seq, since, metrics });
}
