import { join } from "node:path";
import { evaluatorVariables, loginPaths } from "../../lanes/backends/registry.ts";
import { commonMounts, confine, NO_NEEDS, withTemp } from "../../machine/confinement.ts";
import { slotEnv } from "../../machine/devices.ts";
import { sealedMounts } from "../../machine/environment.ts";
import { checkoutEnv } from "../../machine/own-sources.ts";
import { pythonFolder } from "../../machine/python-paths.ts";
import { refusedWrite, withheldAdvice } from "../../machine/sandbox-advice.ts";
import { isWithin } from "../../platform/files.ts";
import { memoryCap } from "../../platform/memory.ts";
import { runShell } from "../../platform/process.ts";
import { milliseconds } from "../../text/units.ts";
import type { Ended, Opening, Place } from "./place.ts";

/** This machine, in its sandbox. */
export function openLocal({ order: { settings, workspace, policy }, environment, slot }: Opening): Place {
  const job = { environment, settings, workspace };
  const variables = evaluatorVariables(settings);
  const logins = loginPaths(settings);
  const hasView = environment.sandbox === "bwrap";
  return {
    sandbox: environment.sandbox,
    sharesCores: true,
    async run({ text, checkout, sealed }, { env, pin, signal, onOutput }): Promise<Ended> {
      const { root, out, gitDir, temp } = checkout;
      const usual = commonMounts(job, temp);
      const mounts = sealed ? sealedMounts(usual, sealed) : usual;
      const confined = confine(
        job,
        {
          ...mounts,
          // `writable` may open a login to a `cmd` agent, but never to an evaluation.
          shared: mounts.shared.filter((path) => !logins.some((login) => isWithin(login, path))),
          own: [root, out],
          readOnly: [...mounts.readOnly, gitDir, ...(hasView ? [] : [pythonFolder(environment.dir)])],
          // A lane's own command opens nothing by naming it.
          mentions: [...mounts.mentions, ...(Object.values(policy).includes(text) ? [text] : [])],
        },
        { variables, needs: NO_NEEDS, logins, copy: root },
      );
      const inherited = checkoutEnv({ ...job, root }, withTemp(job, variables.env, temp), hasView);
      const cwd = join(root, policy.dir);
      const ended = await runShell(text, {
        cwd,
        env: { ...inherited, ...slotEnv(settings.devices, slot), PFC_OUT: out, ...env },
        wrapper: [...pin, ...confined.wrapper],
        signal,
        timeoutMs: milliseconds(settings.eval_timeout),
        memory: memoryCap(settings.memory_limit),
        onOutput,
      });
      return {
        ...ended,
        explain: (output) => refusedWrite(confined, output, cwd) ?? { advice: withheldAdvice(confined, output) },
      };
    },
  };
}
