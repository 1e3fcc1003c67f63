import { randomInt } from "node:crypto";
import { calibrationRuns, type EvaluationOrder, type Measured, metricsIn, samplesOf } from "../../api/orders.ts";
import { inScratch } from "../../platform/files.ts";
import { Git } from "../../platform/git/git.ts";
import { probeOrder } from "../../queue/evaluation/probe.ts";
import { calibrationSampling } from "../../queue/evaluation/rules.ts";
import { freshSameOrder } from "../../queue/evaluation/same.ts";
import { fixedSeedIn } from "../../receipts/fixed-seed.ts";
import type { Policy } from "../../receipts/policy.ts";
import { describeProtection, projectAt, protectionOf } from "../../receipts/protection.ts";
import type { Execution } from "../../receipts/statement.ts";
import type { Workspace } from "../../run/events.ts";
import { OVERHEAD_MS, pairsIn } from "../../run/judging/noise.ts";
import { type BaselineFacts, giveUpProblem, seedProblem, showReading } from "../../run/judging/start-problems.ts";
import { calibrationOf } from "../../score/deciding/calibration.ts";
import { leastGain, usualNoise } from "../../score/deciding/noise.ts";
import { margin, median } from "../../score/deciding/pairs.ts";
import { agree, percent, showScore } from "../../score/gain.ts";
import { tightGuards } from "../../score/guards/guard-tests.ts";
import { judgeGuards } from "../../score/guards/guards.ts";
import { joinTables } from "../../score/guards/table.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import { showNames } from "../../score/metrics.ts";
import { matcherOf } from "../../score/patterns.ts";
import { withSuite } from "../../score/reading/sample.ts";
import type { Calibration, Table } from "../../score/schemas.ts";
import { endingOf, READERS, suiteScore } from "../../score/suites/suite.ts";
import type { SuiteTool } from "../../score/suites/tools.ts";
import type { Settings } from "../../settings/settings.ts";
import { outsideTrees, slotCount } from "../../settings/settings.ts";
import { Refusal } from "../../text/errors.ts";
import { milliseconds, showDuration } from "../../text/units.ts";
import { count, listSome } from "../../text/words.ts";
import { importWorkspace } from "../../workspace/import.ts";
import { measureOnce } from "../measure-once.ts";
import { hasBudget, USUAL_BUDGET } from "./budget.ts";
import type { Finding } from "./finding.ts";
import { likelySetupInputs } from "./setup-inputs.ts";
import { probeFindings, sameFindings } from "./try-judge.ts";

// What `pfc doctor` can see of an evaluator, for free.

const SLOW_SETUP_MS = 1000;
const NOISE_RUNS = 14;
const NOISE_MS = 20_000;
/** The first answer takes three runs. The last two share a seed, which shows whether the seed alone moves the score. */
const FIRST_RUNS = 3;
/** Unless it is asked to be thorough, doctor takes more runs only if they end within this time from its start. */
const QUICK_MS = 40_000;
/** Most wins are smaller than 5%, so an evaluator too noisy to show that gain will land few of them. */
const USEFUL_GAIN = 0.05;

export interface Tried {
  executions: Execution[];
  found: Measured["found"];
  /** Of the metrics that `found` names, over all runs. */
  table?: Table;
  calibration: Calibration;
  holdout?: Measured;
  /** What the probe and the check `same` showed. */
  soundness: Finding[];
  /** What lanes may change, in a few lines. */
  protection: string[];
  baseline: BaselineFacts;
  /** More runs would size the noise better. */
  rough: boolean;
}

/** Measures the workspace as the start of a run would. If the scores differ, takes more runs to size the noise. */
export function tryEvaluator(
  workspace: Workspace,
  settings: Settings,
  policy: Policy,
  thorough = false,
): Promise<Tried> {
  return inScratch(async (repo) => {
    const started = performance.now();
    const git = new Git(repo);
    await git.run(["init", "--quiet", "--bare"]);
    const { commit, submodules } = await importWorkspace(repo, workspace, outsideTrees(settings));
    const order = { settings, workspace: { ...workspace, submodules }, commit, policy };
    const measure = async (
      how: Pick<EvaluationOrder, "sampling" | "seeds" | "checked" | "same" | "probe">,
    ): Promise<Measured> => {
      const measured = await measureOnce(repo, workspace.dir, { ...order, ...how, discover: true });
      if (measured.failure) throw new Refusal(`In a clean checkout, ${measured.failure.detail}`);
      return measured;
    };
    const [one, other] = [randomInt(2 ** 31), randomInt(2 ** 31)];
    const project = await projectAt(git, commit);
    const guarded = { ...policy, default_protect: await protectionOf(project, policy) };
    const probe = settings.probe ? await probeOrder(git, commit, guarded) : undefined;
    const measured = await measure({
      same: freshSameOrder(policy, commit, 1),
      probe: typeof probe === "string" ? undefined : probe,
      ...(thorough
        ? { sampling: { ...calibrationSampling(settings), time_ms: NOISE_MS } }
        : { sampling: { kind: "repeat", times: FIRST_RUNS }, seeds: [one, other, other] }),
    });
    const { executions: first, found, format, curves, blind } = measured;
    const steady = agree(samplesOf(first, "candidate"));
    const runMs = first.at(-1)?.ms ?? NOISE_MS;
    const setupMs = first.find(({ stage }) => stage === "setup")?.ms ?? 0;
    const left = Math.min(NOISE_MS, QUICK_MS - (performance.now() - started) - setupMs);
    const times = steady ? 0 : thorough ? NOISE_RUNS : Math.min(NOISE_RUNS, Math.floor(left / runMs));
    const more = times > 0 ? await measure({ sampling: { kind: "repeat", times }, checked: true }) : undefined;
    const judged = withSuite(policy, found?.suite);
    const holdout = policy.holdout
      ? await measureOnce(repo, workspace.dir, {
          ...order,
          policy: judged,
          holdout: true,
          sampling: { kind: "repeat", times: 1 },
        })
      : undefined;
    const fixedSeed = await fixedSeedIn(project, policy);
    return {
      executions: [...first, ...(more?.executions ?? [])],
      found,
      table: joinTables(measured.table, more?.table),
      calibration: calibrationOf(calibrationRuns(first)),
      holdout,
      soundness: [
        ...probeFindings(settings, typeof probe === "string" ? probe : blind),
        ...sameFindings(judged, settings, measured),
      ],
      protection: describeProtection(guarded, [...project.files.keys()]),
      baseline: { policy: judged, settings, format, curves, fixedSeed, steady },
      rough: !steady && times < NOISE_RUNS,
    };
  });
}

function noiseIn(samples: number[]): number {
  return usualNoise(samples.slice(1).map((sample, index) => margin("max", sample, samples[index] ?? sample)));
}

function noiseFinding(samples: number[], ms: number, { decide_time, repeats }: Settings): Finding {
  const noise = noiseIn(samples);
  const pairs = repeats === "auto" ? pairsIn(decide_time, ms) : repeats;
  const least = leastGain(noise, pairs);
  const allowed = repeats === "auto" ? `decide_time ${decide_time}` : `repeats ${repeats}`;
  const seen = `Two runs differ by about ${percent(noise)}, going by ${count(samples.length, "run")}. In ${count(pairs, "pair")} (${allowed}), the least gain that can be shown is about ${percent(least)}.`;
  const slowStart =
    repeats === "auto" && pairs < 10
      ? " Until pfc has learnt the noise, a win that is not far beyond it needs at least 8 pairs."
      : "";
  const help = ` To see smaller gains, raise ${repeats === "auto" ? "decide_time" : "repeats"}: four times as much halves the least gain. Or count work in place of timing it, or use a worker on a quiet machine.`;
  const poor = least > USEFUL_GAIN || noise > 2 * USEFUL_GAIN || slowStart !== "";
  return { check: "noise", state: poor ? "warning" : "ok", detail: seen + slowStart + (poor ? help : "") };
}

/** About how many runs a proposal takes, as `npm run bench:noise` finds it. Timings take more as their noise grows. */
function runsPerProposal(samples: number[], ms: number, random: boolean, { repeats, decide_time }: Settings): number {
  if (repeats !== "auto") return repeats === 1 ? 1 : 2 * repeats;
  if (agree(samples) || random) return 2;
  return Math.min(2 * pairsIn(decide_time, ms), 20 * Math.max(0.5, (noiseIn(samples) / 0.028) ** 2));
}

function capacityFinding({ executions, calibration, baseline }: Tried, ms: number, settings: Settings): Finding {
  // One seed also gives one score twice when the score is exact, or comes from a coarse timer.
  const seeded = calibration.seeded && !baseline.steady && !scoreIsTime(baseline.policy, baseline.format);
  const random = settings.noise === "random" || (settings.noise === "auto" && seeded);
  const runs = runsPerProposal(samplesOf(executions, "candidate"), ms, random, settings);
  const [setup = 0, check = 0] = ["setup", "check"].map((name) => executions.find(({ stage }) => stage === name)?.ms);
  const each = runs * (ms + OVERHEAD_MS) + check + setup * (calibration.builds_vary ? runs : 1);
  const { duration = hasBudget(settings) ? "1h" : USUAL_BUDGET.duration } = settings.budget;
  const proposals = Math.floor((slotCount(settings) * milliseconds(duration)) / each);
  const kinds = [
    random && "Only the seed moves the score, so main's runs are used again.",
    calibration.builds_vary && "Two builds of one tree differ, so each run of a comparison gets its own.",
  ];
  const detail = `A proposal takes about ${count(Math.round(runs), "run")}, or ${showDuration(each)}. In ${duration}, ${count(slotCount(settings), "slot")} can decide about ${count(proposals, "proposal")}.`;
  return {
    check: "capacity",
    state: proposals < 2 * settings.lanes ? "warning" : "ok",
    detail: [...kinds, detail].filter(Boolean).join(" "),
  };
}

function suiteFinding(tool: SuiteTool, names: string[], { primary = suiteScore(tool) }: Settings): Finding {
  const ending = endingOf(tool);
  const workloads = names.filter((name) => name.endsWith(ending)).map((name) => name.slice(0, -ending.length));
  return {
    check: "suite",
    state: "ok",
    detail: `${READERS[tool].title}, with ${count(workloads.length, "workload")}: ${listSome(workloads, 5)}. The score is ${primary}.`,
  };
}

export function findingsOn(tried: Tried, settings: Settings, dir: string): Finding[] {
  const { executions, found, baseline, rough } = tried;
  const samples = samplesOf(executions, "candidate");
  const ms = median(executions.filter(({ score }) => score !== undefined).map((run) => run.ms));
  const setupMs = executions.find(({ stage }) => stage === "setup")?.ms ?? 0;
  const failed = executions.filter(
    ({ stage, exit_code, score }) => exit_code !== 0 || (stage === "eval" && score === undefined),
  );
  const pairs = pairsIn(settings.decide_time, ms);
  const tight = found && tried.table ? tightGuards(settings.guards, found.names, tried.table, pairs) : [];
  const steady = agree(samples);
  const noise = steady ? [] : [noiseFinding(samples, ms, settings)];
  const detail = [
    `Scores ${samples.slice(0, 2).map(showScore).join(" and ")}, ${steady ? "the same each time" : "so it is noisy"}.`,
    baseline.format && `The first was ${showReading(baseline.format)}.`,
    `A run takes ${(ms / 1000).toFixed(1)} s.`,
    rough && "To size its noise with more runs: pfc doctor --thorough",
    failed.length > 0 && `But ${count(failed.length, "command")} failed, and passed when tried again.`,
  ]
    .filter(Boolean)
    .join(" ");
  const slow = `It takes ${(setupMs / 1000).toFixed(1)} s, and runs for every new tree. If it is a build that redoes only what changed, as make and cargo do, set setup_incremental: true. If it reads only a few files, name all of them, as in setup_inputs: [${likelySetupInputs(dir).join(", ")}]`;
  return [
    { check: "evaluator", state: failed.length > 0 ? "warning" : (noise[0]?.state ?? "ok"), detail },
    ...(found?.suite ? [suiteFinding(found.suite, found.names, settings)] : []),
    ...noise,
    ...tight.map((text): Finding => ({ check: "guard", state: "warning", detail: text })),
    ...Object.entries({ seed: seedProblem(baseline), give_up: giveUpProblem(baseline) }).flatMap(([check, problem]) =>
      problem ? [{ check, state: "failed", detail: problem.replaceAll("\n", " ") } as const] : [],
    ),
    ...tried.protection.map((line): Finding => ({ check: "paths", state: "ok", detail: line })),
    capacityFinding(tried, ms, settings),
    ...(setupMs >= SLOW_SETUP_MS + 2 * ms && settings.setup_inputs.length === 0 && !settings.setup_incremental
      ? [{ check: "setup", state: "warning", detail: slow } as const]
      : []),
  ];
}

/** Whether the workspace keeps its own guards, and whether its holdout works. */
export function judgingFindings({ guards }: Policy, { executions, found, holdout }: Tried): Finding[] {
  const own = metricsIn(executions, "candidate");
  const findings = judgeGuards(guards, { own, main: own, baseline: own }).map(
    ({ guard, metric, holds, text }): Finding => {
      if (!found?.names.some(matcherOf(metric)))
        return {
          check: "guard",
          state: "failed",
          detail: `${guard}: ${metric} is missing from its output. It has: ${showNames(Object.keys(own ?? {}))}.`,
        };
      return {
        check: "guard",
        state: holds ? "ok" : "warning",
        detail: `${guard}: ${text}.${holds ? "" : " Nothing merges until a tree keeps it."}`,
      };
    },
  );
  if (!holdout) return findings;
  const detail = holdout.failure?.detail ?? `It scores ${showScore(samplesOf(holdout.executions, "candidate")[0])}.`;
  return [...findings, { check: "holdout", state: holdout.failure ? "failed" : "ok", detail }];
}
