// npm runs this before it packs pfc, and when it installs pfc from a Git URL.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// For a Git URL, npm clones pfc and runs `npm install` in the clone. Under `-g` that inner install is global too:
// it fetches no build tools, and replaces the package's folder, dependencies and all, with a link to the clone.
const { npm_config_global, npm_config_location, npm_config_global_prefix, _PACOTE_NO_PREPARE_ } = process.env;
if (_PACOTE_NO_PREPARE_ && (npm_config_global === "true" || npm_config_location === "global")) {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  writeFileSync(
    "package.json",
    JSON.stringify({ ...manifest, bundleDependencies: Object.keys(manifest.dependencies) }),
  );
  const target = join(npm_config_global_prefix, "lib", "node_modules", manifest.name);
  if (existsSync(target) && lstatSync(target).isSymbolicLink() && realpathSync(target) === realpathSync(".")) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
if (!existsSync("node_modules/esbuild")) {
  const local = [
    "--global=false",
    "--location=project",
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--prefer-offline",
  ];
  execFileSync("npm", ["ci", "--prefix", ".", ...local], { stdio: ["ignore", 2, 2] });
}
await import("./build.mjs");
