import * as z from "zod";
import type { Policy } from "../receipts/policy.ts";
import { FLOW_ALIASES, FLOWS } from "../run/flow-names.ts";
import {
  choice,
  duration,
  flag,
  glob,
  innerPath,
  list,
  number,
  pattern,
  positive,
  text,
  timeout,
  variableName,
  webAddress,
} from "./types.ts";

export const goal = choice(["min", "max"], {
  minimize: "min",
  minimise: "min",
  minimum: "min",
  maximize: "max",
  maximise: "max",
  maximum: "max",
});

function fixed(value: boolean): z.ZodType<boolean> {
  return flag
    .refine((given) => given === value, `is fixed at ${value}`)
    .default(value)
    .describe(`Fixed at ${value}.`);
}

export const Provider = z.strictObject({
  base_url: webAddress.describe("The endpoint."),
  api_key_env: variableName.optional().describe("The name of the variable that holds its key."),
  bearer: flag.optional().describe("For claude: send the key as a Bearer token, as some gateways want."),
});
export type Provider = z.infer<typeof Provider>;

export const Price = z.strictObject({
  input: number(0, 1e6),
  output: number(0, 1e6),
  cache_read: number(0, 1e6).optional(),
  cache_write: number(0, 1e6).optional(),
});
export type Price = z.infer<typeof Price>;

const branchName = text.regex(/^\w[\w./-]*$/, "must be a branch's name");

export const BridgeSettings = z.strictObject({
  kind: choice(["github", "gitea"]).describe("Which forge."),
  repo: text.regex(/^[\w.-]+\/[\w.-]+$/, "must be OWNER/NAME").describe("The repository, as OWNER/NAME."),
  url: webAddress.default("https://github.com").describe("The forge's web address."),
  api_url: webAddress.optional().describe("Its API, if not at the usual place."),
  branch: branchName.optional().describe("The branch that people work on, if not the default one."),
  main_branch: branchName.default("pfc/main").describe("Where main is mirrored."),
  receipts_branch: branchName.default("receipts").describe("Where the receipts are mirrored."),
  direct: flag.default(false).describe("Push main straight to the branch that people work on."),
});
export type BridgeSettings = z.infer<typeof BridgeSettings>;

const dollars = z.preprocess((value) => (typeof value === "string" ? value.replace(/^\$/, "") : value), positive(1e9));

const COMMON = {
  flow: choice([...FLOWS], FLOW_ALIASES)
    .default("git-pr")
    .describe("The flow."),
  agents: list().default([]).describe("Agents, as for -a: [ROLE=]CLI[@PROVIDER]/MODEL[:EFFORT]."),
  eval: text.optional().describe("Shell command that measures a tree. It must exit 0."),
  goal: goal.optional().describe("Whether a lower or a higher score is better. Required with eval."),
  metric: pattern.optional().describe("Regular expression; the first group of its last match on stdout is the score."),
  comma: choice(["thousands", "decimal"]).optional().describe("What a comma in a score means."),
  check: text.optional().describe("Command that must also pass."),
  setup: text.optional().describe("Command that prepares a checkout, outside the measurement."),
  setup_inputs: list(glob)
    .default([])
    .describe("Globs of all that setup reads. Trees that agree in these share its output."),
  paths: list(glob).default([]).describe("Globs: the only paths that lanes may change."),
  protect: list(glob).default([]).describe("Globs: paths that lanes may not change."),
  link: list(innerPath).default([]).describe("Ignored paths of the workspace, shown read-only in every checkout."),
  repeats: z
    .union([choice(["auto"]), number(1, 1000, true)], "must be auto or a whole number from 1 to 1000")
    .default("auto")
    .describe("Measurements per side."),
  min_improvement: z
    .preprocess(
      (value) => String(value).replace(/\s/g, ""),
      z.string().regex(/^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?$/i, "must be a number, or a percentage such as 0.5%"),
    )
    .overwrite((value) => `${Number.parseFloat(value)}${value.endsWith("%") ? "%" : ""}`)
    .default("0")
    .describe("The least gain that counts: absolute, or such as 0.5%."),
  eval_timeout: timeout.default("30m").describe("Limit for each run of setup, check or eval."),
  eval_concurrency: number(1, 256, true).default(1).describe("Evaluations at once, per worker."),
  devices: z
    .preprocess(
      (value) =>
        [value].flat().flatMap((ids) =>
          String(ids)
            .split(/[\s,]+/)
            .filter(Boolean),
        ),
      z.array(z.string().regex(/^(\d+|(GPU|MIG)-[\w/-]+)$/, "must be GPU ids, such as 0,1 or GPU-5f0c…")).max(256),
    )
    .default([])
    .describe("GPU ids, one for each evaluation slot. Lanes are kept off them."),
  eval_env: list(variableName).default([]).describe("Agent keys that the evaluator may see all the same."),
  lanes: number(1, 64, true).default(3).describe("How many lanes."),
  turn_timeout: timeout.default("2h").describe("Limit for one turn."),
  idle_timeout: timeout.default("20m").describe("Limit for a silent agent. Waiting for an evaluation is not idle."),
  budget: z
    .strictObject(
      {
        duration: duration.optional().describe("Running time."),
        cost: dollars.optional().describe("US dollars."),
        turns: number(1, 1e9, true).optional().describe("Turns that each lane may take."),
      },
      "needs a part: budget.duration, budget.cost or budget.turns",
    )
    .default({}),
  providers: z.record(z.string(), Provider).default({}).describe("Endpoints, named in CLI@PROVIDER."),
  prices: z.record(z.string(), Price).default({}).describe("US dollars per million tokens, by model."),
  sandbox: choice(["auto", "bwrap", "none"])
    .default("auto")
    .describe("Whether turns and evaluations run under bubblewrap."),
  writable: list().default([]).describe("Further paths that the sandbox may write."),
  host: text.default("127.0.0.1").describe("The address to listen on."),
  port: number(0, 65535, true).optional().describe("The port to listen on."),
  public_url: webAddress.optional().describe("The address at which others reach the server, behind a proxy."),
  allowed_hosts: list().default([]).describe("Further names under which the server may be reached."),
  public_read: flag.default(false).describe("Lets anyone read without a token."),
  redis: z
    .url({ protocol: /^rediss?$/, error: "must be a URL such as redis://127.0.0.1:6379" })
    .optional()
    .describe("Sends jobs through BullMQ."),
  bridge: BridgeSettings.optional().describe("Joins the run to a repository on GitHub or Gitea."),
  log_format: choice(["text", "json"])
    .default("text")
    .describe("json writes the server's log to stderr, and no token."),
  local_jobs: z
    .preprocess(
      (value) => String(value).toLowerCase().replace(/\s/g, ""),
      z
        .string()
        .regex(/^(none|(turn|evaluate)(,(turn|evaluate))?)$/, "must be turn, evaluate, both with a comma, or none"),
    )
    .default("turn,evaluate")
    .describe("What the server's own worker takes."),
  rest_seconds: number(0.05, 60).default(1).describe("A lane's pause between turns."),
  resume_mode: choice(["auto", "fresh"])
    .default("auto")
    .describe("auto picks up an unfinished run with the same flow, task and policy."),
  confirm_large_workspace_copies: flag.default(false).describe("Ask before copying a very large workspace."),
  workspace_file_warning_threshold: number(1, 1e12, true)
    .default(5000)
    .describe("Files that make a workspace very large."),
  workspace_copy_warning_threshold_bytes: number(1, 1e15, true)
    .default(1073741824)
    .describe("Bytes of all copies that do."),
};

export const FLOW_SETTINGS = {
  "git-pr": {
    git_pr_enabled: fixed(true),
    global_knowledge_enabled: fixed(false),
    experiment_memory_enabled: fixed(false),
    token_efficient_enabled: fixed(false),
    main_update_monitor_enabled: fixed(false),
  },
  chase: {},
  mission: {
    global_audit_hours: positive(168).nullable().default(6).describe("Between portfolio audits; null turns them off."),
    mission_deadline_hours: positive(168).default(6).describe("For a mission with no usable deadline of its own."),
    max_turns_without_outcome: number(1, 50, true).default(6).describe("Progress turns before a targeted audit."),
    interrupt_grace_seconds: number(0, 600).default(60).describe("From an interjection to closing that session."),
    audit_timeout: timeout.default("30m").describe("Limit for one coordinator session."),
    external_events: text.optional().describe("Path of a version-1 JSONL evidence stream."),
  },
  rounds: {
    rounds: number(1, 1e6, true).default(4).describe("How many rounds."),
    minutes: positive(1e6).optional().describe("No round starts after this many minutes."),
    early_stop: flag.default(true).describe("Stop when every lane says it is done in the same round."),
  },
};

export const Settings = z.strictObject({
  ...COMMON,
  ...FLOW_SETTINGS["git-pr"],
  ...FLOW_SETTINGS.mission,
  ...FLOW_SETTINGS.rounds,
});
export type Settings = z.infer<typeof Settings>;

export function laneNames(amount: number): string[] {
  return Array.from({ length: amount }, (_, index) => `lane-${index + 1}`);
}

/** Whether lanes open pull requests that the gate decides. */
export function isGated(settings: Settings): boolean {
  return settings.flow === "git-pr" || (settings.flow === "mission" && settings.eval !== undefined);
}

export function policyOf(settings: Settings, dir: string): Policy | undefined {
  const { eval: command, goal, metric, comma, check, setup, paths, protect, link, repeats, min_improvement } = settings;
  if (command === undefined || goal === undefined) return undefined;
  return { eval: command, goal, metric, comma, check, setup, paths, protect, link, dir, repeats, min_improvement };
}
