import { localShell, type Shell } from "../platform/fingerprints.ts";
import type { Env } from "../platform/git/git.ts";
import type { Settings } from "../settings/settings.ts";
import { UsageError } from "../text/errors.ts";
import { listSome } from "../text/words.ts";

// Which GPUs evaluations and lanes get.

function idsIn(list = ""): string[] {
  return list.split(/[\s,]+/).filter(Boolean);
}

/** ROCm prefers its own variable, so where that is inherited, it is the one that counts. */
function inherited(env: Env): string[] {
  return idsIn(env.HIP_VISIBLE_DEVICES ?? env.CUDA_VISIBLE_DEVICES);
}

function visible(ids: string[], env: Env): Env {
  return {
    CUDA_VISIBLE_DEVICES: ids.join(),
    ...(env.HIP_VISIBLE_DEVICES !== undefined && { HIP_VISIBLE_DEVICES: ids.join() }),
  };
}

/**
 * The GPUs that the setting `devices` means. If pfc was given only GPUs 2 and 3, as by Slurm, then 0 and 1 mean those
 * two.
 */
export function resolveDevices(devices: string[], env: Env = process.env): string[] {
  const given = inherited(env);
  if (given.length === 0 || devices.every((id) => given.includes(id))) return devices;
  return devices.map((id) => {
    const own = given[Number(id)];
    if (own) return own;
    throw new UsageError(
      `devices names GPU ${id}, but pfc was given only ${given.join(", ")}. Name those, or count them from 0.`,
    );
  });
}

export function slotEnv(devices: string[], slot: number, env: Env = process.env): Env {
  return {
    PFC_SLOT: String(slot),
    ...(devices.length > 0 && visible(resolveDevices(devices, env).slice(slot, slot + 1), env)),
  };
}

/** The variables that show lanes the user's visible GPUs, except those of this machine's evaluation slots. */
export function laneDeviceEnv(
  { devices, eval_on }: Pick<Settings, "devices" | "eval_on">,
  env: Env = process.env,
): Env {
  if (devices.length === 0 || !eval_on.includes("local")) return {};
  const taken = resolveDevices(devices, env);
  return visible(
    inherited(env).filter((id) => !taken.includes(id)),
    env,
  );
}

/** Prints a line for each GPU: NVIDIA's as `nvidia-smi -L` does, and AMD's by the kernel's list, where 0 is a processor. */
const LIST_GPUS = `nvidia-smi -L 2>/dev/null
cat /sys/class/kfd/kfd/topology/nodes/*/gpu_id 2>/dev/null | awk '$1 != 0 { print "GPU " count++ ": AMD" }'`;

/** Throws unless the machine that `shell` runs on has the GPUs `ids`. An id is a number, or the start of a UUID. */
export async function requireDevices(ids: string[], where: string, shell: Shell = localShell): Promise<void> {
  const listed = await shell(LIST_GPUS);
  const numbers = [...listed.matchAll(/^GPU (\d+):/gm)].map(([, number = ""]) => number);
  const uuids = [...listed.matchAll(/\(UUID: (\S+)\)/g)].map(([, uuid = ""]) => uuid);
  const exists = (id: string): boolean =>
    numbers.includes(id) || (id.length > 4 && uuids.some((uuid) => uuid.startsWith(id)));
  const missing = [...new Set(ids)].filter((id) => !exists(id));
  if (missing.length === 0) return;
  const found =
    numbers.length > 0 ? `has only ${listSome(numbers, 16)}` : "has no GPU that nvidia-smi or AMD's driver lists";
  throw new UsageError(`devices names GPU ${listSome(missing)}, but ${where} ${found}. Correct devices, or remove it.`);
}
