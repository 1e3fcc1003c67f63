import type { Measured } from "../../api/orders.ts";
import { sha256 } from "../../platform/sha256.ts";
import { type Context, type ContextKind, differingParts, type Observed, type Parts } from "../../receipts/context.ts";
import { commandsOf, outsidePaths } from "../../receipts/watched.ts";
import type { NewEvent } from "../../run/events.ts";
import { contextSeen, hasEvidence } from "../../run/judging/context.ts";
import { feeds } from "../../run/purposes.ts";
import type { Evaluation, State } from "../../run/state.ts";
import { listSome } from "../../text/words.ts";
import { retryEvent } from "./results.ts";

// In which context an evaluation ran, and whether its result stands.

/** What the server adds to a worker's word. */
export interface ServersView {
  /** A secret that goes into each digest, so that a lane cannot guess hidden data from a receipt. */
  salt: string;
  /** The same paths on the server's own machine. */
  here: Parts;
}

export function kindOf(evaluation: Evaluation): ContextKind {
  return feeds(evaluation, "holdout") ? "holdout" : "score";
}

export function contextDigest(parts: Parts, salt: string): string | undefined {
  const sorted = Object.keys(parts)
    .sort()
    .map((path) => [path, parts[path]]);
  return sorted.length > 0 ? sha256(JSON.stringify([salt, sorted])) : undefined;
}

function without(parts: Parts, left: Parts): Parts {
  return Object.fromEntries(Object.entries(parts).filter(([path]) => !Object.hasOwn(left, path)));
}

/**
 * The files that are the commands' own output, as in `--json /tmp/last.json`. A file becomes one when the first
 * evaluation or a retry writes it. It is an input again if its commands run without writing it, and it has changed.
 */
function outputsAfter(state: State, evaluation: Evaluation, measured: Measured, seen: Observed): Parts {
  const kind = kindOf(evaluation);
  const { before, after, written } = seen;
  const commands = Object.entries(state.policy ? commandsOf(state.policy, kind) : {});
  const ran = new Set<string>(measured.failure ? [] : measured.executions.map(({ stage }) => stage));
  const isInput = (path: string, checksum: string): boolean =>
    !written.includes(path) &&
    after[path] !== checksum &&
    commands.every(([stage, command]) => ran.has(stage) || !outsidePaths(command).includes(path));
  const kept = Object.entries(state.contexts[kind].now.outputs).filter((output) => !isInput(...output));
  const isFirst = !hasEvidence(state, kind);
  // If someone else edited the file, the evaluation may have read its old contents. So those are what it may keep.
  const found = isFirst || evaluation.attempts > 0 ? written.map((path) => [path, before[path] ?? after[path]]) : [];
  return Object.fromEntries([...found.filter(([, checksum]) => checksum), ...kept]);
}

/** The events to journal before a result is judged. Unless the result `stands`, they have it measured again. */
export function contextEvents(
  state: State,
  evaluation: Evaluation,
  measured: Measured,
  { salt, here }: ServersView,
): { events: NewEvent[]; stands: boolean } {
  const { observed } = measured;
  if (!observed) return { events: [], stands: true };
  const kind = kindOf(evaluation);
  const { now } = state.contexts[kind];
  const outputs = outputsAfter(state, evaluation, measured, observed);
  const parts = without(observed.after, outputs);
  const digest = contextDigest(parts, salt);
  const isShared = (path: string): boolean =>
    here[path] === parts[path] || (now.shared.includes(path) && now.parts[path] === parts[path]);
  const context: Context = { digest, parts, shared: Object.keys(parts).filter(isShared), outputs };
  const seen = contextSeen(state, kind, context);

  // A run from before format 4 took such results, and its commands may write to linked data every time.
  const moved = state.strict ? differingParts(without(observed.before, outputs), parts) : [];
  const earlier = state.receipts.get(evaluation.continues ?? "");
  const problem =
    moved.length > 0
      ? `${listSome(moved)} changed while it was measured. If a command keeps a cache there, name that cache in writable`
      : earlier && earlier.context !== digest && "the data has changed since its first runs";
  if (problem) return { events: [retryEvent(evaluation, problem), seen], stands: false };
  const isKnown = digest === now.digest && differingParts(outputs, now.outputs).length === 0;
  return { events: isKnown ? [] : [seen], stands: true };
}
