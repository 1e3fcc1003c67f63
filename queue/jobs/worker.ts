import type { Logger } from "pino";
import type { Client } from "../../api/client.ts";
import type { Order, Result } from "../../api/orders.ts";
import { claim, leaseTimes } from "../../api/worker-routes.ts";
import { Evaluator } from "../../evaluator/evaluator.ts";
import { runSession } from "../../lanes/session.ts";
import type { Site } from "../../machine/environment.ts";
import { chooseSandbox, type Sandbox } from "../../platform/sandbox.ts";
import { messageOf } from "../../text/errors.ts";
import { Uplink } from "./connection.ts";
import { jobOf } from "./transport.ts";

export interface WorkerSetup extends Pick<Site, "dir" | "home" | "secrets"> {
  name: string;
  client: Client;
  log: Logger;
  sandbox?: Sandbox;
}

/** Runs turns and evaluations. It owns nothing, and is the same in the server and on another machine. */
export class Worker {
  private readonly evaluator = new Evaluator();
  private readonly uplinks = new Set<Uplink>();
  private sandbox: Sandbox | undefined;

  constructor(private readonly setup: WorkerSetup) {
    this.sandbox = setup.sandbox;
  }

  /** Claims a ticket's job and runs it. Never throws: the loop offers an unclaimed job again. */
  readonly take = async (ticket: string): Promise<void> => {
    const { client, name, log } = this.setup;
    const job = jobOf(ticket);
    const claimed = await client
      .call(claim, { job, worker: name })
      .catch((error: unknown) => log.warn({ job, error: messageOf(error) }, "claim failed"));
    if (!claimed) return;
    const { lease, order } = claimed;
    const uplink = new Uplink(
      client,
      lease,
      leaseTimes(order.settings),
      order.kind === "session" ? order.token : undefined,
    );
    this.uplinks.add(uplink);
    log.info({ job }, "job started");
    const result = await this.perform(order, uplink).catch(
      (error: unknown): Result => ({ kind: "broken", error: messageOf(error) }),
    );
    await uplink.report(result);
    log.info({ job, result: result.kind }, "job ended");
    this.uplinks.delete(uplink);
  };

  cancelAll(): void {
    for (const uplink of this.uplinks) uplink.cancel();
  }

  private async perform(order: Order, uplink: Uplink): Promise<Result> {
    const { client, dir, home, secrets } = this.setup;
    this.sandbox ??= chooseSandbox(order.settings.sandbox).sandbox;
    const site: Site = { dir, home, secrets, server: client.url, origin: client.origin(), sandbox: this.sandbox };
    return order.kind === "session" ? runSession(order, site, uplink) : this.evaluator.run(order, site, uplink);
  }
}
