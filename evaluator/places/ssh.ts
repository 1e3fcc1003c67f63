import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, posix } from "node:path";
import { ask } from "../../machine/ask.ts";
import { userEnv } from "../../machine/environment.ts";
import { innerPaths, leadsOutside, removeTree } from "../../platform/files.ts";
import { type Fingerprints, type Target, takeFingerprints } from "../../platform/fingerprints.ts";
import { placeLinks } from "../../platform/git/work-tree.ts";
import { watchedBy } from "../../receipts/watched.ts";
import { listSome } from "../../text/words.ts";
import type { Checkout } from "../checkout.ts";
import type { Engine, Reach } from "./container.ts";
import { engineOn, runContained } from "./container.ts";
import { HostFiles } from "./host-files.ts";
import type { Ended, Opening, Place } from "./place.ts";
import { passedEnv } from "./place.ts";
import { assignments, runRemotely } from "./remote-command.ts";
import { connect, shellOf } from "./ssh-connection.ts";

// A machine over ssh. It keeps a copy of each checkout as pfc sent it, and every command runs in a fresh copy of that.

function placeOn(opening: Opening, url: string, reach: Reach, files: HostFiles, engine: Engine | undefined): Place {
  const {
    order: { settings, policy },
    environment,
    slot,
    signal,
  } = opening;
  const { copier } = files;
  const inner = innerPaths(policy.link);
  const isCopied = ({ name }: Target): boolean => inner.includes(name);
  const data = watchedBy(policy, undefined, environment.home, settings.writable).filter(isCopied);
  const links = inner.map((link) => posix.join(policy.dir, link));
  const nameOf = ({ root }: Checkout): string => basename(dirname(root));
  const homeOf = (checkout: Checkout): string => `${files.dir}/run/${nameOf(checkout)}`;
  let sending: Promise<void> | undefined;
  const withoutOutputs = new Map<Checkout, boolean | undefined>();

  /** Copies what setup built on the host into the local checkout, so that the setup cache can keep it. */
  const fetchBuild = async (checkout: Checkout): Promise<void> => {
    const { root, git } = checkout;
    await ask(reach(["rm", "-rf", ...[".git", ...links].map((link) => `${homeOf(checkout)}/tree/${link}`)]), signal);
    const gitFile = await readFile(join(root, ".git"));
    await removeTree(root);
    await mkdir(root);
    await writeFile(join(root, ".git"), gitFile);
    await copier.fetch(`${homeOf(checkout)}/tree`, "", root);
    await placeLinks(policy.link, environment.home, join(root, policy.dir));
    await git.attempt(["update-index", "-q", "--refresh"]);
  };

  return {
    name: url,
    image: engine?.image,
    sandbox: engine ? "container" : "none",
    sharesCores: false,
    // The data that pfc copies is looked at here, and `requireIntact` ties the host's copy to it.
    async look(targets, known): Promise<Fingerprints> {
      const theirs = targets
        .filter((target) => !isCopied(target))
        .map((target) => (target.name.startsWith("~/") ? { ...target, path: target.name, expands: true } : target));
      const [here, there] = await Promise.all([
        takeFingerprints(targets.filter(isCopied), known),
        takeFingerprints(theirs, known, shellOf(reach, signal), passedEnv(settings)),
      ]);
      return { ...here, ...there };
    },
    async requireIntact(): Promise<void> {
      const altered = sending ? await files.alteredData(data) : [];
      if (altered.length > 0)
        throw new Error(
          `the copy of ${listSome(altered)} on ${url} changed while it was measured. Linked data must only be read. If a command keeps a cache there, name that cache in writable`,
        );
    },
    fetchOutputs: async (checkout) => {
      if (!withoutOutputs.get(checkout)) await copier.fetch(`${homeOf(checkout)}/out`, "", checkout.out);
    },
    async run({ stage, text, checkout }, { env, ...running }): Promise<Ended> {
      sending ??= files.sendData(data);
      await sending;
      const tree = { from: checkout.root, skip: [".git", ...links], byContent: true };
      await files.sendCheckout(nameOf(checkout), tree, links);
      const home = homeOf(checkout);
      const [run, device] = [
        { ...running, settings, text, dir: posix.join(home, "tree", policy.dir) },
        settings.devices[slot],
      ];
      const variables = { ...passedEnv(settings), ...env, PFC_SLOT: `${slot}`, PFC_OUT: `${home}/out` };
      const mounts = {
        temp: `${home}/tmp`,
        writable: [`${home}/tree`, `${home}/out`],
        readOnly: [...(links.length > 0 ? [`${files.dir}/data`] : []), ...policy.link.filter(isAbsolute)],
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
    const files = await HostFiles.open(opening, url, reach);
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
      ...placeOn(opening, url, reach, files, image ? await engineOn(url, reach, image, signal) : undefined),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
