import { isCurrent } from "../judging/context.ts";
import type { Reducers, State } from "../state.ts";
import { expectNoise } from "./noise.ts";

/** The verdicts that were reached in one context. They count again if that context comes back. */
export function verdictsIn({ verdictsByContext }: State, context: string | undefined): State["verdicts"] {
  const verdicts = verdictsByContext.get(context) ?? new Map();
  verdictsByContext.set(context, verdicts);
  return verdicts;
}

export const contextReducers: Reducers = {
  context_seen(state, { kind, context, changed }): void {
    const known = state.contexts[kind];
    for (const path of changed) known.changed.add(path);
    known.now = context;
    if (kind === "holdout") return;
    state.verdicts = verdictsIn(state, context.digest);
    if (changed.length > 0) {
      // Main's stored score says nothing of the new data, so from now on main is measured beside each candidate.
      expectNoise(state);
      // Nor does a tree's behaviour on the old data. A difference still stands.
      for (const [tree, { differs }] of state.behaviour.trees) if (!differs) state.behaviour.trees.delete(tree);
    }
    // Samples from another context cannot be added to. An evaluation that is running is dealt with when it reports.
    for (const evaluation of state.evaluations.values()) {
      const earlier = state.receipts.get(evaluation.continues ?? "");
      if (earlier && !evaluation.running && !isCurrent(state, earlier)) evaluation.continues = undefined;
    }
  },

  /** Runs from before format 4 noted only that something had changed, and their receipts name no context. */
  links_seen(state, { changed, holdout, path = "Linked data", seq }): void {
    if (!changed) return;
    state.contexts[holdout ? "holdout" : "score"].changed.add(path);
    if (holdout) state.contexts.holdout.now.digest = `${seq}`;
    else {
      expectNoise(state);
      state.verdicts.clear();
    }
  },
};
