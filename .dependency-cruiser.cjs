// Each folder, and the folders that it may import. All may import text/.
const LAYERS = {
  text: [],
  platform: [],
  score: [],
  receipts: ["score", "platform"],
  hooks: ["receipts", "platform"],
  settings: ["receipts", "score", "platform"],
  run: ["settings", "receipts", "score", "platform"],
  workspace: ["run", "settings", "receipts", "score", "platform"],
  machine: ["run", "settings", "receipts", "platform"],
  api: ["run", "settings", "receipts", "score"],
  flows: ["api", "run", "settings", "receipts", "score", "platform"],
  lanes: ["api", "machine", "workspace", "run", "settings", "receipts", "score", "platform"],
  evaluator: ["lanes", "api", "machine", "run", "settings", "receipts", "score", "platform"],
  queue: ["evaluator", "lanes", "flows", "api", "machine", "run", "settings", "receipts", "score", "platform"],
  forge: [
    "queue",
    "lanes",
    "flows",
    "api",
    "machine",
    "workspace",
    "run",
    "settings",
    "hooks",
    "receipts",
    "score",
    "platform",
  ],
  web: ["api", "run", "score"],
};

const rule = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    rule("no-cycles", {}, { circular: true }),
    rule("no-test-code", { pathNot: "^(test|bench)/" }, { path: "^(test|bench)/" }),
    rule("pure", { path: "^(text|score)/" }, { path: "^(fs|child_process|http|net|os)(/|$)" }),
    ...Object.entries(LAYERS).map(([folder, below]) =>
      rule(
        `layer-${folder}`,
        { path: `^${folder}/` },
        { dependencyTypes: ["local"], pathNot: `^(${[folder, "text", ...below].join("|")})/` },
      ),
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    exclude: { path: "^(dist|test/outside)/|node_modules" },
  },
};
