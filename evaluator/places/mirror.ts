import { readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { walk } from "../../platform/files.ts";
import { sha256OfFile } from "../../platform/sha256.ts";

// A folder's copy on an ssh host, and what must be sent to bring that up to date.

interface Sent {
  stamp: string;
  ctimeMs: number;
  digest?: string;
}

function stampOf(stats: Stats): string {
  return stats.isDirectory() ? `folder ${stats.mode}` : `${stats.mode} ${stats.size} ${stats.mtimeMs}`;
}

export class Mirror {
  private sent = new Map<string, Sent>();

  /**
   * With `byContent`, a rewritten file is also compared by its bytes, since a build can give a new file the old size
   * and time.
   */
  constructor(
    private readonly root: string,
    private readonly byContent: boolean,
  ) {}

  get isEmpty(): boolean {
    return this.sent.size === 0;
  }

  /** Calls `send` with what to remove and what to copy. If that fails, the next update sends everything again. */
  async update(
    tops: string[] | undefined,
    skip: string[],
    send: (removed: string[], changed: string[]) => Promise<void>,
  ): Promise<void> {
    const [before, now] = [this.sent, new Map<string, Sent>()];
    const changed: string[] = [];
    for (const { path, stats } of walk(this.root, tops, skip)) {
      const [known, stamp] = [before.get(path), stampOf(stats)];
      const read = this.byContent && stats.isFile() && known?.ctimeMs !== stats.ctimeMs;
      const digest = stats.isSymbolicLink()
        ? readlinkSync(join(this.root, path))
        : read
          ? await sha256OfFile(join(this.root, path))
          : known?.digest;
      now.set(path, { stamp, ctimeMs: stats.ctimeMs, digest });
      if (known?.stamp !== stamp || known.digest !== digest) changed.push(path);
    }
    const isFolder = (one: Sent | undefined): boolean | undefined => one?.stamp.startsWith("folder");
    const removed = [...before].flatMap(([path, known]) => (isFolder(known) === isFolder(now.get(path)) ? [] : [path]));
    this.sent = new Map();
    await send(removed, changed);
    this.sent = now;
  }
}
