import * as z from "zod";
import { Observed } from "../receipts/context.ts";
import { Policy } from "../receipts/policy.ts";
import { Execution, FailureKind, ObjectId, Outputs, Predicate, Retry, Stage } from "../receipts/statement.ts";
import { Metering, Outcome, ProviderProblem, Saved, Workspace } from "../run/events.ts";
import { Compared, Input } from "../run/judging/behaviour.ts";
import { PreparedFiles } from "../run/prepare/preparation.ts";
import { Brief } from "../run/team/brief.ts";
import type { CalibrationRun } from "../score/deciding/calibration.ts";
import { Sampling } from "../score/deciding/sampling.ts";
import { usualMetrics } from "../score/metrics.ts";
import { ScoreFormat } from "../score/reading/format.ts";
import { Columns, Curves, Metrics, Side, Table } from "../score/schemas.ts";
import { SuiteTool } from "../score/suites/tools.ts";
import { Agent } from "../settings/agents.ts";
import { Settings } from "../settings/settings.ts";

// What a worker is told when it claims a job, and what it answers.

const common = { job: z.string(), settings: Settings, workspace: Workspace };

export const SessionOrder = z.object({
  kind: z.literal("session"),
  ...common,
  agent: Agent,
  brief: Brief,
  skill: z.string(),
  /** The agent's own token, good for this session only. */
  token: z.string(),
  timeout_ms: z.number(),
  /** The most that this session may spend. */
  allowance_usd: z.number().optional(),
  place: z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("clone"),
      saved: Saved.optional(),
      /** The lane's last turn died before it was saved, so its clone may hold newer files than the server has. */
      unsaved: z.boolean(),
      follow_main: z.boolean(),
      /** The commit to which the lane's files are reset. Their old state is kept on a branch. */
      start_from: ObjectId.optional(),
      commit_work: z.boolean(),
      /** For a preparer: what its last try left in `.pfc/`. */
      prepared: PreparedFiles.optional(),
    }),
    z.object({ kind: z.literal("workspace"), saved: Saved.optional() }),
    z.object({ kind: z.literal("packet"), files: z.record(z.string().regex(/^[\w][\w.-]*$/), z.string()) }),
  ]),
});
export type SessionOrder = z.infer<typeof SessionOrder>;

/** What an evaluation must compare with the commit `oracle`: the `kept` inputs first, and then so many fresh `seeds`. */
export const SameOrder = z.object({
  oracle: ObjectId,
  kept: z.array(Input),
  seeds: z.int(),
  /** No further fresh seed is begun after this long. */
  time_ms: z.number(),
  /** How long the baseline has taken for one seed. */
  usual_ms: z.number().optional(),
  /** Also compare the result of each timed run. */
  timed: z.boolean().optional(),
  /** Take no score. */
  only: z.boolean().optional(),
});
export type SameOrder = z.infer<typeof SameOrder>;

/** `commit` has every open file spoiled, and `files` names some of them. `named` are protected because a command names them. */
export const ProbeOrder = z.object({ commit: ObjectId, files: z.string(), named: z.array(z.string()) });
export type ProbeOrder = z.infer<typeof ProbeOrder>;

export const EvaluationOrder = z.object({
  kind: z.literal("evaluation"),
  ...common,
  commit: ObjectId,
  policy: Policy,
  /** A lane's own command, which runs in place of the policy's check and evaluator. */
  command: z.string().optional(),
  /** Run the policy's holdout in place of its check and evaluator. */
  holdout: z.boolean().optional(),
  format: ScoreFormat.optional(),
  sampling: Sampling,
  same: SameOrder.optional(),
  probe: ProbeOrder.optional(),
  /** The files of a holdout that a preparer wrote. No tree has them. */
  holdout_files: PreparedFiles.optional(),
  /** The tree has passed its check, in the evaluation that this one continues. */
  checked: z.boolean().optional(),
  /** How often this work has failed its check since it last passed. */
  check_failures: z.int().optional(),
  /** Given when the score is noisy: how long a run of the baseline took, and how many cores it used. */
  timing: z.object({ ms: z.number(), cores: z.int() }).optional(),
  /**
   * The guards that have no noise, and the values that they refer to. A tree that breaks one is measured no further.
   */
  guards: z.object({ exact: z.array(z.string()), main: Metrics.optional(), baseline: Metrics.optional() }).optional(),
  /**
   * The names of the workloads and guarded metrics, as the baseline printed them. With `discover`, they are read from
   * this tree instead.
   */
  columns: Columns.optional(),
  discover: z.boolean().optional(),
  /** The table of the evaluation that this one continues. */
  earlier_table: Table.optional(),
  /** Two builds of one tree differ in speed, so every run gets a new build. */
  rebuild: z.boolean().optional(),
  /** A command that times out is not run again now, since pull requests wait behind it. */
  one_timeout: z.boolean().optional(),
  /** The commit of main from whose build `setup` may start. */
  build_from: ObjectId.optional(),
  /**
   * The rules that stop a hopeless run of the candidate, and the curves of main and the baseline that they refer to.
   */
  give_up: z.object({ rules: z.array(z.string()), main: Curves.optional(), baseline: Curves.optional() }).optional(),
  /** How long a run of main takes. */
  usual_ms: z.number().optional(),
  /** The digest that the policy's image had at the baseline. */
  image: z.string().optional(),
  /** Seeds to use again, in place of fresh ones. */
  seeds: z.array(z.int()).optional(),
});
export type EvaluationOrder = z.infer<typeof EvaluationOrder>;

export const Order = z.discriminatedUnion("kind", [SessionOrder, EvaluationOrder]);
export type Order = z.infer<typeof Order>;

export const SessionResult = z.object({
  kind: z.literal("session"),
  outcome: Outcome,
  /** JSON text, which the server checks. */
  reply: z.string().optional(),
  /** What a preparer left in `.pfc/`. */
  files: PreparedFiles.optional(),
  error: z.string().optional(),
  saved: Saved.optional(),
  hitch: ProviderProblem.optional(),
  /** The first folder in which the sandbox refused a write. */
  refused_write: z.string().optional(),
  metering: Metering.optional(),
});
export type SessionResult = z.infer<typeof SessionResult>;

export const Measured = z.object({
  kind: z.literal("measured"),
  ...Predicate.pick({ sandbox: true, place: true, image: true }).shape,
  executions: z.array(Execution),
  format: ScoreFormat.optional(),
  failure: z.object({ side: Side, stage: Stage, detail: z.string(), ...FailureKind.shape }).optional(),
  retried: z.array(Retry),
  /** Which command the probe found not to run the lanes' code, and the likely cause. */
  blind: z.string().optional(),
  same: Compared.extend({ oracle: ObjectId }).optional(),
  /** How often the candidate's output gave a score. */
  printed: z.int().optional(),
  /** Left out for a lane's own command. */
  observed: Observed.optional(),
  /** Each workload's result over all runs, including those of the evaluation that this one continues. */
  table: Table.optional(),
  /** For an order with `discover`: which benchmark tool printed the output, and the names of the rows of `table`. */
  found: z.object({ suite: SuiteTool.optional(), names: z.array(z.string()) }).optional(),
  incremental: z.boolean().optional(),
  /** Of the candidate's last run: its curves, the end of what it printed, and what it left in `PFC_OUT`. */
  curves: Curves.optional(),
  output: z.string().optional(),
  outputs: Outputs.optional(),
});
export type Measured = z.infer<typeof Measured>;

/** `broken` is the machine's failure, and says nothing of the candidate. */
export const Result = z.discriminatedUnion("kind", [
  SessionResult,
  Measured,
  z.object({ kind: z.literal("broken"), error: z.string() }),
]);
export type Result = z.infer<typeof Result>;

export function samplesOf(executions: Execution[], side: Execution["side"]): number[] {
  return executions.flatMap((one) => (one.side === side && one.score !== undefined ? [one.score] : []));
}

export function calibrationRuns(executions: Execution[]): CalibrationRun[] {
  return executions.flatMap(({ score, seed = 0, build, ms }) =>
    score === undefined ? [] : [{ score, seed, build, ms }],
  );
}

export function runsOf(executions: Execution[], side: Execution["side"]): (Metrics | undefined)[] {
  return executions.filter((one) => one.side === side && one.score !== undefined).map(({ metrics }) => metrics);
}

export function metricsIn(executions: Execution[], side: Execution["side"]): Metrics | undefined {
  return usualMetrics(runsOf(executions, side));
}
