import type { Logger } from "pino";
import type { Client } from "../../api/client.ts";
import type { Order, Result } from "../../api/orders.ts";
import { claim, leaseTimes } from "../../api/worker-routes.ts";
import { Evaluator } from "../../evaluator/evaluator.ts";
import { undoLeftovers } from "../../evaluator/places/undo.ts";
import { BACKENDS } from "../../lanes/backends/registry.ts";
import { runSession } from "../../lanes/session.ts";
import type { WorkerEnvironment } from "../../machine/environment.ts";
import { sandboxFor } from "../../machine/environment.ts";
import { LaneControl } from "../../machine/lane-control.ts";
import type { Sandbox } from "../../platform/sandbox.ts";
import { messageOf } from "../../text/errors.ts";
import { JobConnection } from "./connection.ts";
import { jobOf } from "./transport.ts";

export interface WorkerSetup extends Pick<WorkerEnvironment, "dir" | "home" | "secrets"> {
  name: string;
  client: Client;
  log: Logger;
  sandbox?: Sandbox;
}

/** Runs turns and evaluations. It owns nothing, and is the same in the server and on another machine. */
export class Worker {
  private readonly evaluator = new Evaluator();
  private readonly lanes = new LaneControl(BACKENDS.filter(({ efforts }) => efforts).map(({ name }) => name));
  private readonly connections = new Set<JobConnection>();
  private sandbox: Sandbox | undefined;

  constructor(private readonly setup: WorkerSetup) {
    this.sandbox = setup.sandbox;
    void undoLeftovers(setup.dir);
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
    const connection = new JobConnection(
      client,
      lease,
      leaseTimes(order.settings, name),
      order.kind === "session" ? order.token : undefined,
    );
    this.connections.add(connection);
    log.info({ job }, "job started");
    const result = await this.perform(order, connection).catch(
      (error: unknown): Result => ({ kind: "broken", error: messageOf(error) }),
    );
    await connection.report(result);
    log.info({ job, result: result.kind }, "job ended");
    this.connections.delete(connection);
  };

  cancelAll(): void {
    for (const connection of this.connections) connection.cancel();
  }

  private async perform(order: Order, connection: JobConnection): Promise<Result> {
    const { client, dir, home, secrets } = this.setup;
    this.sandbox ??= sandboxFor(order.settings).sandbox;
    const environment: WorkerEnvironment = {
      dir,
      home,
      secrets,
      server: client.url,
      origin: client.origin(),
      lanes: this.lanes,
      sandbox: this.sandbox,
    };
    if (order.kind === "evaluation") return this.evaluator.run(order, environment, connection);
    this.lanes.sessions++;
    return runSession(order, environment, connection).finally(() => this.lanes.sessions--);
  }
}
