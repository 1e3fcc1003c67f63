import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build, transform } from "esbuild";

// What is a dependency in package.json is loaded from node_modules. All else is bundled, for a quick start.
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const node = {
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "warning",
  minifySyntax: true,
  minifyWhitespace: true,
  mainFields: ["module", "main"],
  metafile: true,
};

// These take as long to load as Node takes to start, and only a noisy score needs them. Each is one function.
const STATISTICS = ["stats-ttest2", "stats-base-dists-t-quantile"];
const loadStatisticsOnFirstUse = {
  name: "statistics",
  setup(build) {
    build.onResolve({ filter: /^@stdlib\// }, ({ path }) => ({ path: basename(path), namespace: "statistics" }));
    build.onResolve({ filter: /./, namespace: "statistics" }, ({ path }) => ({ path, external: true }));
    build.onLoad({ filter: /./, namespace: "statistics" }, ({ path }) => ({
      contents: `export default (...args) => require("./${path}.js")(...args)`,
    }));
  },
};

/**
 * The program, in chunks that each command loads only as far as it needs them. esbuild can split only ES modules, but
 * Node 20 loads those far more slowly, so each chunk is then turned into CommonJS.
 */
async function buildProgram() {
  const built = await build({
    ...node,
    entryPoints: { pfc: "cli/main.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    write: false,
    plugins: [loadStatisticsOnFirstUse],
    define: { "import.meta.dirname": "__dirname" },
    // BullMQ looks for a native speed-up, and works without it.
    external: [...Object.keys(dependencies), "msgpackr-extract"],
    loader: { ".md": "text" },
  });
  const asCommonJs = {
    format: "cjs",
    banner: '"use strict";',
    minifyWhitespace: true,
    supported: { "dynamic-import": false },
  };
  await Promise.all(
    built.outputFiles.map(async ({ path, text }) => writeFileSync(path, (await transform(text, asCommonJs)).code)),
  );
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  return built;
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const builds = await Promise.all([
  buildProgram(),
  build({ ...node, entryPoints: STATISTICS.map((name) => ({ in: `@stdlib/${name}`, out: name })), outdir: "dist" }),
  build({
    entryPoints: ["web/app.tsx", "web/report.tsx"],
    outdir: "dist/web",
    bundle: true,
    minify: true,
    metafile: true,
    logLevel: "warning",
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
for (const path of readdirSync("flows", { recursive: true }).filter((one) => one.endsWith(".md")))
  cpSync(`flows/${path}`, `dist/skills/${basename(path)}`);
chmodSync("dist/pfc.js", 0o755);

// The bundled libraries' licences must go wherever their code does.
const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const notices = new Map();
for (const folder of [...libraries].sort()) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const text = files.map((file) => readFileSync(`${folder}/${file}`, "utf8")).join("\n");
  notices.set(text, `${notices.get(text) ?? ""}== ${name} ${version} (${license})\n`);
}
writeFileSync("dist/LICENSES.txt", [...notices].map(([text, names]) => `${names}\n${text}`).join("\n"));
