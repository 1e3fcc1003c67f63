import { chmodSync, cpSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

// What is a dependency in package.json is loaded from node_modules. All else is bundled, for a quick start.
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const node = {
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "warning",
  minifySyntax: true,
  minifyWhitespace: true,
};
// Bundled CommonJS libraries call require().
const banner = {
  js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
};

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    entryPoints: ["web/app.tsx", "web/report.ts"],
    outdir: "dist/web",
    bundle: true,
    minify: true,
    logLevel: "warning",
  }),
  build({
    ...node,
    entryPoints: { pfc: "cli/main.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    banner,
    external: Object.keys(dependencies),
    loader: { ".md": "text" },
  }),
  build({
    ...node,
    entryPoints: ["hooks/pre-receive.ts", "hooks/post-receive.ts"],
    outdir: "dist/hooks",
    minify: true,
    outExtension: { ".js": ".cjs" },
  }),
  build({
    ...node,
    minifySyntax: false,
    minifyWhitespace: false,
    entryPoints: ["examples/couriers/agent.ts", "examples/couriers/score.ts"],
    outdir: "dist/demo",
    format: "esm",
    outExtension: { ".js": ".mjs" },
  }),
]);
cpSync("examples/couriers/rounds", "dist/demo/rounds", { recursive: true });
cpSync("web/index.html", "dist/web/index.html");
cpSync("flows/skills", "dist/skills", { recursive: true });
chmodSync("dist/pfc.js", 0o755);
