import { text } from "node:stream/consumers";
import { Evaluator } from "../../evaluator/evaluator.ts";
import { undoLeftovers } from "../../evaluator/places/undo.ts";
import { sandboxFor } from "../../machine/environment.ts";
import { policyOf, Settings } from "../../settings/settings.ts";

// A worker's evaluator with no server, in a process of its own, so that it can run as another user. It starts in the
// project, keeps its checkouts in the folder that its argument names, and measures what its parent sends.

const [home, dir, evaluator] = [process.cwd(), process.argv[2], new Evaluator(false)];

process.on("message", async ({ settings: given, ...more }: any) => {
  const settings = Settings.parse({ flow: "git-pr", goal: "min", ...given });
  const workspace = { dir: home, root: home, subdir: "", submodules: [] };
  const order = { settings, workspace, policy: policyOf(settings, "", true), sampling: { kind: "repeat", times: 1 } };
  const { sandbox } = sandboxFor(settings);
  const environment: any = { dir, home, secrets: [], origin: { url: home, token: "" }, sandbox };
  const channel = {
    signal: new AbortController().signal,
    log: () => {},
    show: (live) => live().waiting && process.send({ waiting: live().waiting }),
    // An output's text stands in for its digest.
    keep: (file) => text(file).then((id) => ({ id, bytes: id.length })),
  };
  const measured = await evaluator
    .run({ ...order, ...more }, environment, channel)
    .catch((error) => ({ error: error.message }));
  process.send({ measured });
});
process.on("disconnect", () => undoLeftovers(dir).then(() => process.exit()));
