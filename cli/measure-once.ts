import type { EvaluationOrder, Measured } from "../api/orders.ts";
import { Evaluator } from "../evaluator/evaluator.ts";
import { sandboxFor } from "../machine/environment.ts";
import { inScratch } from "../platform/files.ts";

/** Measures `commit` of the repository at `repo` once or more, in a checkout that is then thrown away. */
export function measureOnce(
  repo: string,
  home: string,
  order: Omit<EvaluationOrder, "kind" | "job">,
): Promise<Measured> {
  return inScratch(async (dir) => {
    const origin = {
      url: repo,
      token: "",
      upload: (): Promise<void> => Promise.reject(new Error("an evaluation uploads nothing")),
    };
    const environment = {
      dir,
      home,
      secrets: [],
      server: "",
      origin,
      sandbox: sandboxFor(order.settings).sandbox,
    };
    return new Evaluator().run({ kind: "evaluation", job: "once", ...order }, environment, {
      signal: new AbortController().signal,
      log: () => {},
    });
  });
}
