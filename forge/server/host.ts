import { hostname } from "node:os";
import { join } from "node:path";
import { Client } from "../../api/client.ts";
import { OWN_WORKER } from "../../api/worker-routes.ts";
import { Clock } from "../../flows/flow.ts";
import { flowOf } from "../../flows/registry.ts";
import { evaluationJobs, holdoutEvents } from "../../flows/schedule.ts";
import { installHooks } from "../../hooks/install.ts";
import { secret, secretFiles } from "../../machine/secrets.ts";
import { removeTree, writeAtomically } from "../../platform/files.ts";
import { clearGitLocks } from "../../platform/git/locks.ts";
import { tryLock, type Unlock } from "../../platform/lock.ts";
import type { Sandbox } from "../../platform/sandbox.ts";
import { killStrays, TAG, withTag } from "../../platform/strays.ts";
import type { Scheduler } from "../../queue/jobs/loop.ts";
import { nextSteps } from "../../queue/jobs/next-steps.ts";
import { LocalTransport, type Transport } from "../../queue/jobs/transport.ts";
import { Worker } from "../../queue/jobs/worker.ts";
import { planTrain } from "../../queue/train/train.ts";
import { traitsOf } from "../../run/purposes.ts";
import type { RunFolder, ServerAddress } from "../../run/store/folder.ts";
import { keepOutputsWithinLimit } from "../../run/store/outputs.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { newToken, Tokens } from "../../run/store/tokens.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import type { LiveStatus } from "../../run/views/status/status-schema.ts";
import { evaluationsUnderWay, slowRuns } from "../../run/views/status/waiting.ts";
import type { Settings } from "../../settings/settings.ts";
import { slotCount } from "../../settings/settings.ts";
import { messageOf, Refusal } from "../../text/errors.ts";
import { Exports } from "../../workspace/branches.ts";
import { networkConfig } from "../../workspace/inspect.ts";
import { createApp } from "../app.ts";
import type { Bridge } from "../bridge/bridge.ts";
import { ViewStreams } from "../dashboard/streams.ts";
import type { Listener } from "../listener.ts";
import { Engine } from "./engine.ts";
import { freeClones, type KeptClone, keptText } from "./free-space.ts";
import { keepPacked } from "./maintenance.ts";

/** For a server started just to answer one command on an ended run. It measures adoptions, and starts no agent. */
const OWNER_ONLY: Scheduler = (state, now) => {
  const clock = new Clock(now);
  const jobs = evaluationJobs(state, clock, (evaluation) => traitsOf(evaluation).afterEnd === true);
  return { events: holdoutEvents(state), jobs, over: false, wakeAt: clock.next };
};

/** For a scratch run that tests an evaluator. Nothing lands, so that every trial meets the baseline. */
const WITHOUT_LANDINGS: Scheduler = (state, now) => {
  const decision = nextSteps(state, now);
  const landings = planTrain(state).tasks.flatMap(({ is, id }) => (is === "land" ? [id] : []));
  return { ...decision, jobs: decision.jobs.filter(({ id }) => !landings.includes(id)) };
};

const SCHEDULERS = { live: nextSteps, visit: OWNER_ONLY, rehearsal: WITHOUT_LANDINGS };
type Role = keyof typeof SCHEDULERS;

/** The lock that lets one process write a run, and the address at which that process will answer. */
export interface RunLock {
  folder: RunFolder;
  listener: Listener;
  address: ServerAddress;
  unlock: Unlock;
}

export function takeRun(folder: RunFolder, listener: Listener): RunLock {
  const unlock = tryLock(folder.lock);
  if (!unlock) throw new Refusal(`Run ${folder.id} is live already. See it with: pfc status --run ${folder.id}`);
  folder.raiseFormat();
  const tag = `run ${folder.dir}`;
  // A server that was killed may have left processes behind. They carry the same tag as this server's children will.
  killStrays(tag);
  process.env[TAG] = withTag(tag);
  const address = { url: listener.url, token: newToken(), pid: process.pid };
  writeAtomically(folder.address, JSON.stringify(address), 0o600);
  return { folder, listener, address, unlock };
}

/** A run's server: the forge, the loop and a worker, wired together. */
export class Host {
  readonly engine: Engine;
  readonly exports: Exports | undefined;
  private readonly visiting: boolean;
  /** Warnings from parts that run beside the host, such as the notifier. */
  warnings: () => string[] = () => [];
  /** The owner's files that the sandbox must hide, beside those with pfc's own secrets. */
  privateFiles: string[] = [];
  private keptClones: KeptClone[] = [];
  private readonly tokens: Tokens;
  private readonly streams = new ViewStreams();
  private bridge: Bridge | undefined;
  /** Why the refs could not be journalled at the end. */
  private problem: string | undefined;
  private readonly closers: (() => Promise<void>)[] = [];

  static async open(runLock: RunLock, run: Runtime, redis: string | undefined, role: Role): Promise<Host> {
    const { folder } = runLock;
    installHooks(folder.repo);
    await clearGitLocks(folder.repo);
    await removeTree(join(folder.work, "sessions"));
    const transport = redis
      ? new (await import("../../queue/jobs/redis-transport.ts")).RedisTransport(redis, folder.id, run.log)
      : new LocalTransport();
    const host = new Host(runLock, run, transport, role);
    await host.engine.recover();
    return host;
  }

  private constructor(
    private readonly runLock: RunLock,
    readonly run: Runtime,
    private readonly transport: Transport,
    role: Role,
  ) {
    this.visiting = role === "visit";
    this.tokens = new Tokens(runLock.folder.tokens);
    this.tokens.lend({ name: "owner", role: "owner" }, runLock.address.token);
    // Lets a deployment give its workers their token before any run exists.
    const shared = secret("PFC_WORKER_TOKEN");
    if (shared) this.tokens.lend({ name: "workers", role: "worker" }, shared);
    this.engine = new Engine(run, this.tokens, transport, SCHEDULERS[role]);
    this.exports = role === "rehearsal" ? undefined : new Exports(run);
  }

  liveStatus(): LiveStatus {
    const { run, engine, runLock, exports } = this;
    const warnings: string[] = [];
    if (exports?.problem) warnings.push(`A branch or the leaderboard could not be updated: ${exports.problem}`);
    if (this.problem) warnings.push(this.problem);
    warnings.push(...this.keptClones.map((clone) => keptText(clone, run.state.id)));
    warnings.push(...(this.bridge?.warnings() ?? []), ...this.warnings());
    const lives = engine.loop.lives();
    warnings.push(...slowRuns(run.state, lives));
    const evaluations = evaluationsUnderWay(run.state, lives, run.now());
    const url = run.state.settings.public_url ?? runLock.address.url;
    return liveStatusOf(
      run.folder,
      run.state,
      this.visiting
        ? undefined
        : {
            url,
            elapsed_ms: run.now(),
            ...engine.workers.view(),
            warnings,
            evaluations,
            line: planTrain(run.state).line,
          },
    );
  }

  async start(sandbox: Sandbox): Promise<void> {
    const { run, engine, tokens } = this;
    const { settings } = run.state;
    if (settings.bridge && !this.visiting) {
      const bridge = new (await import("../bridge/bridge.ts")).Bridge(engine, settings.bridge, await networkConfig());
      this.bridge = bridge;
      this.closers.push(() => bridge.close());
    }
    keepPacked(run);
    keepOutputsWithinLimit(run, () => [...engine.loop.leases.values()].flatMap(({ outputs }) => [...outputs]));
    this.runLock.listener.serve(
      createApp({
        run,
        tokens,
        engine,
        streams: this.streams,
        webhooks: this.bridge?.webhooks,
        liveStatus: () => this.liveStatus(),
      }),
    );
    this.startWorker(settings, sandbox);
    const detach = this.visiting ? undefined : flowOf(run.state).attach?.(run);
    if (detach) this.closers.push(detach);
    engine.loop.start();
  }

  /** Lets every job and write finish, and journals the end of a run that was stopping. */
  async close(): Promise<void> {
    const { run, engine, runLock } = this;
    engine.loop.stop();
    await this.transport.close();
    for (const close of this.closers) await close();
    await engine.signer.idle();
    await engine.pulls.sync().catch((error: unknown) => {
      this.problem = messageOf(error);
    });
    await this.exports?.update();
    const { stopping, flow } = run.state;
    if (stopping && !this.visiting) {
      if (flow.result === "branches") this.keptClones = await freeClones(run.folder, run.state);
      run.record({ type: "run_ended", ...stopping });
    }
    await this.streams.finish();
    await runLock.listener.close();
    writeAtomically(run.folder.address, JSON.stringify({ ...runLock.address, token: "" }), 0o600);
    runLock.unlock();
  }

  private startWorker(settings: Settings, sandbox: Sandbox): void {
    const { local_jobs, lanes } = settings;
    const { run, engine, transport, runLock } = this;
    const name = OWN_WORKER + hostname();
    const client = new Client(runLock.address.url, this.tokens.lend({ name: "server", role: "worker" }));
    const worker = new Worker({
      name,
      client,
      log: run.log,
      sandbox,
      dir: run.folder.work,
      home: run.state.workspace.dir,
      secrets: [...secretFiles(), ...this.privateFiles],
    });
    const jobs = (["turn", "evaluate"] as const).filter((kind) => local_jobs.includes(kind) || this.visiting);
    // Two more than there are lanes, for the coordinator and the reviewer.
    for (const kind of jobs) transport.consume(kind, kind === "turn" ? lanes + 2 : slotCount(settings), worker.take);
    transport.consume("workspace", 1, worker.take);
    transport.consume("merge", 1, engine.merge);
    engine.workers.note({ worker: name, jobs, leaving: jobs.length === 0 }, Number.POSITIVE_INFINITY);
  }
}
