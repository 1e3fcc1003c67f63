import { unwatchFile, watchFile } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import PQueue from "p-queue";
import { sha256 } from "../../platform/sha256.ts";
import type { NewEvent, StreamPosition } from "../../run/events.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { LIMITS } from "../../settings/limits.ts";
import { messageOf } from "../../text/errors.ts";
import { externalEvent, malformed } from "./external.ts";

const CHUNK = 1024 * 1024;
const PRINT_BYTES = 256;
const START: StreamPosition = { offset: 0, print: "", skipping: false };

/** Splits bytes into whole lines, with null for each that is too long. `used` stops before a half-written one. */
export function splitLines(
  chunk: Buffer,
  wasSkipping: boolean,
): { lines: (string | null)[]; used: number; skipping: boolean } {
  const lines: (string | null)[] = [];
  let [used, skipping] = [0, wasSkipping];
  for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", used)) {
    const length = end - used - (chunk[end - 1] === 0x0d ? 1 : 0);
    // `trim` takes a BOM and a carriage return too.
    if (!skipping) lines.push(length > LIMITS.eventLine ? null : chunk.toString("utf8", used, end).trim());
    [used, skipping] = [end + 1, false];
  }
  if (!skipping && chunk.length - used <= LIMITS.eventLine + 1) return { lines, used, skipping };
  return { lines: skipping ? lines : [...lines, null], used: chunk.length, skipping: true };
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** A digest of the file's start and of the bytes before `offset`. It changes when the file is truncated or replaced. */
async function printOf(file: FileHandle, offset: number): Promise<string> {
  const length = Math.min(PRINT_BYTES, offset);
  return sha256(Buffer.concat([await readAt(file, 0, length), await readAt(file, offset - length, length)]));
}

/** Follows the `external_events` file. Its position is journalled with the events read, so a resume neither skips nor repeats. */
export class ExternalStream {
  private readonly reads = new PQueue({ concurrency: 1 });
  private file: FileHandle | undefined;

  constructor(
    private readonly run: Runtime,
    private readonly path: string,
  ) {
    // Change notices would miss a folder that does not exist yet, and network file systems.
    watchFile(path, { interval: 200 }, this.look);
    this.look();
  }

  async close(): Promise<void> {
    unwatchFile(this.path, this.look);
    this.reads.clear();
    await this.reads.onIdle();
    await this.file?.close();
  }

  private readonly look = (): void => {
    if (this.reads.size > 0) return;
    this.reads
      .add(() => this.catchUp())
      .catch((error: unknown) => this.run.log.warn({ error: messageOf(error) }, "external events"));
  };

  private async catchUp(): Promise<void> {
    const current = await stat(this.path).catch(() => undefined);
    // The old file is read after the stat: lines may have been added just before it was rotated away.
    if (this.file) await this.drain(this.file);
    if (!current?.isFile() || current.ino === (await this.file?.stat())?.ino) return;
    await this.file?.close();
    this.file = undefined;
    this.file = await open(this.path);
    await this.drain(this.file);
  }

  private async drain(file: FileHandle): Promise<void> {
    const { state } = this.run;
    for (;;) {
      const known = state.external.path === this.path ? (state.external.position ?? START) : START;
      // Read before the digest is checked, so that a file rewritten in between is not read from its middle.
      const rest = await readAt(file, known.offset, CHUNK);
      const from = known.print === (await printOf(file, known.offset)) ? known : START;
      const chunk = from === known ? rest : await readAt(file, 0, CHUNK);
      const { lines, used, skipping } = splitLines(chunk, from.skipping);
      if (used === 0) return;
      const position = { offset: from.offset + used, print: await printOf(file, from.offset + used), skipping };
      this.run.recordAll([...this.eventsOf(lines), { type: "external_read", path: this.path, position }]);
    }
  }

  private eventsOf(lines: (string | null)[]): NewEvent[] {
    const { id, lanes, external } = this.run.state;
    const fresh = new Set<string>();
    const reader = {
      runId: id,
      lanes: [...lanes.keys()],
      hasSeen: (one: string): boolean => external.ids.has(one) || fresh.has(one),
    };
    return lines
      .filter((line) => line !== "")
      .map((line) => {
        const event = line === null ? malformed("a line is over the limit of 64 KiB") : externalEvent(line, reader);
        if (event.type === "external_event") fresh.add(event.id);
        return event;
      });
  }
}
