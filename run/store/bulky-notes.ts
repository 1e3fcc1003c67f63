import type { OwnersNotes, RunEvent } from "../events.ts";

// A suite's table or a training's curves can take 100 kB a receipt, and are seldom read again. So the state keeps only
// the way to them, and they stay in the journal.

export const BULKY_NOTES = ["table", "curves", "main_metrics", "output"] as const;
/** An event that is stored in fewer characters is kept whole. */
export const BULKY_FROM = 8192;

/** `event`, whose bulky notes are fetched by `stored` whenever someone reads one. */
export function withNotesOnDemand(event: RunEvent, stored: (seq: number) => OwnersNotes | undefined): RunEvent {
  if (event.type !== "receipt_issued" || !event.for_owner) return event;
  const { seq } = event;
  const for_owner = { ...event.for_owner };
  for (const key of BULKY_NOTES)
    Object.defineProperty(for_owner, key, { enumerable: true, get: fetcher(stored, seq, key) });
  // Objects that JSON.parse makes share one list of keys, so 64 metrics take a third of the room that zod's copy does.
  return { ...event, for_owner, metrics: event.metrics && JSON.parse(JSON.stringify(event.metrics)) };
}

/** Made apart from the event, so that the closure does not keep the event's own notes alive. */
function fetcher(stored: (seq: number) => OwnersNotes | undefined, seq: number, key: keyof OwnersNotes): () => unknown {
  return () => stored(seq)?.[key];
}
