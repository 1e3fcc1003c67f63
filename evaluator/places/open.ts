import { requireDevices, resolveDevices } from "../../machine/devices.ts";
import { inScratch } from "../../platform/files.ts";
import { hostsOf, type Settings } from "../../settings/settings.ts";
import { messageOf } from "../../text/errors.ts";
import { openContainer } from "./container.ts";
import { openLocal } from "./local.ts";
import type { Opening, Place } from "./place.ts";
import { Unreachable } from "./place.ts";
import { openSlurm } from "./slurm.ts";
import { trySbatch } from "./slurm-words.ts";
import { openSsh } from "./ssh.ts";
import { NeedsLogin, reachOf, shellOf } from "./ssh-connection.ts";
import { undoLeftovers } from "./undo.ts";

/** The place that the settings give an evaluation slot. */
export async function openPlaceFor(opening: Opening): Promise<Place> {
  const { settings, policy, image = policy.image } = opening.order;
  const host = hostsOf(settings)[opening.slot];
  if (host) return openSsh(opening, host, image);
  if (settings.eval_on.includes("slurm")) return openSlurm(opening);
  return image ? openContainer(opening, image) : openLocal(opening);
}

export interface PlaceTried {
  name: string;
  problem?: string;
  /** The place cannot be reached now, but may come back without the user's help. */
  away?: boolean;
}

/** Opens and closes each remote place or container, to see whether it works. No command is run there. */
export function tryPlaces(order: Opening["order"], home: string): Promise<PlaceTried[]> {
  const { settings } = order;
  const signal = AbortSignal.timeout(600_000);
  const attempt = (name: string, work: Promise<unknown>): Promise<PlaceTried> =>
    work.then(
      () => ({ name }),
      (error: unknown) => ({
        name,
        problem: messageOf(error),
        away: error instanceof Unreachable && !(error instanceof NeedsLogin),
      }),
    );
  if (settings.eval_on.includes("slurm")) return Promise.all([attempt("slurm", trySbatch(settings, signal))]);
  const names = hostsOf(settings).length > 0 ? hostsOf(settings) : settings.image ? [settings.image] : [];
  if (names.length === 0) return Promise.resolve([]);
  return inScratch(async (dir) => {
    const environment = { dir, home, secrets: [], sandbox: "none" as const };
    const open = async (slot: number): Promise<void> =>
      (await openPlaceFor({ order, environment, slot, signal, waiting: () => {} })).close?.();
    const tried = await Promise.all(names.map((name, slot) => attempt(name, open(slot))));
    await undoLeftovers(dir);
    return tried;
  });
}

/** Throws unless each GPU in `devices` is there: on its slot's ssh host, or on this machine. */
export async function requireGpus(settings: Settings): Promise<void> {
  const [{ devices }, hosts] = [settings, hostsOf(settings)];
  if (hosts.length === 0) return requireDevices(resolveDevices(devices), "this machine");
  for (const [slot, url] of hosts.entries())
    await requireDevices(devices.slice(slot, slot + 1), url, shellOf(reachOf(url), AbortSignal.timeout(60_000)));
}
