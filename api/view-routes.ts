import * as z from "zod";
import { Predicate } from "../receipts/statement.ts";
import { Deliverable, Trigger } from "../run/events.ts";
import { AuditVerdict, Mission, Report } from "../run/team/replies.ts";
import { ChartPoint } from "../run/views/charts/chart-points.ts";
import type { CurvePair } from "../run/views/charts/curves.ts";
import { Workloads } from "../run/views/figures/workloads.ts";
import type { OwnersReview, Pairs } from "../run/views/report/review.ts";
import { PullStatus, Status } from "../run/views/status/status-schema.ts";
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
  /** Why the audit was abandoned. */
  reason: z.string().optional(),
  sessions: z.array(z.object({ session: z.string(), error: z.string().optional() })),
});
export type AuditRow = z.infer<typeof AuditRow>;

export const View = z.object({
  seq: z.int(),
  can_act: z.boolean(),
  /** Whether the caller may revert merges and drop rules. Both work on an ended run too. */
  can_edit: z.boolean(),
  /** The ready pull requests, in their order in the merge train. */
  train: z.array(PullStatus),
  slots: z.object({
    count: z.int(),
    running: z.array(z.object({ id: z.int(), purpose: z.string(), lane: z.string().optional(), ms: z.number() })),
    waiting: z.int(),
  }),
  /** The names of main's metrics. */
  metrics: z.array(z.string()),
  /** The run's status, with only the latest pull requests. */
  status: Status,
  pr_count: z.int(),
  /** The run's lanes, and the people who have sent it work. */
  lanes: z.array(z.string()),
  /** The chart's points that are new or changed since the event that the page asked for. */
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
  /** How many turns are older than these. */
  older: z.int(),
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

const Measured = z.object({
  receipt: Predicate.extend({ id: z.string(), tree: z.string() }).nullable(),
  pairs: z.custom<Pairs>().nullable(),
  workloads: Workloads,
  /** What it was run beside. */
  rival: z.enum(["Main", "A trial merge"]),
  /** The range of commits whose diff the route `changes` serves. */
  range: z.string(),
});
export const PullView = Measured.extend({ pr: PullStatus, diff: z.string(), cautions: z.array(z.string()) });
export type PullView = z.infer<typeof PullView>;

export const MeasurementView = Measured.extend({
  title: z.string(),
  pr: z.int().optional(),
  failure: z.string().optional(),
  curves: z.custom<CurvePair>(),
});
export type MeasurementView = z.infer<typeof MeasurementView>;

export const PullQuery = z.object({
  state: z.string().default(""),
  outcome: z.string().default(""),
  lane: z.string().default(""),
  sort: z.enum(["latest", "gain"]).default("latest"),
  from: position.default(0),
});
export type PullQuery = z.infer<typeof PullQuery>;

export const PullList = z.object({ total: z.int(), prs: z.array(PullStatus) });
export type PullList = z.infer<typeof PullList>;

export type ReviewPage = OwnersReview;
export type Changes = { files: { path: string; added: number; removed: number; patch: string | null }[]; more: number };
/** Each event's value of one metric. */
export type Series = [seq: number, value: number][];

export const PullPage = z.array(PullStatus);
export type PullPage = z.infer<typeof PullPage>;

export const Evidence = z.record(z.string(), z.string());
export type Evidence = z.infer<typeof Evidence>;

export const LogPart = z.object({ text: z.string(), size: z.int(), cut: z.boolean() });
export type LogPart = z.infer<typeof LogPart>;

export const view = route("get", "/view", "read", z.object({ after: position.default(0) }), View);
export const pullPage = route("get", "/view/prs", "read", z.object({ before: position }), PullPage);
export const laneView = route("get", "/view/lanes/:id", "read", z.object({ from: position.default(0) }), LaneView);
export const pullList = route("get", "/view/pulls", "read", PullQuery, PullList);
export const measurement = route("get", "/view/measurements/:id", "read", z.object({}), MeasurementView);
export const reviewPage = route(
  "get",
  "/view/review",
  "read",
  z.object({ from: position.default(0), step: position.optional() }),
  z.custom<ReviewPage>(),
);
export const changes = route(
  "get",
  "/view/changes",
  "read",
  z.object({ range: z.string().regex(/^[0-9a-f]{40}\^?\.\.\.[0-9a-f]{40}$/) }),
  z.custom<Changes>(),
);
export const series = route(
  "get",
  "/view/series",
  "read",
  z.object({ metric: z.string().optional() }),
  z.custom<Series>(),
);
export const pullView = route("get", "/view/prs/:id", "read", z.object({}), PullView);
export const pullCurves = route("get", "/view/prs/:id/curves", "read", z.object({}), z.custom<CurvePair>());
export const laneCurves = route("get", "/view/lanes/:id/curves", "read", z.object({}), z.custom<CurvePair>());
export const evaluationCurves = route(
  "get",
  "/view/evaluations/:id/curves",
  "read",
  z.object({}),
  z.custom<CurvePair>(),
);
export const evidence = route("get", "/view/audits/:id", "read", z.object({}), Evidence);
export const logPart = route("get", "/view/logs/:id", "read", z.object({ from: position.default(0) }), LogPart);
