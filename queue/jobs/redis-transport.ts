import { isIP } from "node:net";
import { Queue, Worker } from "bullmq";
import { Redis, type RedisOptions } from "ioredis";
import type { Logger } from "pino";
import type { QueueName } from "../../flows/flow.ts";
import { messageOf, Refusal } from "../../text/errors.ts";
import type { Handler, Transport } from "./transport.ts";

const HIGHEST_PRIORITY_NUMBER = 2_000_000;

/** Hosted Redis routes by the name in the TLS handshake, which ioredis does not send by itself. */
function tlsOptions(url: string): Pick<RedisOptions, "tls"> {
  const { protocol, hostname } = new URL(url);
  return protocol === "rediss:" && !isIP(hostname.replace(/^\[|\]$/g, "")) ? { tls: { servername: hostname } } : {};
}

/** Fails at once, and clearly, when Redis cannot be used. */
export async function requireRedis(url: string): Promise<void> {
  const redis = new Redis(url, {
    ...tlsOptions(url),
    lazyConnect: true,
    retryStrategy: () => null,
    connectTimeout: 5000,
    commandTimeout: 5000,
  });
  let cause: unknown;
  redis.on("error", (error) => {
    cause ??= error;
  });
  try {
    await redis.connect();
    await redis.ping();
  } catch (error) {
    throw new Refusal(
      `Cannot use Redis at ${new URL(url).host}: ${messageOf(cause ?? error)}. Start it, or correct --redis.`,
    );
  } finally {
    redis.disconnect();
  }
}

/** BullMQ. Redis holds nothing but tickets, so losing it loses nothing. */
export class RedisTransport implements Transport {
  private readonly connection: Redis;
  private readonly queues = new Map<QueueName, Queue>();
  private readonly workers: Worker[] = [];
  private readonly sending = new Set<string>();
  private readonly running = new Set<Promise<void>>();
  private readonly prefix: string;
  private closed = false;

  constructor(
    url: string,
    runId: string,
    private readonly log: Logger,
  ) {
    this.prefix = `pfc:${runId}`;
    this.connection = new Redis(url, {
      ...tlsOptions(url),
      maxRetriesPerRequest: null,
      retryStrategy: (attempt) => Math.min(2000, attempt * 200),
    });
    this.connection.on("error", this.complain);
  }

  offer(name: QueueName, ticket: string, priority: number): void {
    if (this.closed || this.sending.has(ticket)) return;
    const queue =
      this.queues.get(name) ??
      new Queue(name, { connection: this.connection, prefix: this.prefix }).on("error", this.complain);
    this.queues.set(name, queue);
    this.sending.add(ticket);
    queue
      .add(
        "ticket",
        {},
        {
          jobId: ticket,
          priority: Math.min(priority, HIGHEST_PRIORITY_NUMBER),
          removeOnComplete: true,
          removeOnFail: true,
        },
      )
      .catch(this.complain)
      .finally(() => this.sending.delete(ticket));
  }

  consume(name: QueueName, concurrency: number, handler: Handler): void {
    const take = async ({ id = "" }: { id?: string }): Promise<void> => {
      if (this.closed) return;
      const work = handler(id);
      this.running.add(work);
      await work.finally(() => this.running.delete(work));
    };
    // BullMQ renews a job's lock for as long as its handler runs.
    const options = {
      connection: this.connection,
      prefix: this.prefix,
      concurrency,
      lockDuration: 15_000,
      stalledInterval: 5000,
    };
    this.workers.push(new Worker(name, take, options).on("error", this.complain));
  }

  async close(): Promise<void> {
    this.closed = true;
    // Not awaited: BullMQ would wait for a Redis that may be gone.
    for (const worker of this.workers) worker.close().catch(this.complain);
    await Promise.allSettled(this.running);
  }

  private readonly complain = (error: unknown): void => this.log.warn({ error: messageOf(error) }, "Redis");
}
