import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, UsageError } from "../platform/errors.ts";

const SECRETS = ["PFC_TOKEN", "PFC_REDIS_URL", "PFC_BRIDGE_TOKEN", "PFC_BRIDGE_SECRET"] as const;

/** A secret from its variable, or from the file that NAME_FILE names, as Docker mounts them. */
export function secret(name: (typeof SECRETS)[number]): string | undefined {
  const file = process.env[`${name}_FILE`];
  try {
    return (process.env[name] || (file && readFileSync(file, "utf8")))?.trim() || undefined;
  } catch (error) {
    throw new UsageError(`Cannot read ${name}_FILE: ${messageOf(error)}`);
  }
}

/** The files that the sandbox must hide. */
export function secretFiles(): string[] {
  return SECRETS.flatMap((name) => process.env[`${name}_FILE`] || []).map((file) => resolve(file));
}
