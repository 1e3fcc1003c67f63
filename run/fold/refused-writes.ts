import type { State } from "../state.ts";

/** Turns and evaluations are counted apart, since a turn sees the output of its own evaluations. */
export function countRefusedWrite(state: State, by: "turns" | "evaluations", folder: string | undefined): void {
  if (folder === undefined) return;
  const counts = state.refusedWrites.get(folder) ?? { turns: 0, evaluations: 0 };
  state.refusedWrites.set(folder, { ...counts, [by]: counts[by] + 1 });
}

/** The folders in which the sandbox has refused a write more than once since the run last started. */
export function oftenRefused({ refusedWrites }: State): string[] {
  return [...refusedWrites].flatMap(([folder, { turns, evaluations }]) =>
    Math.max(turns, evaluations) > 1 ? [folder] : [],
  );
}
