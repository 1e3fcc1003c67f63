import PQueue from "p-queue";
import type { QueueName } from "../../flows/flow.ts";

export type Handler = (ticket: string) => Promise<void>;

/** Carries tickets from the loop to workers. It may lose or repeat them, since a claim decides who runs a job. */
export interface Transport {
  /** Offering a ticket that is still queued does nothing. A lower priority goes first. */
  offer(queue: QueueName, ticket: string, priority: number): void;
  consume(queue: QueueName, concurrency: number, handler: Handler): void;
  /** Takes no more tickets, and waits for the handlers that are running. */
  close(): Promise<void>;
}

export function ticketFor(job: string, nonce: string): string {
  return `${job}~${nonce}`;
}

export function jobOf(ticket: string): string {
  return ticket.split("~")[0] ?? "";
}

export class LocalTransport implements Transport {
  private readonly queues = new Map<QueueName, { queue: PQueue; handler: Handler }>();
  private readonly queued = new Set<string>();

  offer(name: QueueName, ticket: string, priority: number): void {
    const consumer = this.queues.get(name);
    if (!consumer || this.queued.has(ticket)) return;
    this.queued.add(ticket);
    void consumer.queue.add(() => consumer.handler(ticket).finally(() => this.queued.delete(ticket)), {
      priority: -priority,
    });
  }

  consume(name: QueueName, concurrency: number, handler: Handler): void {
    this.queues.set(name, { queue: new PQueue({ concurrency }), handler });
  }

  async close(): Promise<void> {
    const queues = [...this.queues.values()].map(({ queue }) => queue);
    this.queues.clear();
    for (const queue of queues) queue.clear();
    await Promise.all(queues.map((queue) => queue.onIdle()));
  }
}
