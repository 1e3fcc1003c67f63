import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { hasCode, messageOf, Refusal } from "../text/errors.ts";

const LAST_ANSWERS_MS = 50;
// Idle connections are kept longer than proxies and clients keep them. If the server closed first, it could drop a
// request in flight.
const IDLE_CONNECTION_MS = 300_000;

/**
 * The server's port. It is bound before the run is created, so that a busy port leaves nothing behind. Early requests
 * wait.
 */
export class Listener {
  readonly url: string;
  private attach: (app: RequestListener) => void = () => {};

  static async bind(host: string, port: number): Promise<Listener> {
    // A large push, or a wait for an evaluation, may take any time.
    const server = createServer({ requestTimeout: 0, keepAlive: true, keepAliveInitialDelay: 30_000 });
    server.keepAliveTimeout = IDLE_CONNECTION_MS;
    try {
      await once(server.listen(port, host), "listening");
    } catch (error) {
      if (hasCode(error, "EADDRINUSE"))
        throw new Refusal(
          `Port ${port} is in use on ${host}. Choose another with --port, or leave that out for a free one.`,
        );
      throw new Refusal(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Check --host and --port.`);
    }
    return new Listener(server);
  }

  /**
   * Listens on the port of the earlier address `url` if that is free, so that clones and workers still find the run.
   */
  static again(host: string, url: string | undefined): Promise<Listener> {
    return Listener.bind(host, url ? Number(new URL(url).port) : 0).catch(() => Listener.bind(host, 0));
  }

  private constructor(private readonly server: Server) {
    const { address, port } = server.address() as AddressInfo;
    const reachable = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
    this.url = `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
    const app = new Promise<RequestListener>((resolve) => {
      this.attach = resolve;
    });
    server.on("request", async (request, response) => (await app)(request, response));
  }

  serve(app: RequestListener): void {
    this.attach(app);
  }

  async close(): Promise<void> {
    // Lets the last events reach whoever follows them.
    await delay(LAST_ANSWERS_MS);
    this.server.close();
    this.server.closeAllConnections();
  }
}
