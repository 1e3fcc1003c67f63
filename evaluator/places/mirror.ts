import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { sha256OfFile } from "../../platform/sha256.ts";

// A folder's copy on an ssh host, and what must be sent to bring that up to date. A file's name need not be UTF-8, so
// the paths here have one character for each byte.

interface Sent {
  stamp: string;
  ctimeMs: number;
  digest?: string;
}

export function bytewise(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function bytesIn(text: string): Buffer {
  return Buffer.from(text, "latin1");
}

export interface Mirrored {
  from: string;
  /** The entries of `from` that are copied, if not all are. */
  tops?: string[];
  skip?: string[];
  /** Compare a rewritten file by its bytes. That suits a checkout, where the same files are written again and again. */
  byContent: boolean;
}

export class Mirror {
  private sent = new Map<string, Sent>();

  constructor(readonly what: Mirrored) {}

  isOf({ from, tops }: Mirrored): boolean {
    return from === this.what.from && `${tops}` === `${this.what.tops}`;
  }

  get isEmpty(): boolean {
    return this.sent.size === 0;
  }

  /** Everything in `paths`, with each folder before what is in it. No link is followed. */
  private *walk(paths: string[], skip: string[]): Generator<{ path: string; file: Buffer; stats: Stats }> {
    for (const path of paths.toSorted()) {
      const file = bytesIn(`${bytewise(this.what.from)}/${path}`);
      const stats = skip.includes(path) ? undefined : lstatSync(file, { throwIfNoEntry: false });
      if (stats) yield { path, file, stats };
      if (stats?.isDirectory())
        yield* this.walk(
          readdirSync(file, "latin1").map((name) => `${path}/${name}`),
          skip,
        );
    }
  }

  /** Calls `send` with what to remove and what to copy. If that fails, the next update sends everything again. */
  async update(send: (removed: string[], changed: string[]) => Promise<void>): Promise<void> {
    const { from, tops, skip = [], byContent } = this.what;
    const [before, now] = [this.sent, new Map<string, Sent>()];
    const changed: string[] = [];
    const paths = tops?.map(bytewise) ?? readdirSync(from, "latin1");
    for (const { path, file, stats } of this.walk(paths, skip.map(bytewise))) {
      const { mode, size, mtimeMs, ctimeMs } = stats;
      const known = before.get(path);
      const stamp = stats.isDirectory() ? `folder ${mode}` : `${mode} ${size} ${mtimeMs}`;
      // A new file can have the old size and time, but not the old ctime.
      let digest = known?.digest;
      if (stats.isSymbolicLink()) digest = readlinkSync(file, "latin1");
      else if (stats.isFile() && known?.ctimeMs !== ctimeMs)
        digest = byContent ? await sha256OfFile(file) : `${ctimeMs}`;
      now.set(path, { stamp, ctimeMs, digest });
      if (known?.stamp !== stamp || known.digest !== digest) changed.push(path);
    }
    const isFolder = (one: Sent | undefined): boolean | undefined => one?.stamp.startsWith("folder");
    const removed = [...before].flatMap(([path, known]) => (isFolder(known) === isFolder(now.get(path)) ? [] : [path]));
    this.sent = new Map();
    await send(removed, changed);
    this.sent = now;
  }
}
