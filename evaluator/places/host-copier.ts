import { PassThrough, Readable } from "node:stream";
import { ask } from "../../machine/ask.ts";
import { shellQuote } from "../../text/words.ts";
import type { Reach } from "./container.ts";
import { bytesIn, type Mirror } from "./mirror.ts";

export const WIPE = 'wipe() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; }; }';

/** Without that variable, macOS's tar adds a file `._NAME` beside each file that has extended attributes. */
const TAR = ["env", "COPYFILE_DISABLE=1", "tar"];

/** Shell commands that run in the host's folder, before anything is sent and after all has been. */
export interface Around {
  before?: string;
  after: string;
}

function lines(texts: string[]): Readable {
  return Readable.from([bytesIn(texts.join(""))]);
}

/** Copies files between this machine and a host. */
export class HostCopier {
  constructor(
    private readonly reach: Reach,
    private readonly signal: AbortSignal,
  ) {}

  private script(text: string, io: Parameters<typeof ask>[2] = {}): Promise<string> {
    return ask(this.reach(["sh", "-c", `${WIPE}; ${text}`]), this.signal, io);
  }

  /** Makes the host's folder `to` the same as the mirrored one. Returns what the commands `around` it printed. */
  async send(mirror: Mirror, to: string, { before = "true", after }: Around): Promise<string> {
    const { from } = mirror.what;
    const there = shellQuote(to);
    let start = mirror.isEmpty ? `wipe ${there}; mkdir -p ${there} && cd ${there}` : `cd ${there} && ${before}`;
    let printed = "";
    await mirror.update(async (removed, changed) => {
      if (removed.length > 0) {
        const input = lines([`${WIPE}\n`, ...removed.map((path) => `wipe ${shellQuote(`./${path}`)}\n`)]);
        await this.script(`${start} && sh -e`, { input });
        start = `cd ${there}`;
      }
      if (changed.length === 0) {
        printed = await this.script(`${start} && ${after}`);
        return;
      }
      const archive = new PassThrough();
      [printed] = await Promise.all([
        this.script(`${start} && tar -xpof - && ${after}`, { input: archive }).finally(() => archive.resume()),
        ask([...TAR, "-cf", "-", "--format=pax", "-C", from, "--no-recursion", "--null", "-T", "-"], this.signal, {
          input: lines(changed.map((path) => `./${path}\0`)),
          output: archive,
        }),
      ]);
    });
    return printed;
  }

  async fetch(from: string, path: string, to: string): Promise<void> {
    const archive = new PassThrough();
    // By default GNU tar rounds times to the second, but build tools compare finer ones.
    const pack = `cd ${shellQuote(from)} && set -- ${shellQuote(`./${path}`)} && { [ -e "$1" ] || { mkdir -p .none && cd .none && set -- .; }; } && TAR_OPTIONS=--format=pax ${TAR.join(" ")} -cf - "$1"`;
    await Promise.all([
      this.script(pack, { output: archive }),
      ask(["tar", "-xpof", "-", "-C", to], this.signal, { input: archive }).finally(() => archive.resume()),
    ]);
  }
}
