import * as z from "zod";
import { Check } from "../receipts/checks.ts";
import { Context, ContextKind } from "../receipts/context.ts";
import { FixedSeed } from "../receipts/fixed-seed.ts";
import { Policy } from "../receipts/policy.ts";
import {
  Execution,
  FailureKind,
  ObjectId,
  Outputs,
  OwnerChange,
  Predicate,
  Revision,
  Stage,
} from "../receipts/statement.ts";
import { Columns, Comparison, Curves, Metrics, PairPlan, Side, Table } from "../score/schemas.ts";
import { SuiteTool } from "../score/suites/tools.ts";
import { Agent } from "../settings/agents.ts";
import { Settings } from "../settings/settings.ts";
import { Compared, Input } from "./judging/behaviour.ts";
import { Draft, PreparedFiles, PreparerReply, TrialResult } from "./prepare/preparation.ts";
import { EvaluationPurpose } from "./purposes.ts";
import { RefusalCause } from "./refusal-cause.ts";
import { AuditVerdict, Mission, Report, SharedPlan } from "./team/replies.ts";

export const Workspace = z.object({
  /** Where the run was started. */
  dir: z.string(),
  /** The top of the repository, or `dir` for a plain folder. */
  root: z.string(),
  subdir: z.string(),
  git: z.boolean(),
  /** The repository's own folder, which for a linked worktree lies elsewhere. */
  git_dir: z.string().optional(),
  /** The user's own ignore rules, which every checkout follows too. */
  excludes: z.string(),
  lfs: z.boolean(),
  submodules: z.array(z.string()),
});
export type Workspace = z.infer<typeof Workspace>;

/** A path that a save lacks: it is over the limit, is a nested repository's history, or cannot be read. */
export const LeftOut = z.object({ path: z.string(), why: z.enum(["size", "history", "unreadable"]) });
export type LeftOut = z.infer<typeof LeftOut>;

/** A lane's files after a turn. `commit` is `head`, or a child of it that holds the uncommitted rest. */
export const Saved = Revision.extend({
  head: ObjectId,
  branch: z.string().optional(),
  left: z.array(LeftOut).optional(),
});
export type Saved = z.infer<typeof Saved>;

export const Outcome = z.enum(["ok", "failed", "login_failed", "rate_limited", "interrupted"]);
export type Outcome = z.infer<typeof Outcome>;

/** Why an agent could not reach its model: a rate limit, an outage, a login and so on. */
export const ProviderProblem = z.object({
  cause: z.enum(["limit", "outage", "login_clash", "login_expired", "spent", "wrong_model"]),
  /** When a limit is lifted, and how long that was from the session's end. */
  until: z.string().optional(),
  retry_ms: z.number().optional(),
  /** The model had answered before, so the session was not free. */
  worked: z.boolean().optional(),
});
export type ProviderProblem = z.infer<typeof ProviderProblem>;

/** How a session's cost was incomplete: known only at its end, known in part, or not known at all. */
export const Metering = z.enum(["late", "partial", "none"]);
export type Metering = z.infer<typeof Metering>;

export const Trigger = z.enum(["outcome", "deadline", "stall", "failure", "objective", "review", "periodic"]);
export type Trigger = z.infer<typeof Trigger>;

/** One reason for an audit. Its key keeps the same reason from being raised twice. */
export const Cause = z.object({ key: z.string(), trigger: Trigger, targets: z.array(z.string()), reason: z.string() });
export type Cause = z.infer<typeof Cause>;

export const EvaluationRequest = Revision.extend({
  /** The lane's own commit and its subject, for the history. */
  change: z
    .object({
      commit: ObjectId,
      title: z.string(),
      /** The latest commit behind it that was measured too, and that main lacks. */
      follows: ObjectId.optional(),
    })
    .optional(),
  purpose: EvaluationPurpose,
  lane: z.string().optional(),
  command: z.string().optional(),
  /** The main to measure it against, interleaved, or that an adoption replaces. */
  against: Revision.optional(),
  /**
   * The commit of main against which this tree passed the path rules and other screening. A verdict may be signed only
   * against that main.
   */
  screened: ObjectId.optional(),
  /** The tree that the lane wrote, when `tree` may be its merge with main. */
  work: ObjectId.optional(),
  /** The score of what that work was built on. */
  base_score: z.number().optional(),
  /** For a holdout: the share of main's score that the tree gained on the evaluator. */
  claimed: z.number().optional(),
  /** The receipt whose samples it adds to. */
  continues: z.string().optional(),
  owner: OwnerChange.optional(),
  /** For the check `same`: the only inputs to meet, or that this is the test with which the run ends. */
  inputs: z.array(Input).optional(),
  final: z.boolean().optional(),
  /** The tree has won on an incremental build, and must do so again on a clean one. */
  clean: z.boolean().optional(),
  /**
   * Under random noise, a request for a single run: its `number` among the tree's runs, from 0, and which side it
   * serves as.
   */
  run: z.object({ as: Side, number: z.int() }).optional(),
});
export type EvaluationRequest = z.infer<typeof EvaluationRequest>;

/** Why a tree may not land, whatever it scores. `text` follows "it", as in "it conflicts in a.txt". */
export const Obstacle = z.object({ cause: RefusalCause, text: z.string() });
export type Obstacle = z.infer<typeof Obstacle>;

/** A tree that a pull request could put on main. */
export const Candidate = Revision.extend({ obstacle: Obstacle.optional() });
export type Candidate = z.infer<typeof Candidate>;

/** A pull request on top of main, or of the car ahead of it in the merge train. `own` is left out if it is `merged`. */
export const Car = z.object({ merged: Candidate, own: Candidate.optional() });
export type Car = z.infer<typeof Car>;

/** The part of a receipt that the journal keeps. */
export const Journalled = Predicate.pick({
  commit: true,
  score: true,
  kind: true,
  evaluation: true,
  lane: true,
  samples: true,
  format: true,
  verdict: true,
  reuses: true,
  continues: true,
  retried: true,
  isolation: true,
  metrics: true,
  checks: true,
  guard_tests: true,
  incremental: true,
  calibration: true,
  context: true,
  place: true,
  image: true,
});

/** What an evaluation showed beyond its receipt. In a run with hidden data or a holdout, lanes do not see it. */
export const OwnersNotes = z.object({
  /** How often the output gave a score. */
  printed: z.int().optional(),
  /** All the metrics of a run beside hidden data, and of main's runs. */
  metrics: Metrics.optional(),
  main_metrics: Metrics.optional(),
  table: Table.optional(),
  /** Of its last run: the curves, the end of what it printed, and what it left in `PFC_OUT`. */
  curves: Curves.optional(),
  output: z.string().optional(),
  outputs: Outputs.optional(),
  /** The metrics of `table`, where a new evaluator has fixed them anew. */
  names: z.array(z.string()).optional(),
});
export type OwnersNotes = z.infer<typeof OwnersNotes>;

export const Deliverable = z.object({
  id: z.string(),
  lane: z.string(),
  commit: ObjectId,
  title: z.string(),
  integration_notes: z.string(),
  artifacts: z.array(z.string()),
});
export type Deliverable = z.infer<typeof Deliverable>;

export const EndReason = z.enum(["budget", "finished", "user", "held", "error"]);
export type EndReason = z.infer<typeof EndReason>;

export const Ending = z.object({
  reason: EndReason,
  message: z.string(),
  /** The setting to raise, for the run to go on. */
  limit: z
    .enum(["budget.duration", "budget.cost", "budget.turns", "rounds", "minutes", "target", "patience"])
    .optional(),
});
export type Ending = z.infer<typeof Ending>;

export const StreamPosition = z.object({ offset: z.int(), print: z.string(), skipping: z.boolean() });
export type StreamPosition = z.infer<typeof StreamPosition>;

/** Someone put the merge label on a pull request of the forge, while its head was `commit`. */
export const Approval = z.object({ number: z.int(), commit: z.string(), by: z.string() });
export type Approval = z.infer<typeof Approval>;

/** What a run that was started with `--after` took over. */
export const Inheritance = z.object({
  run: z.string(),
  /** The workspace's own files at the start. The baseline is their merge with that run's main. */
  workspace: ObjectId,
  /** If the baseline has files that an earlier run's preparer made: the commit before the one that adds them. */
  unprepared: ObjectId.optional(),
  /** Whether that run's scores mean something else than this one's. */
  other_policy: z.boolean(),
  rules: z.array(z.object({ id: z.int(), lane: z.string().optional(), text: z.string() })),
  reverts: z.array(
    z.object({
      commit: ObjectId,
      title: z.string(),
      how: z.enum(["merge", "push", "adoption"]),
      displaced: z.array(ObjectId),
      reason: z.string(),
    }),
  ),
  /** For the planner, a line each. */
  worked: z.array(z.string()),
  lost: z.array(z.string()),
});
export type Inheritance = z.infer<typeof Inheritance>;

function event<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): z.ZodObject<{ type: z.ZodLiteral<T> } & S> {
  return z.object({ type: z.literal(type), ...shape });
}

const lane = z.string();
const session = z.string();
const pr = z.int();
const evaluation = z.int();
const reason = z.string();
const start = {
  task: z.string(),
  settings: Settings,
  cast: z.record(z.string(), Agent),
  /** For `pfc prepare`: the run ends once its evaluator is prepared. */
  only_prepare: z.boolean().optional(),
};
const sessionStart = {
  session,
  role: z.string(),
  agent: z.string(),
  worker: z.string(),
  metering: Metering.optional(),
};
const sessionEnd = {
  session,
  role: z.string(),
  outcome: Outcome,
  error: z.string().optional(),
  /** Why the agent could not reach its model. Released journals fix this field's name. */
  hitch: ProviderProblem.optional(),
  metering: Metering.optional(),
};
const audit = { audit: z.string(), revision: z.int() };
const auditScope = { ...audit, triggers: z.array(Trigger), targets: z.array(lane), causes: z.array(Cause) };
const description = { title: z.string(), hypothesis: z.string() };

export const NewEvent = z.discriminatedUnion("type", [
  event("run_started", {
    run_id: z.string(),
    flow: z.string(),
    ...start,
    workspace: Workspace,
    baseline: Revision,
    ledger: ObjectId,
    after: Inheritance.optional(),
    /** Since format 4. It becomes the policy's key of that name. */
    strict: z.literal(true).optional(),
  }),
  event("run_resumed", { ...start, workspace: Workspace.optional() }),
  event("run_stopping", { ...Ending.shape, now: z.boolean() }),
  event("run_ended", Ending.shape),

  event("session_started", { ...sessionStart, purpose: z.enum(["prepare", "plan", "audit", "review"]) }),
  event("session_ended", sessionEnd),
  // The baseline's score has turned out to be a time, and nothing compares behaviour. That evaluation is not signed.
  event("preparation_wanted", { evaluation }),
  // What a preparer's session left in `.pfc/`. With a valid `reply`, pfc now tests that.
  event("preparation_left", { files: PreparedFiles, reply: PreparerReply.optional() }),
  event("trial_answered", TrialResult.shape),
  event("preparation_rejected", { reason }),
  event("prepared", { ...Draft.shape, from: ObjectId, baseline: Revision, trials: z.array(TrialResult) }),
  event("planned", {
    lanes: z.array(z.object({ lane, mission: Mission })),
    policy: Policy.optional(),
    ...SharedPlan.shape,
  }),
  event("plan_rejected", { reason }),
  event("turn_started", { ...sessionStart, lane, turn: z.int() }),
  event("turn_ended", {
    ...sessionEnd,
    lane,
    turn: z.int(),
    report: Report.optional(),
    saved: Saved.optional(),
    deliverable: Deliverable.optional(),
    refused_write: z.string().optional(),
  }),
  event("checkpoint_saved", { lane, turn: z.int().optional(), report: Report }),
  event("spent", { session, payer: z.string(), model: z.string(), usd: z.number() }),
  event("interjected", { session, text: z.string() }),
  // With `rule`, the note stands under that number until it is dropped.
  event("steered", { lane: lane.optional(), text: z.string(), rule: z.int().optional() }),
  event("rule_dropped", { rule: z.int(), lane: lane.optional(), text: z.string() }),
  event("lane_held", { lane, reason }),
  event("lane_released", { lane }),
  event("artifact_stored", { id: z.string(), lane, name: z.string(), bytes: z.int(), about: z.string().optional() }),

  event("evaluation_requested", { evaluation, ...EvaluationRequest.shape }),
  event("evaluation_hurried", { evaluation }),
  event("evaluation_started", { evaluation, worker: z.string(), plan: PairPlan.optional() }),
  // The lane that asked for the evaluation has gone, and the merge train still wants the result.
  event("evaluation_handed_over", { evaluation }),
  event("evaluation_cancelled", { evaluation }),
  event("evaluation_retried", { evaluation, reason, fault: z.enum(["machine", "main", "car"]).optional() }),
  // The evaluation ran into eval_timeout. Its pull request goes to the back, and is tried once more there.
  event("evaluation_timed_out", { evaluation, reason }),
  event("evaluation_dropped", { evaluation, reason, fault: z.enum(["metric_missing", "probe"]).optional() }),
  event("receipt_issued", {
    receipt: z.string(),
    tree: ObjectId,
    ...Journalled.shape,
    failure: z.object({ stage: Stage, detail: z.string(), ...FailureKind.shape }).optional(),
    worker: z.string().optional(),
    against: ObjectId.optional(),
    against_commit: ObjectId.optional(),
    main_samples: z.array(z.number()).optional(),
    main_metrics: Metrics.optional(),
    /** How far apart the guarded metrics lay in its runs. */
    scatter: Metrics.optional(),
    for_owner: OwnersNotes.optional(),
    /** How long its last run took, and its processor time. */
    run: Execution.pick({ ms: true, cpu_ms: true }).optional(),
    ledger: ObjectId,
  }),
  // What the baseline printed, just before its receipt: a benchmark tool's suite, and the metrics that every tree must have.
  event("workloads_fixed", { suite: SuiteTool.optional(), ...Columns.shape }),
  // What pfc protects by convention, found just before the baseline is measured.
  event("protection_found", { globs: z.array(z.string()), fixed_seed: FixedSeed.optional() }),
  // The ledger has a commit with no receipt that can be read.
  event("receipt_skipped", { ledger: ObjectId }),
  event("behaviour_compared", { tree: ObjectId, oracle: ObjectId, compared: Compared }),
  // Ends an evaluation that only compared behaviour. `stuck` says why it could not.
  event("behaviour_tested", { evaluation, stuck: reason.optional() }),
  // Main differs from the baseline, and pfc could not take that out.
  event("behaviour_unmended", { reason }),
  event("holdout_measured", {
    evaluation,
    tree: ObjectId,
    samples: z.array(z.number()),
    /** Under noise, the runs of the tree that it would replace. */
    main_samples: z.array(z.number()),
    seed: z.int().optional(),
    failure: z.string().optional(),
    /** The failure is that of the tree that it would replace. */
    main_failed: z.boolean().optional(),
    outputs: Outputs.optional(),
  }),
  event("merge_review_opened", { pr, work: ObjectId, base: ObjectId, commit: ObjectId, receipt: z.string() }),
  event("merge_reviewed", { pr, work: ObjectId, verdict: z.enum(["pass", "veto", "skipped", "unavailable"]), reason }),
  // Nothing waits for the review any more. That says nothing of the tree.
  event("merge_review_closed", { pr, reason }),
  // Between these two events, the merge train stands still.
  event("owner_step_requested", {}),
  event("owner_step_ended", {}),
  event("main_probed", { evaluation, failure: reason.optional() }),
  // `changed` names the paths in which it differs from the context of earlier measurements.
  event("context_seen", { kind: ContextKind, context: Context, changed: z.array(z.string()) }),
  // What runs from before format 4 have in its place.
  event("links_seen", {
    worker: z.string(),
    digest: z.string(),
    changed: z.boolean(),
    /** An outside file that a command names. Without it, the digest is that of the linked data. */
    path: z.string().optional(),
    /** The file belongs to the holdout, and not to the evaluator. */
    holdout: z.boolean().optional(),
  }),
  event("slots_changed", { slots: z.int() }),
  event("car_built", { pr, base: ObjectId, ...Car.shape }),
  event("tree_refused", { lane, tree: ObjectId, reason }),

  event("pr_opened", { pr, lane, branch: z.string(), ...Revision.shape, ...description }),
  event("pr_updated", { pr, ...Revision.shape, ...description }),
  event("pr_ready", { pr }),
  event("pr_merged", { pr, commit: ObjectId, score: z.number(), receipt: z.string(), reason }),
  event("pr_refused", {
    pr,
    reason,
    cause: RefusalCause.optional(),
    score: z.number().nullable(),
    receipt: z.string().optional(),
    checks: z.array(Check).optional(),
  }),
  // `lacked` says what becomes of a change that the newer pull request does not have.
  event("pr_replaced", { pr, reason, lacked: z.enum(["returns", "dropped"]).optional() }),
  event("pr_closed", { pr, reason }),
  event("branch_deleted", { branch: z.string() }),
  event("main_moved", {
    ...Revision.shape,
    score: z.number(),
    receipt: z.string(),
    how: z.enum(["merge", "push", "adoption"]),
    lane: lane.optional(),
    pr: pr.optional(),
    title: z.string(),
    verdict: Comparison.optional(),
    files: z.array(z.string()),
    evaluator_files: z.array(z.string()),
    lines: z.object({ added: z.int(), removed: z.int() }).optional(),
    displaced: z.array(ObjectId),
    /**
     * The `displaced` steps whose files this step rewrote completely, so that nothing of them is worth applying again.
     */
    overtaken: z.array(ObjectId).optional(),
    retried: z.int().optional(),
    checks: z.array(Check).optional(),
    metrics: Metrics.optional(),
    owner: OwnerChange.optional(),
  }),

  event("review_requested", { targets: z.array(lane), reason }),
  event("external_event", {
    id: z.string(),
    kind: z.string(),
    summary: z.string(),
    evidence: z.array(z.string()),
    lanes: z.array(lane),
  }),
  event("external_skipped", { reason, malformed: z.boolean() }),
  event("external_read", { path: z.string(), position: StreamPosition }),
  event("audit_opened", auditScope),
  event("audit_revised", auditScope),
  event("audit_decided", { ...audit, lanes: z.array(AuditVerdict) }),
  event("audit_abandoned", { ...audit, reason }),
  event("deliverable_refused", { lane, deliverable: z.string(), reason }),
  event("integration_queued", { lane, deliverable: Deliverable, priority: z.int(), mission: Mission }),
  event("integration_started", { deliverable: z.string() }),
  event("integration_ended", { deliverable: z.string(), lane, result: z.enum(["integrated", "rejected"]), reason }),

  // `target` is a digest, since a webhook's URL is a secret.
  event("notified", { target: z.string(), keys: z.array(z.string()) }),

  event("round_started", { round: z.int(), lanes: z.array(lane) }),

  event("bridge_delivery", { id: z.string(), digest: z.string(), approval: Approval.optional() }),
  event("bridge_commanded", { comment: z.number(), measure: ObjectId.optional(), refused: z.string().optional() }),
  event("bridge_posted", { number: z.int(), digest: z.string(), decided: pr.optional() }),
  event("bridge_paused", { reason: reason.optional() }),
]);

/** An event before the journal has numbered it. */
export type NewEvent = z.infer<typeof NewEvent>;

/** `elapsed_ms` is the run's own clock. It stands still while no server runs, and ignores the wall clock's jumps. */
export const Stamp = z.object({ seq: z.int(), at: z.string(), elapsed_ms: z.number() });
export type Stamp = z.infer<typeof Stamp>;

export type RunEvent = Stamp & NewEvent;
export type EventOf<T extends NewEvent["type"]> = Extract<RunEvent, { type: T }>;

export const RunEvent: z.ZodType<RunEvent> = z
  .unknown()
  .transform((json) => ({ ...Stamp.parse(json), ...NewEvent.parse(json) }));
