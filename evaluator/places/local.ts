import { join } from "node:path";
import { loginPaths } from "../../lanes/backends/registry.ts";
import { slotEnv } from "../../machine/devices.ts";
import { commonMounts, sealedMounts } from "../../machine/environment.ts";
import { runShell } from "../../platform/process.ts";
import { privateTempEnv, sandboxArgs } from "../../platform/sandbox.ts";
import { bytesOf, milliseconds } from "../../text/units.ts";
import type { Ended, Opening, Place } from "./place.ts";
import { evaluatorEnv } from "./place.ts";

/** This machine, in bubblewrap where that works. */
export function openLocal({ order: { settings, workspace, policy }, environment, slot }: Opening): Place {
  return {
    sandbox: environment.sandbox,
    sharesCores: true,
    async run({ text, checkout, sealed }, { env, pin, signal, onOutput }): Promise<Ended> {
      const usual = commonMounts(environment, settings, workspace, checkout.temp);
      const mounts = sealed ? sealedMounts(usual, sealed) : usual;
      const wrapper = sandboxArgs(environment.sandbox, {
        ...mounts,
        hidden: [...mounts.hidden, ...loginPaths(settings)],
        own: [checkout.root, checkout.out],
        readOnly: [...mounts.readOnly, checkout.gitDir],
        mentions: [...mounts.mentions, text],
      });
      const own = {
        ...slotEnv(settings.devices, slot),
        ...privateTempEnv(environment.sandbox, checkout.temp),
        PFC_OUT: checkout.out,
      };
      return runShell(text, {
        cwd: join(checkout.root, policy.dir),
        env: { ...evaluatorEnv(settings), ...own, ...env },
        wrapper: [...pin, ...wrapper],
        signal,
        timeoutMs: milliseconds(settings.eval_timeout),
        memoryBytes: bytesOf(settings.memory_limit),
        onOutput,
      });
    },
  };
}
