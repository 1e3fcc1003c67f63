import type { EvaluationOrder, Measured } from "../api/orders.ts";
import { Evaluator } from "../evaluator/evaluator.ts";
import { undoLeftovers } from "../evaluator/places/undo.ts";
import { sandboxFor } from "../machine/environment.ts";
import { inScratch } from "../platform/files.ts";
import type { Live } from "../run/live.ts";
import { pfcHome } from "../run/store/folder.ts";
import { say } from "./output.ts";

/** Measures `commit` of the repository at `repo` once or more, in a checkout that is then thrown away. */
export function measureOnce(
  repo: string,
  home: string,
  order: Omit<EvaluationOrder, "kind" | "job">,
): Promise<Measured> {
  const refuse = (): Promise<never> => Promise.reject(new Error("only a run keeps files"));
  // The nodes of a cluster see the runs' folder, and not this machine's temporary one.
  const parent = order.settings.eval_on.includes("slurm") ? pfcHome() : undefined;
  return inScratch(async (dir) => {
    const origin = { url: repo, token: "", upload: refuse };
    const environment = { dir, home, secrets: [], server: "", origin, sandbox: sandboxFor(order.settings).sandbox };
    const waiting = new Set<string>();
    const show = (live: () => Live): void => {
      const text = live().waiting;
      if (text && !waiting.has(text)) say(`${text}.`);
      waiting.add(text ?? "");
    };
    const channel = { signal: new AbortController().signal, log: (): void => {}, show, keep: refuse };
    return new Evaluator(false)
      .run({ kind: "evaluation", job: "once", ...order }, environment, channel)
      .finally(() => undoLeftovers(dir));
  }, parent);
}
