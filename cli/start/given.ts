import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { CATALOGUE } from "../../flows/registry.ts";
import { secret } from "../../machine/secrets.ts";
import { Given, readPairs, readSettingsText } from "../../settings/input.ts";
import { LIMITS } from "../../settings/limits.ts";
import type { Settings } from "../../settings/settings.ts";
import { readTextFile } from "../../settings/text-file.ts";
import { UsageError } from "../../text/errors.ts";

export const SETTINGS_FILE = "pfc.yaml";

/** Any flag that has a setting's name sets that setting. */
export type SettingOptions = Partial<Record<keyof Settings, string | string[]>> & {
  agent?: string[];
  guard?: string[];
  param?: string[];
  config?: string;
  earlyStop?: boolean;
};

/**
 * The settings as the user gave them. The file and the flags are kept apart, so that a resume can replace one and keep
 * the other.
 */
export const Layers = z.object({
  config: z.string().optional(),
  file: z.array(Given),
  flags: z.array(Given),
  /** The budget of a run that was given none. It is kept, so that a resume that raises one limit keeps the other. */
  defaults: z.array(Given).optional(),
});
export type Layers = z.infer<typeof Layers>;

function flagsOf(options: SettingOptions): Given[] {
  const given = (key: string, value: unknown, source: string): Given[] =>
    value === undefined ? [] : [{ path: [key], value, source }];
  return [
    ...readPairs(options.param ?? []),
    ...Object.entries(options).flatMap(([key, value]) =>
      Object.hasOwn(CATALOGUE.schema.shape, key) ? given(key, value, `--${key}`) : [],
    ),
    ...given("agents", options.agent, "-a"),
    ...given("guards", options.guard, "--guard"),
    ...given("early_stop", options.earlyStop === false ? false : undefined, "--no-early-stop"),
  ];
}

/** The settings on the command line. That includes a file named with `-c`, but not pfc.yaml. */
export function givenTo(options: SettingOptions): Given[] {
  const { config } = options;
  return [...(config ? readSettingsText(readTextFile(config, LIMITS.settingsFile), config) : []), ...flagsOf(options)];
}

function usualFile(): string | undefined {
  if (existsSync(SETTINGS_FILE)) return SETTINGS_FILE;
  if (existsSync("pfc.yml"))
    throw new UsageError(`pfc reads and protects ${SETTINGS_FILE}, and this folder has pfc.yml. Rename it.`);
  return undefined;
}

/** Reads the settings file and the flags. With `earlier`, they add to what that run was given. */
export function readLayers(options: SettingOptions, earlier?: Layers): Layers {
  const config = options.config ?? earlier?.config;
  const path = config ?? usualFile();
  const gone = earlier && !options.config && (!path || !existsSync(path));
  const file = gone ? earlier.file : path ? readSettingsText(readTextFile(path, LIMITS.settingsFile), path) : [];
  const flags = [...(earlier?.flags ?? []), ...flagsOf(options)];
  return { config: config && resolve(config), file, flags, defaults: earlier?.defaults };
}

export function flatten({ file, flags, defaults = [] }: Layers): Given[] {
  const secrets = Object.entries({ redis: "PFC_REDIS_URL", notify: "PFC_NOTIFY" } as const).flatMap(([key, source]) => {
    const value = secret(source);
    return value ? [{ path: [key], value, source }] : [];
  });
  return [...defaults, ...file, ...secrets, ...flags];
}
