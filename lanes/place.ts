import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import { laneDeviceEnv } from "../machine/devices.ts";
import { type Channel, userEnv, type WorkerEnvironment } from "../machine/environment.ts";
import { buildEnv, type Copy, mappedEnv, viewsOf } from "../machine/own-sources.ts";
import { pythonFolder } from "../machine/python-paths.ts";
import type { Env } from "../platform/git/git.ts";
import { runShell } from "../platform/process.ts";
import { type Mounts, privateTempEnv, sandboxArgs } from "../platform/sandbox.ts";
import type { Saved } from "../run/events.ts";
import { writePrepared } from "../run/prepared-files.ts";
import { bytesOf, milliseconds } from "../text/units.ts";
import { type ClonePlace, LaneClone } from "./clone.ts";
import { admit } from "./clone-config.ts";
import { shownFiles } from "./prompt.ts";
import { halfDoneText, unsavedText } from "./situation.ts";
import { saveWorkspace } from "./workspace-save.ts";

/** The files that a session works on. */
export interface Place {
  root: string;
  cwd: string;
  own: string[];
  readOnly: string[];
  /** Set where the files are a copy of the workspace. */
  copy?: Copy;
  /** What the prompt says of the files. */
  situation: string;
  save(): Promise<Saved | undefined>;
}

export interface Opening {
  order: SessionOrder;
  environment: WorkerEnvironment;
  channel: Channel;
  mounts: Mounts;
  /** A folder that lasts only for this session. */
  scratch: string;
}

async function openPacket(files: Record<string, string>, scratch: string): Promise<Place> {
  const root = join(scratch, "evidence");
  await mkdir(root);
  for (const [name, content] of Object.entries(files)) await writeFile(join(root, name), content);
  return { root, cwd: root, own: [], readOnly: [root], situation: shownFiles(files), save: async () => undefined };
}

function openWorkspace({ order, environment }: Opening, saved: Saved | undefined): Place {
  const { root, dir, git_dir } = order.workspace;
  return {
    root,
    cwd: dir,
    own: git_dir ? [root, git_dir] : [root],
    // Git's config and hooks are read-only, since whatever they name would later run as the user, outside the sandbox.
    readOnly: git_dir ? [join(git_dir, "config"), join(git_dir, "hooks")] : [],
    situation: [
      "You are in the owner's workspace.",
      halfDoneText(join(root, ".git")),
      unsavedText(saved, order.settings),
    ]
      .filter(Boolean)
      .join(" "),
    save: () => saveWorkspace(order, environment, saved),
  };
}

/** The variables for a command of a session. */
export function sessionEnv({ settings }: SessionOrder, { sandbox }: WorkerEnvironment, temp: string, copy?: Copy): Env {
  const env = { ...userEnv(), ...laneDeviceEnv(settings), ...privateTempEnv(sandbox, temp) };
  if (!copy) return env;
  // Inside .git, a build lasts from turn to turn and is never committed. The paths are mapped beside the sandbox's view
  // too, since that cannot show a top-level file that the lane adds in mid-turn.
  return { ...env, ...buildEnv(env, join(copy.root, ".git", "pfc-builds")), ...mappedEnv(copy, env) };
}

/** Adds what a command needs to run the copy's code in place of the workspace's. */
export function withCopy(mounts: Mounts, { sandbox, dir }: WorkerEnvironment, copy: Copy | undefined): Mounts {
  if (!copy) return mounts;
  const views = sandbox === "bwrap" ? viewsOf(copy, mounts.mentions) : [];
  return { ...mounts, views, readOnly: [...mounts.readOnly, pythonFolder(dir)] };
}

async function openClone({ order, environment, channel, mounts, scratch }: Opening, place: ClonePlace): Promise<Place> {
  const { brief, settings, workspace } = order;
  const sandboxAround = (root: string): string[] => sandboxArgs(environment.sandbox, { ...mounts, own: [root] });
  const clone = await LaneClone.open(
    brief.lane ? join(environment.dir, "lanes", brief.lane) : join(scratch, "plan"),
    order,
    environment,
    sandboxAround,
  );
  const { root } = clone;
  const copy = { root, environment, settings, workspace };
  const cwd = join(root, workspace.subdir);
  await mkdir(cwd, { recursive: true });
  let situation = await clone.catchUp(place);
  if (place.prepared) writePrepared(cwd, place.prepared);
  const { setup } = settings;
  // A setup that is meant for a container image may not work on this machine, so the lane's clone goes without it.
  if (setup && !settings.image && brief.lane && clone.needsSetup) {
    await clone.setUp(async () => {
      const timeoutMs = milliseconds(settings.eval_timeout);
      const { code } = await runShell(setup, {
        cwd,
        env: sessionEnv(order, environment, mounts.temp, copy),
        wrapper: sandboxArgs(environment.sandbox, withCopy({ ...mounts, own: [root] }, environment, copy)),
        signal: channel.signal,
        timeoutMs,
        memoryBytes: bytesOf(settings.memory_limit),
        onOutput: (chunk) => channel.log(chunk),
      });
      channel.signal.throwIfAborted();
      if (code !== 0) situation += ` The setup command failed here with status ${code}; run it again to see why.`;
    });
  }
  await admit(join(root, ".git"), environment.origin.url, order.token);
  return {
    root,
    cwd,
    own: [root],
    readOnly: [],
    copy,
    situation,
    save: async () => (brief.lane ? clone.save(place.commit_work) : undefined),
  };
}

export async function openPlace(opening: Opening): Promise<Place> {
  const { place } = opening.order;
  if (place.kind === "packet") return openPacket(place.files, opening.scratch);
  return place.kind === "workspace" ? openWorkspace(opening, place.saved) : openClone(opening, place);
}
