import * as z from "zod";
import { CheckStatus } from "../../../receipts/checks.ts";
import { Flag } from "../figures/flags.ts";
import { Confirmed, Result } from "../figures/overall-gain.ts";
import { Workloads } from "../figures/workloads.ts";

const score = z.number().nullable();

export const PullStatus = z.object({
  id: z.int(),
  lane: z.string(),
  branch: z.string(),
  state: z.enum(["draft", "ready", "merged", "refused", "replaced", "closed"]),
  score,
  reason: z.string().nullable(),
  title: z.string(),
  hypothesis: z.string(),
  commit: z.string(),
  receipt: z.string().nullable(),
  /** Its state in one word, which may also be `reverted`, `undecided` or `tied`. */
  outcome: z.string(),
  /** Against main, as it stood when the pull request was decided. Empty if the two were not compared. */
  gain_text: z.string(),
  /** A code for why it was refused. */
  cause: z.string().nullable(),
  /** The owner's reason, once it has been reverted. */
  reverted: z.string().nullable(),
  /** While it is ready: its place in line, from 1, and what it waits for. */
  place: z.int().nullable(),
  waits_for: z.string().nullable(),
  checks: z.array(CheckStatus),
});
export type PullStatus = z.infer<typeof PullStatus>;

/** One pull request by itself. A list of them leaves these parts out. */
export const PullDetails = PullStatus.extend({
  workloads: Workloads.optional(),
  /** The end of what its evaluator printed. Null when that is hidden. */
  output: z.string().nullish(),
});
export type PullDetails = z.infer<typeof PullDetails>;

export const LaneStatus = z.object({
  name: z.string(),
  state: z.enum(["idle", "working", "waiting", "paused", "held"]),
  turns: z.int(),
  mission: z.string().nullable(),
  activity: z.string(),
  /** What it says that it is working on. */
  idea: z.string().nullable(),
  best: score,
  session: z.string().nullable(),
});
export type LaneStatus = z.infer<typeof LaneStatus>;

/** A ready pull request in the merge train. */
export const InLine = z.object({
  pr: z.int(),
  waits_for: z.enum(["baseline", "ahead", "slot", "measurement", "review", "decision", "owner"]),
  checks: z.array(CheckStatus).optional(),
});
export type InLine = z.infer<typeof InLine>;

export const RuleStatus = z.object({ id: z.int(), lane: z.string().nullable(), text: z.string() });
export type RuleStatus = z.infer<typeof RuleStatus>;

export const EvaluationStatus = z.object({ id: z.int(), lane: z.string().nullable(), text: z.string() });
export type EvaluationStatus = z.infer<typeof EvaluationStatus>;

/** The part of the status that is not in the journal: where the run is kept, and what its live server sees. */
export const LiveStatus = z.object({
  state: z.enum(["running", "stopping", "ended", "crashed"]),
  dir: z.string(),
  url: z.string().nullable(),
  git_url: z.string().nullable(),
  repo: z.string(),
  key: z.string(),
  elapsed_ms: z.number(),
  workers: z.array(z.object({ name: z.string(), jobs: z.array(z.string()), running: z.array(z.string()) })),
  /** The kinds of job that wait, and that no worker takes. */
  unserved: z.array(z.object({ kind: z.string(), waiting: z.int() })),
  warnings: z.array(z.string()),
  line: z.array(InLine),
  /** The evaluations that are running. */
  evaluations: z.array(EvaluationStatus),
});
export type LiveStatus = z.infer<typeof LiveStatus>;

export const Attention = z.object({
  code: z.enum([
    ...(["crashed", "lane_held", "provider_spent", "wrong_model", "evaluator_broken", "outputs_lost"] as const),
    ...(["guard_broken", "no_worker", "audit_abandoned", "flagged_merge", "no_gain", "main_differs"] as const),
    "write_refused",
  ]),
  text: z.string(),
  lane: z.string().nullable(),
});
export type Attention = z.infer<typeof Attention>;

/** One line of the answer to "can I take this?". */
export const Line = z.object({
  code: z.enum([
    "score",
    "holdout",
    "guard",
    "behaviour",
    "taken_out",
    "workloads",
    "read_first",
    "prepared",
    "enough",
  ]),
  text: z.string(),
  tone: z.enum(["warn", "bad"]).nullable(),
});
export type Line = z.infer<typeof Line>;

/** How much is used of one limit, ready to show. */
export const Gauge = z.object({
  name: z.enum(["Time", "Cost", "Turns a lane", "Round"]),
  used: z.string(),
  limit: z.string().nullable(),
  share: score,
});
export type Gauge = z.infer<typeof Gauge>;

export const Status = z.object({
  run_id: z.string(),
  label: z.string().nullable(),
  /** What needs the owner. */
  attention: z.array(Attention),
  /** The agents that fill its roles. */
  cast: z.array(z.string()),
  flow: z.string(),
  /** Whether the flow has pull requests, and whether it has audits. */
  gated: z.boolean(),
  audited: z.boolean(),
  ...LiveStatus.shape,
  task: z.string(),
  message: z.string().nullable(),
  goal: z.enum(["min", "max"]).nullable(),
  cost_usd: z.number(),
  /** The agents whose spending `cost_usd` lacks, in part or in whole. */
  cost_unknown: z.array(z.string()),
  budget: z.object({ duration_ms: score, cost_usd: score, turns: score }),
  gauges: z.array(Gauge),
  headline: z.array(Line),
  result: Result.nullable(),
  /** What became of the pull requests. `refused` leaves out those that noise or the machine left `undecided`. */
  counts: z.record(
    z.enum(["merged", "taken_out_by_owner", "taken_out_by_pfc", "refused", "undecided", "waiting"]),
    z.int(),
  ),
  baseline: z.object({ commit: z.string(), score }),
  /** The adoption that last changed the evaluator. Gains count from it, since the baseline's score no longer compares. */
  rescored: z.object({ commit: z.string(), score: z.number() }).nullable(),
  rules: z.array(RuleStatus),
  main: z.object({ commit: z.string(), tree: z.string(), score }),
  /** Main's score under the gate; otherwise the best lane's. */
  best: score,
  gain_text: z.string().nullable(),
  /** Whether scores vary from run to run. `best` and the baseline's score then do not compare. */
  noisy: z.boolean(),
  confirmed: Confirmed.nullable(),
  /** The holdout's score for what gains count from, and for main. Lanes get null. */
  holdout: z.object({ baseline: score, main: score, result: Result.nullable() }).nullable(),
  /** Each guard, as main stands. */
  guards: z.array(
    z.object({
      guard: z.string(),
      metric: z.string(),
      value: score,
      limit: score,
      holds: z.boolean(),
      text: z.string(),
    }),
  ),
  /** The latest flags of the merges that main has. */
  flags: z.array(Flag.extend({ pr: z.int().nullable(), commit: z.string() })),
  lanes: z.array(LaneStatus),
  prs: z.array(PullStatus),
});
export type Status = z.infer<typeof Status>;
