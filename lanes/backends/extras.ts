import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import JSON5 from "json5";
import * as z from "zod";
import { ask } from "../../machine/ask.ts";
import { Refusal } from "../../text/errors.ts";

// What a user has added to an agent's CLI. Turns keep it. A review or an audit must start none of it.

export interface Extras {
  servers: string[];
  hooks: string[];
}

const Named = z.record(z.string(), z.unknown()).catch({});
const Config = z.object({ mcpServers: Named, hooks: Named });

/** The MCP servers and hooks of settings files in the form that most of the CLIs share. */
export function extrasIn(files: string[]): Extras {
  const configs = files
    .filter(existsSync)
    .map((file) => Config.parse(JSON5.parse(readFileSync(file, "utf8").trim() || "{}")));
  const names = (key: "mcpServers" | "hooks"): string[] => [
    ...new Set(configs.flatMap((one) => Object.keys(one[key]))),
  ];
  return { servers: names("mcpServers"), hooks: names("hooks") };
}

/** What a CLI's own command prints of its settings. */
export async function askCli<T>(command: string, cwd: string, schema: z.ZodType<T>): Promise<T> {
  const printed = await ask(["sh", "-c", command], AbortSignal.timeout(120_000), { cwd }).catch(() => {
    throw new Refusal(`${command} failed, so pfc cannot tell which MCP servers would start. Run it to see why.`);
  });
  return schema.parse(JSON.parse(printed));
}

/**
 * For a CLI that has no switch to turn its extras off: a copy of its home without some entries, and with others
 * rewritten.
 */
export async function strippedHome(
  home: string,
  view: string,
  changes: Record<string, null | ((text: string) => string)>,
): Promise<string> {
  await mkdir(view, { recursive: true });
  for (const name of existsSync(home) ? await readdir(home) : []) {
    const change = changes[name];
    if (change === undefined) await symlink(join(home, name), join(view, name));
    else if (change) await writeFile(join(view, name), change(readFileSync(join(home, name), "utf8")), { mode: 0o600 });
  }
  return view;
}

export function withoutHooks(settings: string): string {
  return JSON.stringify({ ...Named.parse(JSON5.parse(settings.trim() || "{}")), disableAllHooks: true });
}
