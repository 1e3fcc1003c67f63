import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Measured } from "../api/orders.ts";
import { pathFrom } from "../platform/files.ts";
import { placeLinks } from "../platform/git/work-tree.ts";
import { globMatcher } from "../receipts/path-rules.ts";
import { namesJudged, sealsEvaluator } from "../receipts/policy.ts";
import { writePrepared } from "../run/prepare/prepared-files.ts";
import { failureStands, passesOwed } from "../score/deciding/retries.ts";
import { keptMetrics, LINES } from "../score/metrics.ts";
import type { ScoreFormat } from "../score/reading/format.ts";
import type { Sample, Streams } from "../score/reading/sample.ts";
import { readPlainSample, readSample, suiteIn, withSuite } from "../score/reading/sample.ts";
import type { Metrics, Side } from "../score/schemas.ts";
import { tail } from "../text/words.ts";
import type { Checkout } from "./checkout.ts";
import type { Ran, RunContext, Watching } from "./command.ts";
import { runCommand, TreeFailure, unlessFailed } from "./command.ts";
import { requireLinks } from "./linked-data.ts";
import type { Command } from "./places/place.ts";
import { readResultFile, removeResultFile } from "./result-file.ts";
import { Recorder, type RunResult } from "./same/result.ts";

type Executed = Ran & { written?: Awaited<ReturnType<typeof readResultFile>> };

/** Runs the policy's commands on one commit, each in a checkout that nothing has touched but setup. */
export class Runner {
  format: ScoreFormat | undefined;
  printed: number | undefined;
  /**
   * The benchmark tool and the metric names that the first run printed. They are used when the order names no columns.
   */
  found: Measured["found"];
  /** Whether any run was on an incremental build. */
  incremental = false;
  private inputs: ((path: string) => boolean) | undefined;
  /** Whether the checkout's build is new, so that no run of the evaluator has used it yet. */
  private unusedBuild = false;
  /** What the last run of the evaluator did, if the order wants that compared. */
  result: RunResult | undefined;
  /** For each run so far, whether it failed. */
  private readonly failed = { setup: [] as boolean[], sample: [] as boolean[] };

  constructor(
    private readonly context: RunContext,
    private readonly checkout: Checkout,
    private readonly side: Side,
    private readonly commit: string,
    /** The `oracle` is always built from clean. A `spoiled` commit is meant to fail, so nothing is tried twice on it. */
    private readonly role?: "oracle" | "spoiled",
  ) {}

  /** Runs a command on one seed, and keeps all that it did. */
  async resultOf(text: string, seed: number, patienceMs?: number): Promise<RunResult> {
    await this.prepare();
    this.context.seed = seed;
    return (await this.executeAndRecord("same", text, patienceMs)).result;
  }

  private async executeAndRecord(
    stage: Command["stage"],
    text: string,
    patienceMs?: number,
  ): Promise<Executed & { result: RunResult }> {
    const { checkout, context } = this;
    const recorder = new Recorder(join(checkout.results, randomUUID()));
    const ran = await this.execute(stage, text, { recorder, patienceMs }).finally(() => recorder.close());
    await context.place.fetchOutputs?.(checkout);
    await recorder.takeOutputs(checkout.out);
    const { failure, wallMs: ms, code } = ran;
    const cutOff = failure?.cutOff === true;
    return { ...ran, result: { dir: recorder.dir, seed: context.seed, code, ms, failure: failure?.text, cutOff } };
  }

  /** A check may fail once and be retried. A second failure refuses the tree. `failures` counts the earlier ones. */
  async check(command: string, failures: number): Promise<void> {
    for (let passes = 0; passes < passesOwed(failures); passes++) {
      await this.prepare();
      try {
        await this.execute("check", command);
      } catch (error) {
        if (!this.mayRetry(error) || failures > 0) throw error;
        this.noteRetry(error);
        return this.check(command, 1);
      }
    }
  }

  private mayRetry(error: unknown): error is TreeFailure {
    const { command, one_timeout } = this.context.order;
    if (this.role === "spoiled") return false;
    // A lane's own command may be meant to fail.
    return error instanceof TreeFailure && !command && !error.kind.gave_up && !(error.kind.timed_out && one_timeout);
  }

  /** Runs the evaluator once. With `rebuild`, the run gets a build that no other run has used. */
  async sample(rebuild: boolean, patienceMs?: number): Promise<void> {
    if (rebuild && !this.unusedBuild) await this.checkout.setups.drop(this.commit, this.isInput);
    return this.withRetries(
      this.failed.sample,
      () => this.prepare(),
      () => this.takeSample(patienceMs),
    );
  }

  private async withRetries(failed: boolean[], before: () => Promise<void>, work: () => Promise<void>): Promise<void> {
    for (;;) {
      await before();
      try {
        await work();
        return void failed.push(false);
      } catch (error) {
        failed.push(true);
        if (!this.mayRetry(error) || failureStands(failed)) throw error;
        this.noteRetry(error);
      }
    }
  }

  private noteRetry({ side, stage }: TreeFailure): void {
    this.context.retried.push({ side, stage });
    this.context.channel.log(`[pfc: that failed at the ${stage} stage, and is tried again]\n`);
  }

  private read(text: string, timings: Metrics, streams: Streams): Sample {
    const { policy: given, command, format, holdout, columns, discover } = this.context.order;
    const own = command !== undefined || holdout;
    const suite = this.found ? this.found.suite : discover && !given.suite ? suiteIn(text, given) : undefined;
    const policy = withSuite(given, suite);
    const names = columns?.names ?? this.found?.names;
    const expected = { format: (holdout ? undefined : format) ?? this.format, usual: format, names };
    const ruled = readSample(text, own ? { ...policy, guards: undefined } : policy, expected, timings, streams);
    if ("score" in ruled) this.found ??= { suite, names: ruled.names };
    const plain =
      "error" in ruled && own && (holdout || policy.primary) ? readPlainSample(text, policy, timings) : ruled;
    return "score" in plain ? plain : ruled;
  }

  private async takeSample(patienceMs?: number): Promise<void> {
    const { policy, command, holdout, sampling } = this.context.order;
    const build = sampling.kind === "calibrate" && policy.setup ? await this.checkout.setups.digest() : undefined;
    this.unusedBuild = false;
    const text = command ?? ((holdout && policy.holdout) || policy.eval);
    const ran: Executed & { result?: RunResult } = await (this.context.order.same?.timed
      ? this.executeAndRecord("eval", text)
      : this.execute("eval", text, { patienceMs }));
    const { stdout, stderr, execution, wallMs, written } = ran;
    this.result = ran.result;
    const printed = stdout.cut ? stdout.text.slice(stdout.text.indexOf("\n") + 1) : stdout.text;
    const timings = {
      "pfc.wall_ms": Number(wallMs.toFixed(3)),
      ...(execution.cpu_ms !== undefined && { "pfc.cpu_ms": execution.cpu_ms }),
      ...(namesJudged(policy).includes(LINES) && { [LINES]: await this.checkout.lines(this.commit) }),
    };
    const unwritten = written && "error" in written && !command && !holdout;
    const file = written && "text" in written ? written.text : undefined;
    const streams = { stderr, stdout: file === undefined ? undefined : printed };
    const reading = unwritten ? written : this.read(file ?? printed, timings, streams);
    if ("score" in reading) {
      execution.metrics = keptMetrics(reading.metrics, namesJudged(policy));
      execution.score = reading.score;
      execution.build = build;
      this.printed = reading.printed;
      this.format ??= reading.format;
      if (!command && !holdout)
        this.context.rows[this.side].push(reading.names.map((name) => reading.metrics.get(name) ?? 0));
    } else if (!command) {
      const hint =
        stdout.cut && !written
          ? " Only the last 8 MiB of its output are read. For more, have it write a result_file."
          : "";
      throw new TreeFailure("score", this.side, `${reading.error}${hint}\n${tail(stdout.text, 5)}`.trim());
    }
  }

  private async prepare(): Promise<void> {
    const reset = (): Promise<void> => this.checkout.reset(this.commit, this.context.order);
    if (this.role !== "spoiled") return this.withRetries(this.failed.setup, reset, () => this.setUp());
    // Spoiled sources do not build. The commands run all the same, since one may find an old build somewhere else.
    if (this.failed.setup.includes(true)) return reset();
    await unlessFailed(
      this.withRetries(this.failed.setup, reset, () => this.setUp()),
      undefined,
    );
  }

  /** Whether setup depends on a file. Only the owner can say that it does not. */
  private readonly isInput = (path: string): boolean => {
    const { settings, policy } = this.context.order;
    this.inputs ??=
      settings.setup_inputs.length > 0 ? globMatcher(settings.setup_inputs, policy.dir, true) : () => true;
    return this.inputs(path);
  };

  private async setUp(): Promise<void> {
    const { checkout, commit, context, isInput } = this;
    const { policy, build_from } = context.order;
    const { setup } = policy;
    if (!setup) return;
    const { setups } = checkout;

    const run = async (): Promise<void> => void (await this.execute("setup", setup));
    // A stale object file can make a sound tree fail, so after any failure the next build starts from clean.
    const from = this.role || context.retried.some(({ side }) => side === this.side) ? undefined : build_from;
    const restored = await setups.restore(commit, isInput, from !== undefined);
    this.incremental ||= restored === "incremental";
    if (restored) return;
    const incremental = from !== undefined && (await this.startFrom(from, isInput, run));
    // This is main's own tree, which has just been built.
    if (incremental && (await setups.has(commit, isInput))) return;
    await setups.record(commit, { incremental, timed: policy.setup_incremental }, run);
    if (incremental && (await setups.dropIfUnchanged())) {
      context.channel.log("[pfc: the sources changed and the build did not, so it is made again from clean]\n");
      await checkout.reset(commit, context.order);
      await setups.record(commit, { incremental: false, timed: true }, run);
    } else this.incremental ||= incremental;
    this.unusedBuild = true;
    await checkout.emptyTemp();
  }

  /** Puts what setup made for `main` into the checkout of this commit. False if that cannot be done. */
  private async startFrom(
    main: string,
    isInput: (path: string) => boolean,
    setup: () => Promise<void>,
  ): Promise<boolean> {
    const { checkout, commit, context } = this;
    const { setups } = checkout;
    if (!(await setups.has(main, isInput))) {
      await checkout.reset(main, context.order);
      // If main does not build, that is not this tree's failure.
      await setups.record(main, { incremental: false, timed: true }, setup).catch((error: unknown) => {
        if (!(error instanceof TreeFailure)) throw error;
      });
      await checkout.reset(commit, context.order);
    }
    return setups.startFrom(main, commit, isInput);
  }

  private async execute(stage: Command["stage"], text: string, watching?: Watching): Promise<Executed> {
    const { checkout, side, commit, context } = this;
    const { policy, command, holdout, holdout_files } = context.order;
    const { home } = context.environment;
    const hidden =
      stage !== "setup" && !command && (holdout || sealsEvaluator(policy)) ? (policy.hidden ?? []) : undefined;
    const name = stage === "eval" ? policy.result_file : undefined;
    const file = join(checkout.root, policy.dir, name ?? "");
    requireLinks(home, hidden ?? [], "hidden");
    try {
      await placeLinks(hidden ?? [], home, join(checkout.root, policy.dir));
      if (hidden && holdout_files) writePrepared(join(checkout.root, policy.dir), holdout_files);
      if (name) await removeResultFile(checkout.root, file);
      const ran = await runCommand(
        context,
        {
          stage,
          text,
          side,
          commit,
          checkout,
          sealed: hidden?.map((path) => pathFrom(home, path)),
        },
        watching,
      );
      return { ...ran, written: name ? await readResultFile(checkout.root, file, name) : undefined };
    } finally {
      if (hidden) await checkout.discard();
    }
  }
}
