import { setTimeout as delay } from "node:timers/promises";
import type { Router } from "express";
import { bridgeSecrets } from "../../machine/secrets.ts";
import type { GitConfig } from "../../platform/git/git.ts";
import type { RunEvent } from "../../run/events.ts";
import type { BridgeSettings } from "../../settings/settings.ts";
import { oneLine } from "../../text/words.ts";
import type { Engine } from "../server/engine.ts";
import { Inbound } from "./inbound.ts";
import { Mirror } from "./mirror.ts";
import { reportToForge } from "./outbound.ts";
import { RetriedTask } from "./retried-task.ts";
import { Upstream } from "./upstream.ts";
import { webhooks } from "./webhook.ts";

const CATCH_UP_EVERY_MS = 300_000;
const LAST_TRY_MS = 10_000;

/** Joins a run to GitHub or Gitea. It only ever follows the journal, so the run never waits for it. */
export class Bridge {
  readonly webhooks: Router;
  private readonly closed = new AbortController();
  private readonly tasks: Record<"inbound" | "outbound" | "mirror", RetriedTask>;
  private readonly mirror: Mirror;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    settings: BridgeSettings,
    network: GitConfig,
  ) {
    const { secret } = bridgeSecrets();
    const { signal } = this.closed;
    const upstream = new Upstream(
      settings,
      engine.run.git.with({ config: network }),
      engine.run.state.workspace.lfs,
      signal,
    );
    const [inbound, mirror] = [new Inbound(engine, upstream, signal), new Mirror(engine, upstream, signal)];
    this.mirror = mirror;
    this.webhooks = webhooks(engine.run, settings, secret);
    this.tasks = {
      inbound: new RetriedTask(() => inbound.catchUp(), signal),
      outbound: new RetriedTask(() => reportToForge(engine, upstream, secret), signal),
      mirror: new RetriedTask(() => mirror.catchUp(), signal),
    };
    // Deferred, because a task may record events, and a listener of the journal must not.
    engine.run.subscribe((event) => void setImmediate(() => this.react(event)));
    this.timer = setInterval(() => this.runAllSoon(), CATCH_UP_EVERY_MS);
    this.runAllSoon();
  }

  warnings(): string[] {
    const { paused } = this.engine.run.state.bridge;
    const problems = new Set(Object.values(this.tasks).flatMap(({ problem }) => problem ?? []));
    return [
      ...(paused ? [`The mirror is paused: ${paused}`] : []),
      ...this.mirror.warnings(),
      ...[...problems].map((problem) => `The bridge will try again, after: ${oneLine(problem, 300)}`),
    ];
  }

  /** Gives the forge a short while to take the last results. */
  async close(): Promise<void> {
    clearInterval(this.timer);
    await Promise.race([Promise.all([this.tasks.outbound.flush(), this.tasks.mirror.flush()]), delay(LAST_TRY_MS)]);
    this.closed.abort();
  }

  private runAllSoon(): void {
    for (const task of Object.values(this.tasks)) task.runSoon();
  }

  private react(event: RunEvent): void {
    const { type } = event;
    if (type === "bridge_delivery" || (type === "receipt_issued" && event.kind === "baseline")) this.runAllSoon();
    if (type === "receipt_issued" || type === "main_moved" || type.startsWith("pr_")) this.tasks.outbound.runSoon();
    if (
      type === "main_moved" ||
      type === "pr_ready" ||
      type === "pr_refused" ||
      (type === "receipt_issued" && event.lane?.startsWith("upstream-"))
    )
      this.tasks.mirror.runSoon();
  }
}
