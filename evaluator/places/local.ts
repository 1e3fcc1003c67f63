import { join } from "node:path";
import { loginPaths } from "../../lanes/backends/registry.ts";
import { slotEnv } from "../../machine/devices.ts";
import { commonMounts, sealedMounts } from "../../machine/environment.ts";
import { checkoutEnv, viewsOf } from "../../machine/own-sources.ts";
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
      const copy = { root: checkout.root, environment, settings, workspace };
      // A lane's own command opens nothing by naming it.
      const mentions = [...mounts.mentions, ...(Object.values(policy).includes(text) ? [text] : [])];
      const hasView = environment.sandbox === "bwrap";
      const wrapper = sandboxArgs(environment.sandbox, {
        ...mounts,
        hidden: [...mounts.hidden, ...loginPaths(settings)],
        own: [checkout.root, checkout.out],
        readOnly: [...mounts.readOnly, checkout.gitDir],
        mentions,
        views: hasView ? viewsOf(copy, mentions) : [],
      });
      const own = {
        ...slotEnv(settings.devices, slot),
        ...privateTempEnv(environment.sandbox, checkout.temp),
        PFC_OUT: checkout.out,
      };
      return runShell(text, {
        cwd: join(checkout.root, policy.dir),
        env: { ...checkoutEnv(copy, evaluatorEnv(settings), hasView), ...own, ...env },
        wrapper: [...pin, ...wrapper],
        signal,
        timeoutMs: milliseconds(settings.eval_timeout),
        memoryBytes: bytesOf(settings.memory_limit),
        onOutput,
      });
    },
  };
}
