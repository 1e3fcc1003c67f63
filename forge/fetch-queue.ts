import { availableParallelism } from "node:os";
import type { Request, Response } from "express";
import PQueue from "p-queue";

const STALLED_AFTER_MS = 2000;

/** Lets only a few clones and fetches work at once, so that a crowd of them waits and the run does not. */
export class FetchQueue {
  private readonly queue = new PQueue({ concurrency: Math.max(4, availableParallelism()) });

  /**
   * Runs `serve` when a place is free. A client that stalls still gets its answer, but frees its place for the next.
   */
  add(request: Request, response: Response, serve: () => Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      void this.queue.add(async () => {
        if (response.destroyed) return resolve();
        let timer: NodeJS.Timeout | undefined;
        let moved = -1;
        const stalled = new Promise<void>((release) => {
          timer = setInterval(() => {
            const bytes = request.socket.bytesWritten + request.socket.bytesRead;
            if (bytes === moved && (response.writableNeedDrain || !request.complete)) release();
            moved = bytes;
          }, STALLED_AFTER_MS);
        });
        await Promise.race([serve().then(resolve, reject), stalled]);
        clearInterval(timer);
      });
    });
  }
}
