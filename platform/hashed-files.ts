import { createHash, randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { TooLarge } from "../text/errors.ts";

/** Stores a stream at the path that `placeFor` gives for its SHA-256. It is never held in memory, or seen half written. */
export async function storeByHash(
  source: Readable,
  folder: string,
  limit: { bytes: number; refusal: string },
  placeFor: (id: string) => string,
): Promise<{ id: string; bytes: number }> {
  const draft = join(folder, `${randomUUID()}.draft`);
  const hash = createHash("sha256");
  let bytes = 0;
  await mkdir(folder, { recursive: true });
  try {
    await pipeline(
      // The source is left open after a failure, so that the refusal can still be sent on its connection.
      source.iterator({ destroyOnReturn: false }),
      async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
        for await (const chunk of chunks) {
          bytes += chunk.length;
          if (bytes > limit.bytes) throw new TooLarge(limit.refusal);
          hash.update(chunk);
          yield chunk;
        }
      },
      createWriteStream(draft, { flush: true }),
    );
    const id = hash.digest("hex");
    await rename(draft, placeFor(id));
    return { id, bytes };
  } finally {
    source.resume();
    await rm(draft, { force: true });
  }
}
