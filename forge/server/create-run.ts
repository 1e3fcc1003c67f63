import { mkdirSync, writeFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { settingsWith } from "../../flows/prepare/drafts.ts";
import { flowNamed } from "../../flows/registry.ts";
import { removeTree } from "../../platform/files.ts";
import { Git } from "../../platform/git/git.ts";
import { MAIN_REF } from "../../platform/git/ref-names.ts";
import { appendToLedger } from "../../receipts/ledger.ts";
import { newKeyPair } from "../../receipts/sign.ts";
import type { EventOf, Workspace } from "../../run/events.ts";
import type { Draft } from "../../run/prepare/preparation.ts";
import type { Prepared } from "../../run/state.ts";
import type { RunFolder } from "../../run/store/folder.ts";
import { Journal } from "../../run/store/journal.ts";
import { LIMITS } from "../../settings/limits.ts";
import type { Settings } from "../../settings/settings.ts";
import { outsideTrees } from "../../settings/settings.ts";
import { applyResult } from "../../workspace/apply.ts";
import { importWorkspace } from "../../workspace/import.ts";
import type { EarlierRun } from "./inherit.ts";
import { copyFrom, inherit } from "./inherit.ts";
import { preparedCommit } from "./prepared-commit.ts";

export type Start = Pick<EventOf<"run_started">, "task" | "settings" | "cast" | "only_prepare"> & {
  follows?: EarlierRun;
  /** For a rehearsal: another run's baseline, in place of the workspace, and a preparer's work to add to that. */
  copyOf?: { repo: string; commit: string };
  prepared?: Draft;
};

const REPOSITORY_CONFIG = `[core]
	# Set here, so that a pusher's own core.hooksPath cannot lead around the gate.
	hooksPath = hooks
	fsync = committed,reference
	fsyncMethod = batch
[receive]
	advertisePushOptions = true
	fsckObjects = true
	maxInputSize = ${LIMITS.push}
	autogc = false
[uploadpack]
	allowAnySHA1InWant = true
	allowFilter = true
[gc]
	auto = 0
	# A measured commit needs no ref to stay.
	pruneExpire = never
`;

/** Settings as the journal keeps them. Viewers read it, and a URL or an agent's variables may hold a key. */
export function withoutSecrets(settings: Settings): Settings {
  const acp = Object.entries(settings.acp).map(([name, agent]) => [
    name,
    { ...agent, env: Object.fromEntries(Object.keys(agent.env).map((variable) => [variable, ""])) },
  ]);
  return { ...settings, redis: undefined, notify: [], acp: Object.fromEntries(acp) };
}

/** The preparer's work that a run takes over from the one that it follows, if the new settings leave room for it. */
function inheritedWork({ follows, settings }: Start): { prepared: Prepared; settings: Settings } | undefined {
  const prepared = follows?.state.prepared;
  const merged = prepared && settings.hidden.length === 0 ? settingsWith(settings, prepared.settings) : undefined;
  return prepared && typeof merged === "object" ? { prepared, settings: merged } : undefined;
}

async function fill(folder: RunFolder, workspace: Workspace, given: Start): Promise<void> {
  const { follows, copyOf, prepared: draft, ...start } = given;
  for (const dir of [folder.secrets, folder.logs, folder.repo]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  const git = new Git(folder.repo);
  await git.run(["init", "--quiet", "--bare", "--initial-branch=main", "--object-format=sha1"]);
  await appendFile(join(folder.repo, "config"), REPOSITORY_CONFIG);
  // The bridge pushes the baseline to the forge, so it must hold only what the user has committed.
  const [outside, onlyCommitted] = [outsideTrees(start.settings), start.settings.bridge !== undefined];
  const { submodules, ...imported } = copyOf
    ? await copyFrom(git, copyOf.repo, [copyOf.commit]).then(async () => ({
        submodules: workspace.submodules,
        commit: copyOf.commit,
        tree: await git.treeOf(copyOf.commit),
      }))
    : await importWorkspace(folder.repo, workspace, outside, onlyCommitted);
  const inherited = inheritedWork(given);
  const { baseline = imported, after } = follows
    ? await inherit(folder, follows, inherited?.settings ?? start.settings, workspace, imported)
    : {};
  // A lane that works in the workspace must start from the baseline too. Only files are written, as that lane would.
  if (after && flowNamed(start.settings.flow).traits(start.settings).workspaceLane)
    await applyResult(folder.repo, { ...workspace, git: false }, imported.commit, baseline.commit);
  const main = draft ? await preparedCommit(git, baseline.commit, workspace.subdir, draft.files) : baseline;
  await git.run(["update-ref", MAIN_REF, main.commit]);
  const prepared = inherited?.prepared ?? (draft && { ...draft, trials: [] });
  const from = after?.unprepared ?? baseline.commit;

  const { publicKey, privateKey } = newKeyPair();
  writeFileSync(folder.privateKey, privateKey, { mode: 0o600, flush: true });
  writeFileSync(folder.publicKey, publicKey, { flush: true });
  const ledger = await appendToLedger(git, undefined, `Open the ledger of run ${folder.id}`, { "key.pub": publicKey });

  const at = new Date().toISOString();
  const settings = withoutSecrets(start.settings);
  new Journal(folder.journal).append([
    {
      seq: 1,
      at,
      elapsed_ms: 0,
      type: "run_started",
      run_id: folder.id,
      flow: settings.flow,
      ...start,
      settings,
      workspace: { ...workspace, submodules },
      baseline,
      ledger,
      after,
      strict: true,
    },
    ...(prepared ? [{ seq: 2, at, elapsed_ms: 0, type: "prepared", ...prepared, from, baseline: main } as const] : []),
  ]);
}

/** Makes a run's folder: the repository with the baseline on main, the key, and a journal with one event. */
export async function createRun(folder: RunFolder, workspace: Workspace, start: Start): Promise<void> {
  try {
    await fill(folder, workspace, start);
  } catch (error) {
    await removeTree(folder.dir);
    throw error;
  }
}
