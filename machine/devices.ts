import type { Env } from "../platform/git/git.ts";

// Which GPUs evaluations and lanes get.

export function slotEnv(devices: string[], slot: number): Env {
  return { PFC_SLOT: String(slot), ...(devices.length > 0 && { CUDA_VISIBLE_DEVICES: devices[slot] }) };
}

/** Lanes keep those of the GPUs in the user's own `CUDA_VISIBLE_DEVICES` that no slot has. */
export function laneDeviceEnv(devices: string[], visible = process.env.CUDA_VISIBLE_DEVICES ?? ""): Env {
  if (devices.length === 0) return {};
  const left = visible.split(/[\s,]+/).filter((id) => id !== "" && !devices.includes(id));
  return { CUDA_VISIBLE_DEVICES: left.join(",") };
}
