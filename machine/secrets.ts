import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, UsageError } from "../text/errors.ts";

const SECRETS = [
  "PFC_TOKEN",
  "PFC_WORKER_TOKEN",
  "PFC_REDIS_URL",
  "PFC_BRIDGE_TOKEN",
  "PFC_BRIDGE_SECRET",
  "PFC_NOTIFY",
] as const;

/** A secret from its variable, or from the file that NAME_FILE names, as Docker mounts them. */
export function secret(name: (typeof SECRETS)[number]): string | undefined {
  const file = process.env[`${name}_FILE`];
  try {
    return (process.env[name] || (file && readFileSync(file, "utf8")))?.trim() || undefined;
  } catch (error) {
    throw new UsageError(`Cannot read ${name}_FILE: ${messageOf(error)}`);
  }
}

export function bridgeSecrets(): { token: string; secret: string } {
  const [token, signing] = [secret("PFC_BRIDGE_TOKEN"), secret("PFC_BRIDGE_SECRET")];
  if (!token || !signing)
    throw new UsageError(
      "The bridge needs the forge's access token in PFC_BRIDGE_TOKEN, and the webhook's secret in PFC_BRIDGE_SECRET.",
    );
  return { token, secret: signing };
}

/** The files that the sandbox must hide. */
export function secretFiles(): string[] {
  return SECRETS.flatMap((name) => process.env[`${name}_FILE`] || []).map((file) => resolve(file));
}
