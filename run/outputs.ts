import * as z from "zod";
import { sealsEvaluator } from "../receipts/policy.ts";
import { OutputFile } from "../receipts/statement.ts";
import { beats } from "../score/gain.ts";
import { NotFound, Refusal } from "../text/errors.ts";
import { oneLine } from "../text/words.ts";
import { findPull, measurementOf, measurementOfMain } from "./lookups.ts";
import type { Measurement, State } from "./state.ts";

// Which evaluation's outputs a name means, and which go first when there is no room.

export const OutputList = z.object({
  receipt: z.string(),
  /** A file that is not `kept` was dropped for space. */
  files: z.array(OutputFile.extend({ kept: z.boolean() })),
  left_out: z.array(z.string()),
});
export type OutputList = z.infer<typeof OutputList>;

/** `main`, a pull request's number, or the start of a receipt's id. */
function findMeasurement(state: State, name: string): Measurement {
  const word = name.trim().toLowerCase();
  const pr = /^(#|pr-)?\d{1,6}$/.test(word) ? findPull(state, word.replace("pr-", "")) : undefined;
  const byId = word.length >= 7 ? state.measurements.findLast(({ receipt }) => receipt.startsWith(word)) : undefined;
  const found =
    word === "main"
      ? measurementOfMain(state)
      : pr
        ? (state.receipts.get(pr.receipt ?? "") ?? measurementOf(state, pr))
        : byId;
  if (found) return found;
  throw new NotFound(
    pr || word === "main"
      ? `${oneLine(name)} has not been measured yet.`
      : `There is no receipt ${oneLine(name, 70)}. Give main, a pull request's number, or a receipt's id.`,
  );
}

/** The holdout's files come under `holdout/`, for those who may see them. */
export function outputsNamed(
  state: State,
  name: string,
  seesAll: boolean,
  isKept: (sha256: string) => boolean,
): OutputList {
  const { receipt, tree, for_owner, kind, verdict } = findMeasurement(state, name);
  if (!seesAll && state.policy && sealsEvaluator(state.policy) && (kind !== "custom" || verdict))
    throw new Refusal("That evaluation ran beside hidden data, so only the owner can have its outputs.");
  const held = seesAll ? state.holdouts.get(tree)?.outputs : undefined;
  const files = [
    ...(for_owner?.outputs?.files ?? []),
    ...(held?.files ?? []).map((file) => ({ ...file, path: `holdout/${file.path}` })),
  ];
  return {
    receipt,
    files: files.map((file) => ({ ...file, kept: isKept(file.sha256) })),
    left_out: [...(for_owner?.outputs?.left_out ?? []), ...(held?.left_out ?? [])],
  };
}

/** How many files of the winning evaluation, and of its holdout, were not kept. The baseline is no winner. */
export function lostOutputs(state: State): number {
  const { main, moves, holdouts } = state;
  if (moves.length === 0) return 0;
  return (measurementOfMain(state)?.for_owner?.outputs?.lost ?? 0) + (holdouts.get(main.tree)?.outputs?.lost ?? 0);
}

/**
 * The digests of the outputs that are worth their space: main's, then those of trees that beat it, then the rest from
 * the newest. Those of ready pull requests stay beyond the limit, since one may be main in a moment.
 */
export function outputsToKeep(state: State, isStored: (sha256: string) => boolean): Set<string> {
  const { main, policy, holdouts, settings } = state;
  const ready = new Set(
    [...state.ready.values()].flatMap(({ pr, cars }) => [
      pr.tree,
      ...[...cars.values()].map(({ merged }) => merged.tree),
    ]),
  );
  const own = measurementOfMain(state);
  const rankOf = (one: Measurement): number =>
    one === own
      ? 0
      : policy && one.score !== null && one.tree !== main.tree && beats(policy, one.score, main.score ?? 0)
        ? 2
        : 3;
  const all = [
    ...state.measurements.flatMap((one) =>
      one.for_owner?.outputs ? [{ seq: one.seq, tree: one.tree, rank: rankOf(one), ...one.for_owner.outputs }] : [],
    ),
    ...[...holdouts].flatMap(([tree, { seq, outputs }]) =>
      outputs ? [{ seq, tree, rank: tree === main.tree ? 1 : 3, ...outputs }] : [],
    ),
  ].sort((one, other) => one.rank - other.rank || other.seq - one.seq);
  const kept = new Set<string>();
  let room = settings.outputs_limit_mb * 2 ** 20;
  for (const { tree, files } of all) {
    for (const { sha256, bytes } of files.filter((file) => !kept.has(file.sha256) && isStored(file.sha256))) {
      if (bytes > room && !ready.has(tree)) continue;
      kept.add(sha256);
      room = Math.max(0, room - bytes);
    }
  }
  return kept;
}
