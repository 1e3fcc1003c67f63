import { fork } from "node:child_process";
import { once } from "node:events";
import { build } from "esbuild";
import { expect } from "vitest";
import type { User } from "./places.ts";
import { ROOT } from "./programs.ts";
import type { World } from "./world.ts";

let bundle: Promise<string> | undefined;

/** A project, and one worker that measures its commits with the `place` settings. With `user`, both are that user's. */
export async function benchIn(world: World, place: object, user?: User) {
  bundle ??= build({
    entryPoints: [`${ROOT}/test/support/evaluator-process.ts`],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    mainFields: ["module", "main"],
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  }).then(({ outputFiles }) => outputFiles[0].text);
  const [project, work] = [world.project({ ".gitignore": "data\n" }), world.folder()];
  const program = world.folder().write({ "evaluator.mjs": await bundle });
  await user?.own(project, work, world.home, world.shared);
  const ids = { uid: user?.uid, gid: user?.gid };
  const worker = fork(program.path("evaluator.mjs"), [work.dir], {
    ...ids,
    cwd: project.dir,
    env: world.env,
    execArgv: [],
  });
  const exited = once(worker, "exit");
  const waits: string[] = [];
  worker.on("message", ({ waiting, measured }: any) =>
    measured ? worker.emit("measured", measured) : waits.push(waiting),
  );

  const sh = async (script: string) => {
    const { code, stdout, stderr } = await project.sh(`set -e; ${script}`, ids);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const commit = (script = "true") =>
    sh(
      `${script}; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm x --allow-empty; git rev-parse HEAD`,
    );
  return {
    /** Runs shell in the project. */
    sh,
    commit,
    /** What the worker has said that it waits for. */
    waits,
    /** Measures the project's last commit. `error` is set if the machine failed. */
    async measure(settings: object, order: object = {}) {
      const shared = { writable: [world.shared.dir], eval_env: ["SHARED"] };
      worker.send({ commit: await sh("git rev-parse HEAD"), settings: { ...shared, ...place, ...settings }, ...order });
      const [measured] = await Promise.race([
        once(worker, "measured"),
        exited.then(() => [{ error: "the worker died" }]),
      ]);
      if (measured.error) console.error(measured.error);
      return {
        ...measured,
        score: measured.executions?.at(-1)?.score,
        why: measured.error ?? measured.failure?.detail,
      };
    },
    async [Symbol.asyncDispose]() {
      if (worker.connected) worker.disconnect();
      await exited;
    },
  };
}

export type Bench = Awaited<ReturnType<typeof benchIn>>;
