import { existsSync } from "node:fs";
import { join } from "node:path";

const MANIFESTS = [
  ...["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"],
  ...["pyproject.toml", "requirements.txt", "uv.lock", "poetry.lock"],
  ...["Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "Gemfile", "Gemfile.lock"],
];

/** A guess at `setup_inputs`, for the owner to check: the folder's lists of dependencies. */
export function likelySetupInputs(dir: string): string[] {
  const found = MANIFESTS.filter((name) => existsSync(join(dir, name)));
  return found.length > 0 ? found : MANIFESTS.slice(0, 2);
}
