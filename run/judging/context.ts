import { type Context, type ContextKind, type CurrentContexts, differingParts } from "../../receipts/context.ts";
import type { NewEvent } from "../events.ts";
import type { Measurement, State } from "../state.ts";

// Which of a run's evidence is valid for the data that there is now.

export function currentContexts({ contexts }: State): CurrentContexts {
  return { score: contexts.score.now.digest, holdout: contexts.holdout.now.digest };
}

export function isCurrent({ contexts }: State, { context }: Pick<Measurement, "context">): boolean {
  return context === contexts.score.now.digest;
}

/** Whether the run has had more than one context. Main's stored score may then be that of another. */
export function hasChanged({ contexts }: State, kind: ContextKind = "score"): boolean {
  return contexts[kind].changed.size > 0;
}

/** Whether the run has a measurement of this kind, which a new context would outdate. */
export function hasEvidence({ holdouts, baseline }: State, kind: ContextKind): boolean {
  return kind === "holdout" ? holdouts.size > 0 : baseline.measurement !== undefined;
}

export function contextSeen(state: State, kind: ContextKind, context: Context): NewEvent {
  const changed = hasEvidence(state, kind) ? differingParts(state.contexts[kind].now.parts, context.parts) : [];
  return { type: "context_seen", kind, context, changed };
}

/** The linked paths and outside files that have changed during the run. */
export function changedPaths({ contexts }: State): string[] {
  return [...new Set([...contexts.score.changed, ...contexts.holdout.changed])];
}

/** What a holdout's score is valid for: its data, and the owner's last change of the evaluator. */
export function holdoutContext({ contexts, rescored }: State): string {
  return `${contexts.holdout.now.digest} ${rescored?.commit}`;
}
