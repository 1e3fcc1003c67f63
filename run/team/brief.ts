import * as z from "zod";
import { Policy } from "../../receipts/policy.ts";
import { Metrics } from "../../score/schemas.ts";
import { Deliverable, Inheritance, Trigger } from "../events.ts";
import { PreparedSettings } from "../prepare/preparation.ts";
import { Workload } from "../views/figures/workloads.ts";
import { Loser } from "../views/report/losers.ts";
import { Mission, Purpose, Report, SharedPlan } from "./replies.ts";

const score = z.number().nullable();

/** Lanes are shown every workload of a suite that has no more than this. */
export const SMALL_SUITE = 40;

export const Standing = z.object({ lane: z.string(), score: z.number(), commit: z.string(), receipt: z.string() });
export type Standing = z.infer<typeof Standing>;

/** The facts of one session's prompt. A `cmd` agent gets them as JSON, in `PFC_CONTEXT`. */
export const Brief = z.object({
  purpose: Purpose,
  flow: z.string(),
  gated: z.boolean(),
  task: z.string(),
  lanes: z.array(z.string()),
  role: z.string(),
  lane: z.string().optional(),
  turn: z.int().optional(),
  mission: Mission.nullable(),
  /** The lane has reported that its mission has nothing left: in its last turn, or before that. */
  exhausted: z.enum(["now", "earlier"]).optional(),
  /** How many of the lane's changes have landed since it was given its mission. */
  landed: z.int().optional(),
  /** The lane grows a rival design beside main's. */
  own_line: z.boolean().optional(),
  /** The run that this one follows. Only the planner gets the lists. */
  after: Inheritance.pick({ run: true, other_policy: true, worked: true, lost: true }).optional(),
  /** What the other lanes are on, so that this one does not repeat it. */
  missions: z.array(
    z.object({
      lane: z.string(),
      title: z.string(),
      /** Its mission is over, or it will take no more turns. */
      over: z.boolean().optional(),
      idea: z.string().optional(),
      /** What it has changed in its clone and not yet merged. */
      files: z.array(z.string()).optional(),
    }),
  ),
  ...SharedPlan.shape,
  /** The latest artifacts that lanes have described. */
  artifacts: z.array(z.object({ id: z.string(), lane: z.string(), name: z.string(), about: z.string() })).optional(),
  /** Work that is behind main, and got better with its last step. */
  climbing: z.array(Loser).optional(),
  /** The evaluator has GPUs of its own. */
  gpus: z.boolean().optional(),
  policy: Policy.optional(),
  needs_evaluator: z.boolean(),
  /** For the preparer: the owner's settings, those of its own last try, and the folders of packages that it may link. */
  prepare: z
    .object({
      given: PreparedSettings,
      earlier: PreparedSettings.optional(),
      environments: z.array(z.string()).optional(),
    })
    .optional(),
  noisy: z.boolean(),
  /** How much two runs of one tree differ, and the least gain that can be shown, as shares of the score. */
  noise: z.object({ noise: z.number(), least_gain: z.number() }).optional(),
  gain_text: z.string().nullable(),
  baseline: z.object({ commit: z.string(), score }),
  /** Main's score when the owner last changed the evaluator. The baseline's does not compare with later ones. */
  rescored: z.number().optional(),
  /** The owner's standing rules. */
  rules: z.array(z.string()),
  /** What the owner has reverted, and why. */
  reverts: z.array(z.object({ what: z.array(z.string()), reason: z.string() })),
  main: z.object({ commit: z.string(), score }),
  /** Main's named metrics. */
  metrics: Metrics.optional(),
  /** Of a suite: main's largest workloads, which are all of a small suite, and those that have changed most. */
  workloads: z.object({ slowest: z.array(Workload), moved: z.array(Workload), total: z.int() }).optional(),
  give_up: z.array(z.string()).optional(),
  /** Whether a reviewer reads each win. */
  reviewed: z.boolean(),
  review: z.object({ pr: z.int(), lane: z.string(), title: z.string(), hypothesis: z.string() }).optional(),
  submodules: z.array(z.string()),
  leaderboard: z.array(Standing),
  partner_report: Report.optional(),
  /** Why the session before this one gave no valid reply. */
  previous_error: z.string().optional(),
  reports: z.array(
    z.object({
      lane: z.string(),
      turn: z.int().optional(),
      status: Report.shape.status.optional(),
      summary: z.string(),
      share: z.string().optional(),
      deliverable: Deliverable.optional(),
    }),
  ),
  reports_omitted: z.int(),
  tried: z.array(
    z.object({
      pr: z.int(),
      lane: z.string(),
      title: z.string(),
      hypothesis: z.string(),
      state: z.string(),
      undecided: z.boolean(),
      /** Whether `reports` or `gains` mentions this pull request too. */
      repeated: z.boolean(),
      reason: z.string(),
    }),
  ),
  /** Commits that were measured, lost and never submitted. With `tried`, there are 20 at most. */
  losers: z.array(Loser),
  /** The latest moves of main. */
  gains: z.array(z.object({ commit: z.string(), title: z.string(), score: z.number(), lane: z.string().optional() })),
  budget: z.object({
    turn_timeout: z.string(),
    time_left: z.string().optional(),
    usd_left: z.number().optional(),
    /** After this turn. For the planner, of each lane. */
    turns_left: z.int().optional(),
  }),
  integration: Deliverable.optional(),
  round: z
    .object({ number: z.int(), of: z.int(), stance: z.enum(["builder", "skeptic"]), shares: z.array(z.string()) })
    .optional(),
  audit: z
    .object({
      id: z.string(),
      revision: z.int(),
      triggers: z.array(Trigger),
      targets: z.array(z.string()),
      reasons: z.array(z.string()),
    })
    .optional(),
});
export type Brief = z.infer<typeof Brief>;
