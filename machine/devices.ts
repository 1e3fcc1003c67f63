import type { Env } from "../platform/git/git.ts";
import type { Settings } from "../settings/settings.ts";
import { UsageError } from "../text/errors.ts";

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
