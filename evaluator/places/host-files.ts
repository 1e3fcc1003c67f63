import { randomUUID } from "node:crypto";
import { realpath } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { ask } from "../../machine/ask.ts";
import { type Fingerprints, STAT_FORMATS, type Target, takeFingerprints } from "../../platform/fingerprints.ts";
import { shellQuote } from "../../text/words.ts";
import type { Reach } from "./container.ts";
import { HostCopier, WIPE } from "./host-copier.ts";
import { Mirror, type Mirrored } from "./mirror.ts";
import type { Opening } from "./place.ts";
import { reachOf, shellOf } from "./ssh-connection.ts";
import { writeUndo } from "./undo.ts";

// What one slot keeps on an ssh host until this process ends. Nothing there stops a command from writing to these
// copies, so each is checked before it is used again, and is sent anew if it has changed.
//
//   sent/0a, sent/0b    each checkout as pfc sent it
//   data                the linked data
//   run/0a, run/0b      the folders in which commands run, made anew for each command

interface Kept {
  dir: string;
  /** By the folder on the host. `stamp` is that of a checkout's copy, when it was last sent. */
  copies: Map<string, { mirror: Mirror; stamp?: string }>;
  /** The linked data as it was there when it had just been sent. */
  data: Fingerprints;
}
const keptOn = new Map<string, Kept>();

const STAMP = `${STAT_FORMATS}\nstamp() { find . -exec stat $pfc_flag "$pfc_full" {} + | cksum; }`;

async function keptFor({ environment, slot, signal }: Opening, url: string, reach: Reach): Promise<Kept> {
  const key = `${environment.dir} ${slot}`;
  const known = keptOn.get(key);
  if (known) return known;
  const make = `dir=\${XDG_CACHE_HOME:-$HOME/.cache}/pfc/$1; mkdir -p "$dir" && cd "$dir" && pwd`;
  const dir = (await ask(reach(["sh", "-c", make, "pfc", randomUUID()]), signal)).split("\n").at(-1) ?? "";
  writeUndo(environment.dir, reachOf(url)(["sh", "-c", `${WIPE}; wipe "$1"`, "pfc", dir]));
  const kept = { dir, copies: new Map(), data: {} };
  keptOn.set(key, kept);
  return kept;
}

export class HostFiles {
  readonly copier: HostCopier;
  readonly dir: string;

  private constructor(
    private readonly kept: Kept,
    private readonly reach: Reach,
    private readonly signal: AbortSignal,
  ) {
    this.copier = new HostCopier(reach, signal);
    this.dir = kept.dir;
  }

  static async open(opening: Opening, url: string, reach: Reach): Promise<HostFiles> {
    return new HostFiles(await keptFor(opening, url, reach), reach, opening.signal);
  }

  /** Where the linked path number `at` is on the host. */
  dataPath(at: number): string {
    return `${this.dir}/data/to-${at}`;
  }

  private lookAtData(links: Target[]): Promise<Fingerprints> {
    const there = links.map((link, at) => ({ ...link, path: this.dataPath(at) }));
    return takeFingerprints(there, this.kept.data, shellOf(this.reach, this.signal));
  }

  /** Those of the linked paths that are no longer on the host as pfc sent them. */
  async alteredData(links: Target[]): Promise<string[]> {
    const found = await this.lookAtData(links);
    return links.map(({ name }) => name).filter((name) => found[name]?.digest !== this.kept.data[name]?.digest);
  }

  async sendData(links: Target[]): Promise<void> {
    const { copies } = this.kept;
    const altered = await this.alteredData(links);
    const send = async ({ name, path }: Target, at: number): Promise<void> => {
      const [real, to] = [await realpath(path), `${this.dir}/data/${at}`];
      const what = { from: dirname(real), tops: [basename(real)], byContent: false };
      const known = altered.includes(name) ? undefined : copies.get(to)?.mirror;
      // The link may lead elsewhere than it did.
      const mirror = known?.isOf(what) ? known : new Mirror(what);
      copies.set(to, { mirror });
      const after = `rm -f ../to-${at} && ln -s ${shellQuote(`${at}/${basename(real)}`)} ../to-${at}`;
      await this.copier.send(mirror, to, { after });
    };
    await Promise.all(links.map(send));
    this.kept.data = await this.lookAtData(links);
  }

  /** Sends a checkout, and makes `run/NAME` anew: a copy of it in `tree`, and the empty folders `tmp` and `out`. */
  async sendCheckout(name: string, what: Mirrored, links: string[]): Promise<void> {
    const { copies } = this.kept;
    const to = `${this.dir}/sent/${name}`;
    const known = copies.get(to);
    const mirror = known?.mirror ?? new Mirror(what);
    const steps = [
      `{ ${STAMP}; }`,
      "stamp",
      "cd ../..",
      `wipe run/${name}`,
      `mkdir -p run/${name}/tmp run/${name}/out`,
      `cp -pPR sent/${name} run/${name}/tree`,
      ...links.flatMap((link, at) => [
        `mkdir -p ${shellQuote(`run/${name}/tree/${dirname(link)}`)}`,
        `ln -s ${shellQuote(this.dataPath(at))} ${shellQuote(`run/${name}/tree/${link}`)}`,
      ]),
    ];
    const before = `{ ${STAMP}; } && [ "$(stamp)" = ${shellQuote(known?.stamp ?? "")} ]`;
    copies.delete(to);
    try {
      const printed = await this.copier.send(mirror, to, { before, after: steps.join(" && ") });
      copies.set(to, { mirror, stamp: printed.split("\n").at(-1) });
    } catch (error) {
      // A command has written to the copy, or someone has cleaned the host.
      if (!known || this.signal.aborted) throw error;
      await this.sendCheckout(name, what, links);
    }
  }
}
