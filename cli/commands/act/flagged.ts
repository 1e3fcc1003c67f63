import { hasChange, type Span } from "../../../platform/git/changes.ts";
import type { Git } from "../../../platform/git/git.ts";
import { differenceOfMain } from "../../../run/judging/same.ts";
import type { Move, State } from "../../../run/state.ts";
import { changeOf } from "../../../run/steps.ts";
import { allRuns, folderOf } from "../../../run/store/folder.ts";
import { findingsOf } from "../../../run/views/figures/evidence.ts";
import type { Flag } from "../../../run/views/figures/flags.ts";
import { Refusal } from "../../../text/errors.ts";
import { count, oneLine, short } from "../../../text/words.ts";
import { confirm } from "../../confirm.ts";
import { say } from "../../output.ts";
import { readState } from "../../reach.ts";

// A flagged merge leaves a run only when the owner has said so.

export interface FlaggedOption {
  flagged?: boolean;
}

export interface Flagged {
  move: Move;
  flags: Flag[];
  /** The run that merged it, if that is an earlier one. */
  run?: string;
}

export function flaggedAmong(state: State, isTaken: (move: Move) => boolean): Flagged[] {
  const findings = findingsOf(state);
  return state.moves
    .map((move, index) => ({ move, flags: findings[index]?.flags ?? [] }))
    .filter(({ move, flags }) => flags.length > 0 && isTaken(move));
}

/** Main's last step, if pfc has found that main behaves differently, and has not yet taken that out. */
export function differingMain(state: State): Flagged[] {
  const move = state.moves.at(-1);
  const text = "With this step or an earlier one, main behaves differently from the baseline. See: pfc report";
  return move && differenceOfMain(state) ? [{ move, flags: [{ code: "main_differs", text }] }] : [];
}

/** The flagged merges that the baseline has from earlier runs, as far as those runs are still stored. */
export async function flaggedEarlier({ after, startedAt }: State): Promise<Flagged[]> {
  const stored = after && allRuns().find(({ id }) => id === after.run);
  if (!stored) return [];
  const earlier = await readState(folderOf(stored));
  const inherited = flaggedAmong(
    earlier,
    ({ at, commit }) => at <= startedAt && !after.reverts.some((one) => one.commit === commit),
  ).filter(({ move }) => (earlier.removed.get(move.commit)?.how ?? "reverted") === "reverted");
  return [...(await flaggedEarlier(earlier)), ...inherited.map((one) => ({ ...one, run: earlier.id }))];
}

/** Those of the merges in `result` that `tree` does not have yet. */
export async function lackedBy(git: Git, tree: string, result: Span, flagged: Flagged[]): Promise<Flagged[]> {
  if (flagged.length === 0 || (await hasChange(git, result, tree))) return [];
  const lacked: Flagged[] = [];
  for (const one of flagged) if (!(await hasChange(git, await changeOf(git, one.move), tree))) lacked.push(one);
  return lacked;
}

/** Shows the flags, and returns only if the owner takes these merges all the same. */
export async function requireConsent(
  flagged: Flagged[],
  options: FlaggedOption,
  done: "applied" | "published",
): Promise<void> {
  if (flagged.length === 0) return;
  for (const { move, flags, run } of flagged) {
    say(`${move.pr ? `#${move.pr}` : short(move.commit)}${run ? ` of run ${run}` : ""}: ${oneLine(move.title)}`);
    for (const { text } of flags) say(`  Flag: ${oneLine(text, 500)}`);
  }
  const merges = count(new Set(flagged.map(({ move }) => move)).size, "flagged merge");
  if (options.flagged) return;
  if (process.stdin.isTTY && process.stderr.isTTY && (await confirm(`Take ${merges}? [y/N] `))) return;
  throw new Refusal(
    `Nothing was ${done}, because of ${merges}. Read the change with pfc pr show or pfc open. Then add --flagged to take it, or leave it out with --only or pfc revert.`,
  );
}
