import * as z from "zod";
import { Predicate } from "../receipts/statement.ts";
import { Deliverable, Trigger } from "../run/events.ts";
import { AuditVerdict, Mission, Report } from "../run/replies.ts";
import { ChartPoint } from "../run/views/chart-points.ts";
import { PullStatus, Status } from "../run/views/status-schema.ts";
import { route } from "./route.ts";

// What the dashboard reads.

export type { ChartPoint };

const position = z.coerce.number().int().nonnegative();

const AuditRow = z.object({
  id: z.string(),
  revision: z.int(),
  state: z.enum(["open", "decided", "abandoned"]),
  triggers: z.array(Trigger),
  targets: z.array(z.string()),
  reasons: z.array(z.string()),
  verdicts: z.array(AuditVerdict),
});
export type AuditRow = z.infer<typeof AuditRow>;

export const View = z.object({
  seq: z.int(),
  can_act: z.boolean(),
  /** With only the latest pull requests. */
  status: Status,
  pr_count: z.int(),
  /** Those after the event that was asked for. */
  marks: z.array(ChartPoint),
  unfinished: z.array(ChartPoint),
  recent: z.array(z.object({ seq: z.int(), at: z.string(), text: z.string() })),
  audits: z.array(AuditRow),
  integrations: z.array(
    z.object({ deliverable: Deliverable, priority: z.int(), state: z.string(), reason: z.string().optional() }),
  ),
});
export type View = z.infer<typeof View>;

export const LaneView = z.object({
  mission: Mission.nullable(),
  turns: z.array(
    z.object({
      session: z.string(),
      turn: z.int(),
      role: z.string(),
      outcome: z.string(),
      error: z.string().optional(),
      report: Report.optional(),
    }),
  ),
});
export type LaneView = z.infer<typeof LaneView>;

export const PullView = z.object({
  pr: PullStatus,
  diff: z.string(),
  receipt: Predicate.extend({ id: z.string(), tree: z.string() }).nullable(),
});
export type PullView = z.infer<typeof PullView>;

export const PullPage = z.array(PullStatus);
export type PullPage = z.infer<typeof PullPage>;

export const Evidence = z.record(z.string(), z.string());
export type Evidence = z.infer<typeof Evidence>;

export const LogPart = z.object({ text: z.string(), size: z.int(), cut: z.boolean() });
export type LogPart = z.infer<typeof LogPart>;

export const view = route("get", "/view", "read", z.object({ after: position.default(0) }), View);
export const pullPage = route("get", "/view/prs", "read", z.object({ before: position }), PullPage);
export const laneView = route("get", "/view/lanes/:id", "read", z.object({}), LaneView);
export const pullView = route("get", "/view/prs/:id", "read", z.object({}), PullView);
export const evidence = route("get", "/view/audits/:id", "read", z.object({}), Evidence);
export const logPart = route("get", "/view/logs/:id", "read", z.object({ from: position.default(0) }), LogPart);
