import * as z from "zod";
import { pattern } from "../../settings/types.ts";
import { describeIssues } from "../../text/errors.ts";
import { clip } from "../../text/words.ts";
import { PreparerReply } from "../prepare/preparation.ts";

const said = z.string().trim().min(1);
const points = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(z.string()));

export const Mission = z.object({
  title: said,
  objective: said.describe("What to try and why it should work, for a reader who knows only the task."),
  success_criteria: points.describe("Observable results that end the mission."),
  approach_class: z.string().optional().describe("The kind of approach, in a few words."),
  rival: z.boolean().optional().describe("True for a design for the whole problem, which races other lanes' designs."),
  // If the agent gives a limit that is out of range, the run's own setting is used.
  deadline_hours: z.number().positive().max(168).optional().catch(undefined),
  max_turns_without_outcome: z.int().min(1).max(50).optional().catch(undefined),
});
export type Mission = z.infer<typeof Mission>;

const NextMission = Mission.extend({
  start_from: said.optional().describe("The id of an entry in the history. The lane's files are set to that commit."),
});
export type NextMission = z.infer<typeof NextMission>;

/** What the planner saw that concerns every lane. */
export const SharedPlan = z.object({
  groundwork: z
    .object({ lane: z.string(), what: said })
    .optional()
    .describe("What most missions need first, such as one rewrite or one tool, and the one lane that builds it."),
  one_file: z.string().optional().describe("The file's path, if one file holds nearly all of the work."),
});
export type SharedPlan = z.infer<typeof SharedPlan>;

export const Plan = z.object({
  lanes: z.array(z.object({ lane: z.string(), mission: Mission })),
  ...SharedPlan.shape,
  evaluator: z
    .object({
      eval: said.describe("Shell command that measures a clean checkout and exits 0."),
      goal: z.enum(["min", "max"]),
      metric: pattern.optional().describe("Regular expression whose first group is the score."),
      protect: points.optional().describe("Globs of the files that lanes must not change."),
    })
    .optional(),
});
export type Plan = z.infer<typeof Plan>;

export const Report = z.object({
  status: z.enum(["progress", "deliverable_ready", "no_result", "blocked", "done"]),
  summary: z.string().describe("What you did and found, with the numbers."),
  changes: points.optional(),
  evidence: points.optional().describe("Measurements, with the commands that gave them."),
  risks: points.optional(),
  next_step: z.string().optional().describe("What the lane's next turn should do first."),
  share: z.string().optional().describe("One finding that the other lanes can use."),
  cost_usd: z.number().nonnegative().optional(),
  deliverable: z
    .object({
      title: said,
      integration_notes: z.string().describe("How to rebuild and check the result elsewhere."),
      artifacts: z.array(z.string()).optional().describe("Ids from pfc artifact put."),
    })
    .optional(),
});
export type Report = z.infer<typeof Report>;

const target = { lane: z.string(), reason: said };

export const AuditVerdict = z.discriminatedUnion("verdict", [
  z.object({ ...target, verdict: z.literal("continue") }),
  z.object({ ...target, verdict: z.literal("redirect"), replacement: NextMission }),
  z.object({
    ...target,
    verdict: z.literal("accept"),
    next_mission: NextMission.optional(),
    integration: z
      .object({
        priority: z.int().min(1).max(100).optional().describe("Lower goes first; 50 if left out."),
        objective: said,
        success_criteria: points,
      })
      .optional(),
  }),
]);
export type AuditVerdict = z.infer<typeof AuditVerdict>;

export const AuditAnswer = z.object({ audit_id: z.string(), revision: z.int(), lanes: z.array(AuditVerdict) });
export type AuditAnswer = z.infer<typeof AuditAnswer>;

export const Review = z.object({
  verdict: z.enum(["pass", "veto"]),
  reason: z.string().default("").describe("For a veto: what is wrong, and where. The lane reads it."),
});
export type Review = z.infer<typeof Review>;

export const Purpose = z.enum(["prepare", "plan", "turn", "audit", "review"]);
export type Purpose = z.infer<typeof Purpose>;

export const REPLIES = { prepare: PreparerReply, plan: Plan, turn: Report, audit: AuditAnswer, review: Review };

/** Whether a session only reads what it is shown. */
export function onlyReads(purpose: Purpose): boolean {
  return purpose === "audit" || purpose === "review";
}

/** Reads an agent's JSON. A null counts as left out, which is how strict schemas make models say it. */
export function parseReply<T>(schema: z.ZodType<T>, text: string): { reply: T } | { error: string } {
  let json: unknown;
  try {
    json = JSON.parse(text.trim(), (_key, value) => value ?? undefined);
  } catch {
    return { error: `the reply is not JSON: ${JSON.stringify(clip(text, 200))}` };
  }
  const parsed = schema.safeParse(json);
  return parsed.success
    ? { reply: parsed.data }
    : { error: `the reply does not fit its schema: ${describeIssues(parsed.error)}` };
}

function clipAll(items: string[] | undefined, length: number): string[] | undefined {
  return items?.slice(0, 8).map((item) => clip(item, length));
}

/** A report at the size that prompts carry. The journal keeps all of it. */
export function boundedReport(report: Report): Report {
  const { status, summary, changes, evidence, risks, next_step, share, deliverable } = report;
  return {
    status,
    summary: clip(summary, 3000),
    changes: clipAll(changes, 300),
    evidence: clipAll(evidence, 300),
    risks: clipAll(risks, 300),
    next_step: next_step && clip(next_step, 1500),
    share: share && clip(share, 600),
    deliverable: deliverable && {
      title: clip(deliverable.title, 200),
      integration_notes: clip(deliverable.integration_notes, 3000),
      artifacts: clipAll(deliverable.artifacts, 64),
    },
  };
}

export function boundedMission(mission: Mission): Mission {
  const { title, objective, success_criteria, approach_class } = mission;
  return {
    ...mission,
    title: clip(title, 200),
    objective: clip(objective, 6000),
    success_criteria: clipAll(success_criteria, 500) ?? [],
    approach_class: approach_class && clip(approach_class, 200),
  };
}
