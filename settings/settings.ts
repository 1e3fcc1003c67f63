import { parseArgsStringToArgv } from "string-argv";
import * as z from "zod";
import { innerPaths, leadsOutside } from "../platform/files.ts";
import { Policy } from "../receipts/policy.ts";
import { isTimedByPfc } from "../score/metrics.ts";
import { milliseconds } from "../text/units.ts";
import {
  amount,
  choice,
  commandWords,
  dataPath,
  duration,
  flag,
  giveUpRule,
  glob,
  guard,
  list,
  number,
  pattern,
  places,
  positive,
  size,
  text,
  timeout,
  variableName,
  webAddress,
} from "./types.ts";

export function isWebhook(target: string): boolean {
  return /^https?:\/\//i.test(target);
}

export const goal = choice(["min", "max"], {
  minimize: "min",
  minimise: "min",
  minimum: "min",
  maximize: "max",
  maximise: "max",
  maximum: "max",
});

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
  cache_write_1h: number(0, 1e6).optional(),
});
export type Price = z.infer<typeof Price>;

const OwnAgent = z.strictObject({
  command: z
    .preprocess(
      (value) => (typeof value === "string" ? parseArgsStringToArgv(value) : value),
      z.array(z.string(), "must be a command or a list of its words").min(1, "must not be empty"),
    )
    .describe("The command that starts the agent."),
  env: z.record(variableName, z.string("must be text")).default({}).describe("Environment variables for the agent."),
  home: list().default([]).describe("Folders that hold its login. It may write them, and evaluations cannot see them."),
});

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
  workflows: flag
    .default(false)
    .describe("Let agents' unmerged code, and their changes to workflows, start the forge's workflows."),
});
export type BridgeSettings = z.infer<typeof BridgeSettings>;

const dollars = z.preprocess((value) => (typeof value === "string" ? value.replace(/^\$/, "") : value), positive(1e9));

/** The settings of every flow. Each flow adds its own. */
export const COMMON = {
  flow: text.describe("The flow."),
  agents: list().default([]).describe("Agents, as for -a: [ROLE=]CLI[@PROVIDER]/MODEL[:EFFORT]."),
  eval: text.optional().describe("Shell command that prints the project's score. It must exit 0."),
  time: text
    .optional()
    .describe(
      "A command to make faster, in place of eval. pfc times it from outside, and holds it to the same output.",
    ),
  goal: goal.optional().describe("Whether a lower or a higher score is better. Required with eval."),
  metric: pattern.optional().describe("Regular expression; the first group of its last match on stdout is the score."),
  comma: choice(["thousands", "decimal"]).optional().describe("What a comma in a score means."),
  check: text.optional().describe("Command that must pass for a change to land, such as your tests."),
  same: z
    .preprocess(
      (value) => (/^\s*(false|no|none|off)\s*$/i.test(String(value)) ? false : value),
      z
        .union([z.literal(false), text], "must be a command, or false")
        .refine((value) => !/^(true|yes|on)$/i.test(String(value)), "must be a command, or false"),
    )
    .optional()
    .describe(
      "Command whose result must be the same on a change as on the baseline, for any PFC_SEED. false compares nothing.",
    ),
  same_tolerance: amount
    .optional()
    .describe("How far numbers in the compared output may differ: absolute, or such as 0.1%."),
  probe: flag
    .default(true)
    .describe(
      "At the start, make sure that the commands notice spoiled sources. false suits a project with no code yet.",
    ),
  setup: text.optional().describe("Command that prepares a checkout, outside the measurement."),
  setup_inputs: list(glob)
    .default([])
    .describe("Globs of all the files that setup reads. It runs again only when one of them changes."),
  setup_incremental: flag
    .default(false)
    .describe("Start each build from a copy of main's build. A winning change is also built from scratch."),
  paths: list(glob).default([]).describe("Globs: the only paths that lanes may change."),
  protect: list(glob).default([]).describe("Globs: paths that lanes may not change."),
  link: list(dataPath)
    .default([])
    .describe("Ignored or outside paths that every checkout can read, and none can write."),
  repeats: z
    .union([choice(["auto"]), number(1, 1000, true)], "must be auto or a whole number from 1 to 1000")
    .default("auto")
    .describe("Measurements per side."),
  min_improvement: amount.default("0").describe("The least gain that counts: absolute, or such as 0.5%."),
  primary: text
    .optional()
    .describe(
      "The named metric that is the score, such as pfc.wall_ms, or geomean(PATTERN), mean(PATTERN) or sum(PATTERN).",
    ),
  result_file: dataPath
    .refine((path) => !leadsOutside(path), "must be a path inside the checkout, such as out/bench.json")
    .optional()
    .describe("A file that the evaluator writes in its checkout, read in place of stdout."),
  guards: list(guard).default([]).describe("Limits that every merge must keep, such as rss_mb <= baseline+10%."),
  hidden: list(dataPath)
    .default([])
    .describe(
      "Ignored or outside paths that lanes cannot read. Only the holdout can or, with no holdout, check and eval.",
    ),
  holdout: text.optional().describe("A second evaluator, whose score only the owner sees."),
  holdout_tolerance: amount
    .optional()
    .describe("How much worse than main's a holdout may be. It replaces the holdout's default rules."),
  tiebreak: text
    .refine((name) => !isTimedByPfc(name), "must be an exact metric, such as pfc.lines, and not a timing")
    .optional()
    .describe("A metric, lower being better, that decides between equal exact scores. pfc.lines counts lines."),
  require_review: flag
    .optional()
    .describe("A win that the reviewer could not read does not land. That is the default in a run with a reviewer."),
  decide_time: timeout.default("10m").describe("Evaluator time after which an unclear comparison is left undecided."),
  noise: choice(["auto", "timing", "random", "none"])
    .default("auto")
    .describe(
      "What moves the score: only the seed (random), the machine's speed too (timing), or nothing, as the one seed in the code is meant (none). auto finds out.",
    ),
  eval_cpus: z
    .preprocess(
      (value) =>
        String(value)
          .toLowerCase()
          .trim()
          .replace(/\s*-\s*/g, "-")
          .replace(/[\s,]+/g, ","),
      z
        .string()
        .regex(
          /^(auto|shared|\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*)$/,
          "must be auto, shared, or a list of cores such as 2-3",
        ),
    )
    .default("auto")
    .describe(
      "auto keeps lanes away from a noisy timing, and shared does not. A list of cores is the evaluator's alone.",
    ),
  give_up: list(giveUpRule)
    .default([])
    .describe("Rules such as loss > main+20%. A run whose best value so far meets one is stopped."),
  outputs_limit_mb: number(0, 1e9)
    .default(2048)
    .describe("The room for all files that evaluators leave in PFC_OUT in one run."),
  eval_on: places
    .default(["local"])
    .describe("local, slurm, or a list of ssh://[USER@]HOST[:PORT] with one slot each."),
  slurm_args: commandWords.default([]).describe("Further words for each Slurm job, such as --gpus=1."),
  image: text
    .regex(/^\w\S*$/, "must be an image's name, such as python:3.12")
    .optional()
    .describe("The container image in which setup, check and the evaluators run."),
  image_args: commandWords.default([]).describe("Further words for the container engine, such as --shm-size=8g."),
  memory_limit: size
    .optional()
    .describe("The most memory for one turn or one command, such as 8GB. By default, half of this machine's."),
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
  eval_env: list(variableName)
    .default([])
    .describe(
      "Further variables to pass to the evaluator. It gets no agent's key unless listed here, and over ssh or in an image no other variable.",
    ),
  pass_env: list(variableName)
    .default([])
    .describe("Variables that pfc would withhold as credentials, and that turns and evaluations need."),
  lanes: number(1, 64, true).default(3).describe("How many lanes. The git-pr flow has one, unless this is set."),
  plan: flag.optional().describe("Whether an agent plans the missions. One does, unless git-pr has a single lane."),
  turn_timeout: timeout.default("2h").describe("Limit for one turn."),
  idle_timeout: timeout
    .default("20m")
    .describe("End a turn after this long with no sign of work. Waiting for an evaluation counts as work."),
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
  target: number(-1e300, 1e300).optional().describe("The run ends when main reaches this score."),
  patience: duration.optional().describe("The run ends after this long without a gain."),
  label: text.max(80, "may have 80 characters at most").optional().describe("The run's name in lists and comparisons."),
  notify: list(text.refine((target) => !isWebhook(target) || URL.canParse(target), "must be a whole URL, or a command"))
    .default([])
    .describe(
      "Who is told when the run needs you, and when it ends. A URL gets a POST, and a shell command gets stdin.",
    ),
  providers: z.record(z.string(), Provider).default({}).describe("Endpoints, named in CLI@PROVIDER."),
  acp: z
    .record(z.string(), OwnAgent)
    .default({})
    .describe("Agents that speak the Agent Client Protocol, named in acp/NAME."),
  prices: z.record(z.string(), Price).default({}).describe("US dollars per million tokens, by model."),
  sandbox: choice(["auto", "bwrap", "none"])
    .default("auto")
    .describe("auto is this system's sandbox. With none, turns and evaluations run as you, unconfined."),
  writable: list().default([]).describe("Further paths that the sandbox may write."),
  readable: list().default([]).describe("Paths that the sandbox would hide as credentials, and should not."),
  host: text.default("127.0.0.1").describe("The address to listen on."),
  port: number(0, 65535, true).optional().describe("The port to listen on."),
  public_url: webAddress.optional().describe("The address at which others reach the server, behind a proxy."),
  allowed_hosts: list().default([]).describe("Further names under which the server may be reached."),
  public_read: flag.default(false).describe("Lets anyone read without a token."),
  redis: z
    .url({ protocol: /^rediss?$/, error: "must be a URL such as redis://127.0.0.1:6379" })
    .optional()
    .describe("The URL of a Redis server, through which remote workers get their jobs."),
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
    .describe("The kinds of job that the server runs itself."),
  lease_timeout: timeout
    .refine((value) => milliseconds(value) >= 1000, "must be at least 1s")
    .default("15s")
    .describe("How long a silent worker keeps its job."),
  retry_pause: timeout.default("5s").describe("The first pause after a rate limit or a failed coordinator."),
  rest_seconds: number(0.05, 60).default(1).describe("A lane's pause between turns."),
  save_limit_mb: number(0, 2000).default(20).describe("How much of a lane's untracked files is saved after a turn."),
  resume_mode: choice(["auto", "fresh", "always"])
    .default("auto")
    .describe(
      "What the same command does when given again: auto resumes an unfinished run, always also a finished one, and fresh starts a new run.",
    ),
  confirm_large_workspace_copies: flag.default(false).describe("Ask before copying a very large workspace."),
  workspace_file_warning_threshold: number(1, 1e12, true)
    .default(5000)
    .describe("Warn that the workspace is very large if it has more files than this."),
  workspace_copy_warning_threshold_bytes: number(1, 1e15, true)
    .default(1073741824)
    .describe("Warn that the workspace is very large if the lanes' copies together take more bytes than this."),
};

/** Settings as the journal and the workers have them. A flow's own are carried along, for it alone to read. */
export type Settings = z.infer<z.ZodObject<typeof COMMON>>;
export const Settings: z.ZodType<Settings> = z.looseObject(COMMON);

/** The settings that are signed as the policy. */
export const POLICY_KEYS = Object.keys(Policy.shape).filter((key): key is keyof Settings => key in COMMON);

/** What a resume cannot change. */
export const FROZEN_KEYS: (keyof Settings)[] = ["flow", "lanes", ...POLICY_KEYS];

export const FIRST_LANE = "lane-1";

export function hostsOf({ eval_on }: Settings): string[] {
  return eval_on.filter((place) => place.startsWith("ssh:"));
}

export function slotCount(settings: Settings): number {
  return hostsOf(settings).length || settings.devices.length || settings.eval_concurrency;
}

export function laneNames(amount: number): string[] {
  return Array.from({ length: amount }, (_, index) => `lane-${index + 1}`);
}

/** `time` stands for an evaluator, a goal and a score. */
export function withTime(settings: Settings): Settings {
  const { time, primary = "pfc.wall_ms" } = settings;
  return time === undefined ? settings : { ...settings, eval: time, goal: "min", primary };
}

export function hasReviewer({ agents }: Pick<Settings, "agents">): boolean {
  return agents.some((spec) => /(^|,)\s*reviewer=/i.test(spec));
}

/** The policy that the settings ask for. `strict` is false only for a run from before format 4. */
export function policyOf(settings: Settings, dir: string, strict = true): Policy | undefined {
  if (settings.eval === undefined || settings.goal === undefined) return undefined;
  // A setting that is off stays out, so that a policy from before that setting keeps its digest.
  const isOff = ([key, value]: [string, unknown]): boolean =>
    !["paths", "protect", "link"].includes(key) && (value === false || (Array.isArray(value) && value.length === 0));
  const wanted = {
    ...settings,
    strict,
    require_review: settings.require_review ?? (strict && hasReviewer(settings)),
    same_timed: strict && settings.same !== false && isTimedByPfc(settings.primary),
  };
  return Policy.parse({ ...Object.fromEntries(Object.entries(wanted).filter((entry) => !isOff(entry))), dir });
}

/** The workspace's paths that never enter a tree. */
export function outsideTrees({ link, hidden }: Settings): string[] {
  return innerPaths([...link, ...hidden]);
}
