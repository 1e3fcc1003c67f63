import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { inScratch } from "../../platform/files.ts";
import { Git } from "../../platform/git/git.ts";
import { copyDatabase } from "../../platform/sqlite.ts";
import { Refusal } from "../../text/errors.ts";
import { folderOf, pfcHome, type RunFolder, RunInfo, readJson } from "./folder.ts";

const tar = (...args: string[]): Promise<unknown> => promisify(execFile)("tar", args);

/** Writes a run to one file. Each part is read before those that it refers to, so it may be live. */
export function backUp(folder: RunFolder, file: string): Promise<void> {
  return inScratch(async (scratch) => {
    const copyOf = (path: string): string => join(scratch, relative(folder.dir, path));
    const [git, repo] = [new Git(folder.repo), copyOf(folder.repo)];
    for (const dir of [copyOf(folder.secrets), join(repo, "refs"), join(repo, "objects", "pack")])
      await mkdir(dir, { recursive: true, mode: 0o700 });
    for (const path of [folder.history, folder.journal, folder.tokens])
      if (existsSync(path)) copyDatabase(path, copyOf(path));
    await writeFile(join(repo, "packed-refs"), [...(await git.refs())].map(([ref, id]) => `${id} ${ref}\n`).join(""));
    const objects = await git.bytes(["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"]);
    await git.run(["pack-objects", "--quiet", join(repo, "objects", "pack", "pack")], objects);
    const ofRepo = ["HEAD", "config", "shallow", "lfs"].map((name) => join(folder.repo, name));
    const rest = [
      folder.infoFile,
      folder.publicKey,
      folder.privateKey,
      folder.given,
      folder.logs,
      folder.artifacts,
      folder.outputs,
      join(folder.dir, "audits"),
      join(folder.dir, "leaderboard.json"),
    ];
    for (const path of [...ofRepo, ...rest])
      if (existsSync(path))
        await cp(path, copyOf(path), { recursive: true, filter: (source) => !source.endsWith(".draft") });
    await writeFile(file, "", { mode: 0o600, flag: "wx" }).catch(() =>
      Promise.reject(new Refusal(`Cannot create ${file}. Name a new file in a folder that exists.`)),
    );
    await tar("-czf", resolve(file), "-C", scratch, ".");
  }, pfcHome());
}

export function restore(file: string): Promise<RunInfo> {
  return inScratch(async (scratch) => {
    const unpacked = join(scratch, "run");
    await mkdir(unpacked);
    const info = await tar("-xzf", resolve(file), "--no-same-owner", "-C", unpacked)
      .then(() => readJson(join(unpacked, "run.json"), RunInfo))
      .catch(() => Promise.reject(new Refusal(`${file} is not a whole file from pfc backup.`)));
    const { dir } = folderOf(info);
    if (existsSync(dir))
      throw new Refusal(
        `Run ${info.id} is here already, and was left as it is. To replace it, first move ${dir} away.`,
      );
    await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
    await rename(unpacked, dir);
    return info;
  }, pfcHome());
}
