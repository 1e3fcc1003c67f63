import * as z from "zod";
import type { NewEvent } from "../../run/events.ts";
import { describeIssues } from "../../text/errors.ts";
import { clip, oneLine } from "../../text/words.ts";

const Line = z.object({
  version: z.literal(1, "unknown version"),
  event_id: z.string().min(1).max(200),
  run_id: z.string(),
  at: z.iso.datetime({ offset: true, local: true }),
  kind: z.enum(["progress", "deliverable_ready", "no_result", "blocked", "review_requested"]),
  summary: z.string(),
  lane: z.string().nullish(),
  scope: z.enum(["global", "targeted"]).nullish(),
  targets: z.array(z.string()).nullish(),
  evidence: z.array(z.string()).nullish(),
  details: z.record(z.string(), z.unknown()).nullish(),
});
type Line = z.infer<typeof Line>;

export interface Reader {
  runId: string;
  lanes: string[];
  hasSeen(id: string): boolean;
}

export function malformed(why: string): NewEvent {
  return { type: "external_skipped", malformed: true, reason: `malformed: ${oneLine(why, 500)}` };
}

function shapeProblem({ kind, lane, scope, targets }: Line): string | undefined {
  const aimed = (targets ?? []).length > 0;
  if (kind === "progress") return undefined;
  if (kind !== "review_requested")
    return !lane ? `${kind} needs lane` : scope || aimed ? `${kind} takes no scope or targets` : undefined;
  if (!scope) return "review_requested needs scope";
  return aimed === (scope === "targeted") ? undefined : `the scope ${scope} takes ${aimed ? "no" : "some"} targets`;
}

/** What one line of the external stream means. It is only ever evidence, or a reason to audit. */
export function externalEvent(text: string, { runId, lanes, hasSeen }: Reader): NewEvent {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return malformed(`not JSON: ${text}`);
  }
  const parsed = Line.safeParse(json);
  if (!parsed.success) return malformed(describeIssues(parsed.error));
  const { event_id: id, run_id, kind, lane, targets, summary, evidence, details } = parsed.data;
  if (run_id !== runId)
    return { type: "external_skipped", malformed: false, reason: `${oneLine(id)} is for another run` };
  if (hasSeen(id)) return { type: "external_skipped", malformed: false, reason: `${oneLine(id)} is a repeated id` };
  const named = kind === "review_requested" ? (targets ?? []) : lane ? [lane] : [];
  const unknownLane = named.find((name) => !lanes.includes(name));
  const problem =
    shapeProblem(parsed.data) ?? (unknownLane === undefined ? undefined : `there is no lane ${unknownLane}`);
  if (problem) return malformed(`${id}: ${problem}`);
  const facts = [...(evidence ?? []).slice(0, 8), ...(details ? [JSON.stringify(details)] : [])];
  return {
    type: "external_event",
    id,
    kind,
    summary: clip(summary, 1000),
    evidence: facts.map((fact) => clip(fact, 500)),
    lanes: named,
  };
}
