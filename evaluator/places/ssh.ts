import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { mkdtemp, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, posix } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { ask } from "../../machine/ask.ts";
import { userEnv } from "../../machine/environment.ts";
import { innerPaths, leadsOutside, pathFrom, removeTree } from "../../platform/files.ts";
import { placeLinks } from "../../platform/git/work-tree.ts";
import { messageOf } from "../../text/errors.ts";
import { shellQuote, tail } from "../../text/words.ts";
import type { Checkout } from "../checkout.ts";
import type { Engine, Reach } from "./container.ts";
import { engineOn, runContained } from "./container.ts";
import { Mirror } from "./mirror.ts";
import type { Ended, Opening, Place } from "./place.ts";
import { passedEnv, Unreachable } from "./place.ts";
import { assignments, runRemotely, shellLine } from "./remote-command.ts";
import { writeUndo } from "./undo.ts";

// A machine over ssh. It keeps a copy of each checkout as pfc sent it, and every command runs in a fresh copy of that.

/** BatchMode makes ssh fail where it would ask for a password, or about a host key. */
const OPTIONS = [
  "BatchMode=yes",
  "StrictHostKeyChecking=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
  "ControlPersist=no",
  "RequestTTY=no",
];
const WIPE = 'wipe() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; }; }';

function addressOf(url: string): string[] {
  const { username, hostname, port } = new URL(url);
  return [
    ...(port ? ["-p", port] : []),
    ...(username ? ["-l", decodeURIComponent(username)] : []),
    hostname.replace(/^\[|\]$/g, ""),
  ];
}

function sshWords(url: string, ...more: string[]): string[] {
  return ["ssh", ...OPTIONS.flatMap((option) => ["-o", option]), ...more, ...addressOf(url)];
}

/** ssh reached the host, but needs a password or a host key, which only the user can give. */
export class NeedsLogin extends Unreachable {}

function failureOf(url: string, said: string): Unreachable {
  const address = shellLine(addressOf(url));
  if (/host key|HOST IDENTIFICATION/i.test(said))
    return new NeedsLogin(
      `ssh does not trust the host key of ${url}. Check it, and accept it yourself, with: ssh ${address} true`,
    );
  if (/permission denied/i.test(said))
    return new NeedsLogin(
      `${url} wants a password, which pfc never asks for. Give it your key with: ssh-copy-id ${address}`,
    );
  return new Unreachable(`${url} cannot be reached: ${tail(said, 2)}`);
}

/** One connection, which all of an evaluation's commands share. */
async function connect(url: string, signal: AbortSignal): Promise<{ reach: Reach; close(): Promise<void> }> {
  // A socket's path must be short.
  const dir = await mkdtemp("/tmp/pfc-ssh-");
  const [socket, closing] = [join(dir, "socket"), new AbortController()];
  const master = ask(sshWords(url, "-M", "-N", "-S", socket), closing.signal).then(
    () => "it closed the connection",
    messageOf,
  );
  const close = async (): Promise<void> => {
    closing.abort();
    await master;
    await removeTree(dir);
  };
  while (!existsSync(socket)) {
    const said = await Promise.race([master, delay(5)]);
    if (said === undefined && !signal.aborted) continue;
    await close();
    signal.throwIfAborted();
    throw failureOf(url, said ?? "");
  }
  return {
    close,
    reach: (words) => [...sshWords(url, "-o", "ControlMaster=no", "-S", socket), `exec ${shellLine(words)}`],
  };
}

/** The files that this worker has sent to one host. They stay there until this process ends. */
interface Kept {
  dir: string;
  mirrors: Map<string, Mirror>;
}
const keptOn = new Map<string, Kept>();

async function keptFor({ environment, slot, signal }: Opening, url: string, reach: Reach): Promise<Kept> {
  const key = `${environment.dir} ${slot}`;
  const known = keptOn.get(key);
  if (known) return known;
  const make = `dir=\${XDG_CACHE_HOME:-$HOME/.cache}/pfc/$1; mkdir -p "$dir" && cd "$dir" && pwd`;
  const dir = (await ask(reach(["sh", "-c", make, "pfc", randomUUID()]), signal)).split("\n").at(-1) ?? "";
  writeUndo(environment.dir, [...sshWords(url), shellLine(["sh", "-c", `${WIPE}; wipe "$1"`, "pfc", dir])]);
  const kept = { dir, mirrors: new Map() };
  keptOn.set(key, kept);
  return kept;
}

/** Copies files between this machine and a host. */
class HostCopier {
  constructor(
    private readonly reach: Reach,
    private readonly kept: Kept,
    private readonly signal: AbortSignal,
  ) {}

  private script(text: string, io: Parameters<typeof ask>[2] = {}): Promise<string> {
    return ask(this.reach(["sh", "-c", `${WIPE}; ${text}`]), this.signal, io).catch((error: unknown) => {
      // Someone may have cleaned the host, so the evaluation's next try sends everything.
      if (!this.signal.aborted) this.kept.mirrors.clear();
      throw error;
    });
  }

  /** Makes the host's folder `to` the same as the local folder `from`, and then runs the script `afterwards` there. */
  async send(
    from: string,
    to: string,
    what: { tops?: string[]; skip?: string[]; byContent: boolean },
    afterwards = "true",
  ): Promise<void> {
    const mirror = this.kept.mirrors.get(to) ?? new Mirror(from, what.byContent);
    this.kept.mirrors.set(to, mirror);
    const there = shellQuote(to);

    const start = `${mirror.isEmpty ? `wipe ${there}; mkdir -p ${there} && ` : ""}cd ${there}`;
    await mirror.update(what.tops, what.skip ?? [], async (removed, changed) => {
      if (removed.length > 0)
        await this.script(`cd ${there} && sh -e`, {
          input: removed.map((path) => `rm -rf ${shellQuote(`./${path}`)}\n`).join(""),
        });
      if (changed.length === 0) return void (await this.script(`${start} && ${afterwards}`));
      const archive = new PassThrough();
      const list = changed.map((path) => `./${path}\0`).join("");
      await Promise.all([
        this.script(`${start} && tar -xpof - && ${afterwards}`, { input: archive }).finally(() => archive.resume()),
        ask(["tar", "-cf", "-", "--format=pax", "-C", from, "--no-recursion", "--null", "-T", "-"], this.signal, {
          input: list,
          output: archive,
        }),
      ]);
    });
  }

  async fetch(from: string, path: string, to: string): Promise<void> {
    const archive = new PassThrough();
    // By default GNU tar rounds times to the second, but build tools compare finer ones.
    const pack = `cd ${shellQuote(from)} && set -- ${shellQuote(`./${path}`)} && { [ -e "$1" ] || { mkdir -p .none && cd .none && set -- .; }; } && TAR_OPTIONS=--format=pax tar -cf - "$1"`;
    await Promise.all([
      this.script(pack, { output: archive }),
      ask(["tar", "-xpof", "-", "-C", to], this.signal, { input: archive }).finally(() => archive.resume()),
    ]);
  }
}

function placeOn(opening: Opening, url: string, reach: Reach, kept: Kept, engine: Engine | undefined): Place {
  const {
    order: { settings, policy },
    environment,
    slot,
    signal,
  } = opening;
  const copier = new HostCopier(reach, kept, signal);
  const inner = innerPaths(policy.link);
  const links = inner.map((link) => posix.join(policy.dir, link));
  const homeOf = ({ root }: Checkout): string => `${kept.dir}/${basename(dirname(root))}`;
  let linked: Promise<unknown> | undefined;
  const withoutOutputs = new Map<Checkout, boolean | undefined>();

  const put = async (checkout: Checkout): Promise<void> => {
    linked ??= Promise.all(
      inner.map(async (link, at) => {
        const real = await realpath(pathFrom(environment.home, link));
        await copier.send(
          dirname(real),
          `${kept.dir}/data/${at}`,
          { tops: [basename(real)], byContent: false },
          `{ [ -h ../to-${at} ] || ln -s ${shellQuote(`${at}/${basename(real)}`)} ../to-${at}; }`,
        );
      }),
    );
    await linked;
    const linking = links.map(
      (link, at) =>
        ` && mkdir -p ${shellQuote(`tree/${posix.dirname(link)}`)} && ln -s ${shellLine([`${kept.dir}/data/to-${at}`, `tree/${link}`])}`,
    );
    const fresh = `cd .. && wipe tree tmp out && mkdir tmp out && cp -pPR sent tree${linking.join("")}`;
    await copier.send(checkout.root, `${homeOf(checkout)}/sent`, { skip: [".git", ...links], byContent: true }, fresh);
  };

  /** Copies what setup built on the host into the local checkout, so that the setup cache can keep it. */
  const fetchBuild = async (checkout: Checkout): Promise<void> => {
    const { root, git } = checkout;
    await ask(reach(["rm", "-f", ...[".git", ...links].map((link) => `${homeOf(checkout)}/tree/${link}`)]), signal);
    for (const name of readdirSync(root)) if (name !== ".git") await removeTree(join(root, name));
    await copier.fetch(`${homeOf(checkout)}/tree`, "", root);
    await placeLinks(policy.link, environment.home, join(root, policy.dir));
    await git.attempt(["update-index", "-q", "--refresh"]);
  };

  return {
    name: url,
    image: engine?.image,
    sandbox: engine ? "container" : "none",
    sharesCores: false,
    fetchOutputs: async (checkout) => {
      if (!withoutOutputs.get(checkout)) await copier.fetch(`${homeOf(checkout)}/out`, "", checkout.out);
    },
    async run({ stage, text, checkout }, { env, ...running }): Promise<Ended> {
      await put(checkout);
      const home = homeOf(checkout);
      const [run, device] = [
        { ...running, settings, text, dir: posix.join(home, "tree", policy.dir) },
        settings.devices[slot],
      ];
      const variables = { ...passedEnv(settings), ...env, PFC_SLOT: `${slot}`, PFC_OUT: `${home}/out` };
      const mounts = {
        temp: `${home}/tmp`,
        writable: [`${home}/tree`, `${home}/out`],
        readOnly: [...(links.length > 0 ? [`${kept.dir}/data`] : []), ...policy.link.filter(isAbsolute)],
      };
      const ended = await (engine
        ? runContained(engine, reach, environment.dir, { ...run, ...mounts, variables, device })
        : runRemotely({
            ...run,
            env: userEnv(),
            argv: (words) =>
              reach([
                "env",
                ...assignments({ ...variables, TMPDIR: mounts.temp, CUDA_VISIBLE_DEVICES: device }),
                ...words,
              ]),
          }));
      withoutOutputs.set(checkout, ended.noOutputs);
      if (ended.code === 0 && stage === "setup") await fetchBuild(checkout);
      if (ended.code === 0 && stage === "eval" && policy.result_file)
        await copier.fetch(run.dir, policy.result_file, join(checkout.root, policy.dir));
      return ended;
    },
  };
}

export async function openSsh(opening: Opening, url: string, image: string | undefined): Promise<Place> {
  const { order, signal } = opening;
  const { reach, close } = await connect(url, signal);
  try {
    const kept = await keptFor(opening, url, reach);
    // An evaluator that finds no data may still print a score.
    for (const path of order.policy.link.filter(leadsOutside))
      await ask(reach(["test", "-e", path.replace(/^~\//, "")]), signal).catch(() =>
        Promise.reject(
          new Error(
            `link names ${path}, which ${url} does not have. Put it there, or link a path in the workspace, which pfc copies`,
          ),
        ),
      );
    return {
      ...placeOn(opening, url, reach, kept, image ? await engineOn(url, reach, image, signal) : undefined),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
