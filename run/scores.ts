// The part of receipts/ that folders above run/ need, and that has no I/O.
export { agree, beats, gain, mean, showGain, showScore } from "../receipts/gain.ts";
export type { Policy } from "../receipts/policy.ts";
export { Comparison, ObjectId, Revision } from "../receipts/statement.ts";
