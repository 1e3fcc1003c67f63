import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { ask } from "../../machine/ask.ts";
import { slotEnv } from "../../machine/devices.ts";
import { userEnv } from "../../machine/environment.ts";
import { pathFrom } from "../../platform/files.ts";
import type { Env } from "../../platform/git/git.ts";
import { messageOf } from "../../text/errors.ts";
import { bytesOf } from "../../text/units.ts";
import type { Ended, Opening, Place } from "./place.ts";
import { passedEnv } from "./place.ts";
import type { RemoteRun } from "./remote-command.ts";
import { assignments, runRemotely } from "./remote-command.ts";
import { writeUndo } from "./undo.ts";

// Docker or Podman, here or on an ssh host.

/** Turns `words` into a local command line that runs them on the machine with the container engine. */
export type Reach = (words: string[]) => string[];

export interface Engine {
  program: string;
  /** The program `docker` may be Podman under that name, and some of their flags differ. */
  isPodman: boolean;
  /** The engine's flags that make the files written in the container belong to the user. */
  user: string[];
  /** The image's digest, which no moving tag changes. */
  image: string;
}

// A rootless engine maps its own root to the user.
const FIND_ENGINE = `for program in docker podman; do
  about=$($program info 2>/dev/null) || continue
  case $about in *"rootless: false"*) user=$(id -u):$(id -g);; *rootless*) user=0:0;; *) user=$(id -u):$(id -g);; esac
  case $about in *buildahVersion*) kind=podman;; *) kind=docker;; esac
  echo $program $user $kind; exit
done
echo "image needs Docker or Podman, and neither answers" >&2; exit 1`;

/** The engines' 64 MB is too little for PyTorch's loaders. This is only a limit, and takes no memory by itself. */
const SHARED_MEMORY = 64 * 2 ** 30;

const engines = new Map<string, Engine>();

/** Finds the engine and the image on `host`, and pulls the image if it is missing. */
export async function engineOn(host: string, reach: Reach, image: string, signal: AbortSignal): Promise<Engine> {
  const known = engines.get(`${host} ${image}`);
  if (known) return known;
  const [program = "", user = "", kind] = (await ask(reach(["sh", "-c", FIND_ENGINE]), signal)).split(" ");
  const inspect = (): Promise<string> =>
    ask(reach([program, "image", "inspect", "--format", "{{.Id}} {{range .RepoDigests}}{{.}} {{end}}", image]), signal);
  const found = await inspect().catch(() =>
    ask(reach([program, "pull", "--quiet", image]), signal).then(inspect, (error: unknown) => {
      throw new Error(`${program} has no image ${image}, and could not pull it: ${messageOf(error)}`);
    }),
  );
  // Another machine can pull an image by its registry's digest. One that was built here has only its id.
  const [id = "", ...digests] = found.split(" ");
  const engine = {
    program,
    isPodman: kind === "podman",
    user: ["--user", user],
    image: digests.find((one) => !one.startsWith("localhost/")) ?? `sha256:${id.replace("sha256:", "")}`,
  };
  for (const name of [image, engine.image]) engines.set(`${host} ${name}`, engine);
  return engine;
}

export interface Contained extends Omit<RemoteRun, "argv" | "env"> {
  temp: string;
  writable: string[];
  readOnly: string[];
  /** The environment variables inside the container. */
  variables: Env;
  device?: string;
  offline?: boolean;
}

export async function runContained(
  { program, isPodman, user, image }: Engine,
  reach: Reach,
  undoDir: string,
  run: Contained,
): Promise<Ended> {
  const { temp, writable, readOnly, variables, device, offline, settings } = run;
  const [name, bytes] = [`pfc-${randomUUID()}`, bytesOf(settings.memory_limit)];
  const options = [
    ...["run", "--rm", "--interactive", "--name", name, "--entrypoint", "", "--security-opt", "label=disable", ...user],
    ...[
      `${temp}:/tmp`,
      ...writable.map((path) => `${path}:${path}`),
      ...readOnly.map((path) => `${path}:${path}:ro`),
    ].flatMap((mount) => ["--volume", mount]),
    ...assignments({ HOME: "/tmp", ...variables }).flatMap((assignment) => ["--env", assignment]),
    ...(device ? (isPodman ? ["--device", `nvidia.com/gpu=${device}`] : ["--gpus", `device=${device}`]) : []),
    ...(settings.image_args.some((word) => /^--(shm-size|ipc)\b/.test(word))
      ? []
      : ["--shm-size", `${bytes ?? SHARED_MEMORY}`]),
    ...settings.image_args,
    ...(bytes ? ["--memory", `${bytes}`, "--memory-swap", `${bytes}`] : []),
    ...(offline ? ["--network", "none"] : []),
  ];
  const undo = writeUndo(undoDir, reach([program, "rm", "--force", ...(isPodman ? ["--time", "0"] : []), name]));
  let ended: Ended | undefined;
  try {
    ended = await runRemotely({
      ...run,
      env: userEnv(),
      argv: (words) => reach([program, ...options, image, ...words]),
    });
    return ended;
  } finally {
    if (ended?.code === 0) undo.forget();
    else await undo.run();
  }
}

export async function openContainer(
  { order, environment: { dir, home }, slot, signal }: Opening,
  image: string,
): Promise<Place> {
  const { settings, policy } = order;
  const here: Reach = (words) => words;
  const engine = await engineOn("", here, image, signal);
  const paths = (some: string[]): string[] => some.map((path) => pathFrom(home, path));
  return {
    name: engine.program,
    image: engine.image,
    sandbox: "container",
    sharesCores: true,
    run: ({ text, checkout, sealed }, { env, ...running }) =>
      runContained(engine, here, dir, {
        ...running,
        settings,
        text,
        dir: join(checkout.root, policy.dir),
        temp: checkout.temp,
        writable: [checkout.root, checkout.out, ...(sealed ? [] : paths(settings.writable))],
        readOnly: [checkout.gitDir, ...paths(policy.link), ...(sealed ?? [])],
        variables: { ...passedEnv(settings), ...env, PFC_SLOT: `${slot}`, PFC_OUT: checkout.out },
        device: slotEnv(settings.devices, slot).CUDA_VISIBLE_DEVICES,
        offline: sealed !== undefined,
      }),
  };
}
