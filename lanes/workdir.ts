import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SessionOrder } from "../api/orders.ts";
import type { Channel, WorkerEnvironment } from "../machine/environment.ts";
import { memoryCap } from "../platform/memory.ts";
import { runShell } from "../platform/process.ts";
import type { Mounts } from "../platform/sandbox.ts";
import type { Saved } from "../run/events.ts";
import { writePrepared } from "../run/prepare/prepared-files.ts";
import { milliseconds } from "../text/units.ts";
import { type ClonePlace, LaneClone } from "./clone.ts";
import { admit } from "./clone-config.ts";
import { shownFiles } from "./prompt.ts";
import { sessionCommand } from "./session-command.ts";
import { halfDoneText, unsavedText } from "./situation.ts";
import { saveWorkspace } from "./workspace-save.ts";

/** The files that a session works on. */
export interface Workdir {
  root: string;
  cwd: string;
  own: string[];
  readOnly: string[];
  /** Whether the files are a copy of the workspace. */
  isCopy?: boolean;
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

async function openPacket(files: Record<string, string>, scratch: string): Promise<Workdir> {
  const root = join(scratch, "evidence");
  await mkdir(root);
  for (const [name, content] of Object.entries(files)) await writeFile(join(root, name), content);
  return { root, cwd: root, own: [], readOnly: [root], situation: shownFiles(files), save: async () => undefined };
}

function openWorkspace({ order, environment }: Opening, saved: Saved | undefined): Workdir {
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

async function openClone(
  { order, environment, channel, mounts, scratch }: Opening,
  place: ClonePlace,
): Promise<Workdir> {
  const { brief, settings, workspace } = order;
  const sandboxAround = (root: string): string[] =>
    sessionCommand(order, environment, { ...mounts, own: [root] }).wrapper;
  const clone = await LaneClone.open(
    brief.lane ? join(environment.dir, "lanes", brief.lane) : join(scratch, "plan"),
    order,
    environment,
    sandboxAround,
  );
  const { root } = clone;
  const cwd = join(root, workspace.subdir);
  await mkdir(cwd, { recursive: true });
  let situation = await clone.catchUp(place);
  if (place.prepared) writePrepared(cwd, place.prepared);
  const { setup } = settings;
  // A setup that is meant for a container image may not work on this machine, so the lane's clone goes without it.
  if (setup && !settings.image && brief.lane && clone.needsSetup) {
    await clone.setUp(async () => {
      const { env, wrapper } = sessionCommand(order, environment, { ...mounts, own: [root] }, root);
      const timeoutMs = milliseconds(settings.eval_timeout);
      const { code } = await runShell(setup, {
        cwd,
        env,
        wrapper,
        signal: channel.signal,
        timeoutMs,
        memory: memoryCap(settings.memory_limit),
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
    isCopy: true,
    situation,
    save: async () => (brief.lane ? clone.save(place.commit_work) : undefined),
  };
}

export async function openWorkdir(opening: Opening): Promise<Workdir> {
  const { place } = opening.order;
  if (place.kind === "packet") return openPacket(place.files, opening.scratch);
  return place.kind === "workspace" ? openWorkspace(opening, place.saved) : openClone(opening, place);
}
