import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../platform/files.ts";
import { chooseSandbox } from "../platform/sandbox.ts";
import { Evaluator } from "../queue/evaluation/evaluator.ts";
import type { EvaluationOrder, Measured } from "../run/orders.ts";

/** Measures `commit` of the repository at `repo` once or more, in a checkout that is then thrown away. */
export async function measureOnce(
  repo: string,
  home: string,
  order: Omit<EvaluationOrder, "kind" | "job">,
): Promise<Measured> {
  const dir = await mkdtemp(join(tmpdir(), "pfc-"));
  const origin = {
    url: repo,
    token: "",
    upload: (): Promise<void> => Promise.reject(new Error("an evaluation uploads nothing")),
  };
  const site = { dir, home, secrets: [], server: "", origin, sandbox: chooseSandbox(order.settings.sandbox).sandbox };
  try {
    return await new Evaluator().run({ kind: "evaluation", job: "once", ...order }, site, {
      signal: new AbortController().signal,
      log: () => {},
    });
  } finally {
    await removeTree(dir);
  }
}
