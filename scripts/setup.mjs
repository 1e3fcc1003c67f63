// Installs a folder's locked dependencies, unless they are there and current. Usage: setup.mjs FOLDER [--optional]
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const [folder, optional] = process.argv.slice(2);
const changed = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changed("node_modules/.package-lock.json") < changed("package-lock.json")) {
  const { status } = spawnSync("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"], {
    cwd: folder,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0 && !optional) process.exit(1);
}
