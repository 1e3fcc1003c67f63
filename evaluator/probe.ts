// The probe: the policy's commands run on a commit whose open files are all spoiled. Each of them must notice.

import type { ProbeOrder } from "../api/orders.ts";
import type { Execution } from "../receipts/statement.ts";
import { listSome } from "../text/words.ts";
import type { Checkout } from "./checkout.ts";
import { type RunContext, unlessFailed } from "./command.ts";
import { Runner } from "./runner.ts";
import { Comparer, patienceFor } from "./same/comparer.ts";

/** A score that varies counts as another result only if spoiling changes it by this factor. */
const BEYOND_NOISE = 2;

function isWithinNoise(value: number, baseline: number): boolean {
  return value / baseline > 1 / BEYOND_NOISE && value / baseline < BEYOND_NOISE;
}

function likelyCause(command: string, probe: ProbeOrder, { order, environment }: RunContext): string {
  const inCommand = probe.named.filter((path) => command.includes(path));
  // What the tests name is no code to improve.
  const named = command === order.policy.check ? [] : inCommand.length > 0 ? inCommand : probe.named;
  const [file] = named;
  const causes = [
    command.includes(environment.home) &&
      `It names a path in ${environment.home}, your own files. Make that path relative, so that it leads into the checkout.`,
    file &&
      `If ${listSome(named, 4)} ${named.length > 1 ? "hold" : "holds"} the code to improve, open that to the lanes, as with the line paths: [${file}] in pfc.yaml. A file that a command names is protected otherwise.`,
    order.policy.link.length > 0 &&
      `It may run an installed copy or an old build in ${listSome(order.policy.link)}, which link shares between all checkouts.`,
  ].filter(Boolean);
  const usual = "It may run an installed copy of the project or a build in a shared folder, or ignore a failure.";
  return [...causes, ...(causes.length > 0 ? [] : [usual])].join("\n");
}

class Probe {
  private readonly spoiled: Runner;
  private readonly comparer: Comparer;

  constructor(
    private readonly context: RunContext,
    private readonly checkout: Checkout,
    commit: string,
    private readonly baselineRuns: Execution[],
  ) {
    this.spoiled = new Runner(context, checkout, "candidate", commit, "spoiled");
    const order = { oracle: context.order.commit, kept: [], seeds: 0, time_ms: 0 };
    this.comparer = new Comparer(context, order, checkout, this.spoiled);
  }

  private ranOnBaseline(stage: Execution["stage"]): Execution | undefined {
    return this.baselineRuns.findLast((one) => one.stage === stage && one.exit_code === 0);
  }

  async checkPasses(command: string): Promise<boolean> {
    const patience = patienceFor(this.ranOnBaseline("check")?.ms);
    return (await this.spoiled.resultOf(command, this.context.seed, patience)).failure === undefined;
  }

  /** The baseline runs again only if the spoiled commit got as far as a result. */
  async resultStays(command: string, timed: boolean): Promise<boolean> {
    const { seed = 0, ms } = this.ranOnBaseline(timed ? "eval" : "same") ?? {};
    const result = await this.spoiled.resultOf(command, seed, patienceFor(ms));
    if (result.failure !== undefined || (timed && !isWithinNoise(result.ms, ms ?? 0))) return false;
    return unlessFailed(
      this.comparer.compareOn({ seed, timed }, result).then(() => true),
      false,
    );
  }

  async scoreStays(): Promise<boolean> {
    const { context, checkout } = this;
    const { seed = 0, score: first = 0, ms } = this.ranOnBaseline("eval") ?? {};
    const scoreOf = async (runner: Runner): Promise<number | undefined> => {
      context.seed = seed;
      await runner.sample(false, patienceFor(ms));
      return context.executions.at(-1)?.score;
    };
    const score = await unlessFailed(scoreOf(this.spoiled), undefined);
    if (score === undefined) return false;
    if (score === first) return true;
    if (!isWithinNoise(score, first)) return false;
    // If one seed gives the baseline one score, any other score is another result.
    return (await scoreOf(new Runner(context, checkout, "main", context.order.commit))) !== first;
  }
}

/** Says which command does not notice the spoiled files, if one does not. `baseline` has just measured the baseline. */
export async function probe(
  baseline: RunContext,
  order: ProbeOrder,
  checkout: Checkout,
  timedPrints: boolean,
): Promise<string | undefined> {
  const { policy } = baseline.order;
  const { check, same } = policy;
  // None of these runs belongs in the baseline's receipt.
  const context: RunContext = {
    ...baseline,
    order: { ...baseline.order, same: undefined },
    executions: [],
    retried: [],
    rows: { candidate: [], main: [] },
  };
  context.channel.log("[pfc: the probe. These commands run on spoiled files, and should fail]\n");
  const tried = new Probe(context, checkout, order.commit, baseline.executions);
  // A timed command that prints nothing has only its duration to show.

  const blind =
    ((await (timedPrints ? tried.resultStays(policy.eval, true) : tried.scoreStays())) &&
      ([policy.time ? "timed command" : "evaluator", policy.eval, "gives the baseline's result"] as const)) ||
    (check && (await tried.checkPasses(check)) && (["check", check, "still passes"] as const)) ||
    (same && (await tried.resultStays(same, false)) && (["check same", same, "gives the baseline's result"] as const));
  if (!blind) return undefined;
  const [name, command, what] = blind;
  return [
    `The ${name} does not run the code that lanes may change. pfc spoiled all of those files (${order.files}), and \`${command}\` ${what}.`,
    likelyCause(command, order, context),
    "If that is as it should be, as in a project with no code yet, set probe: false.",
  ].join("\n");
}
