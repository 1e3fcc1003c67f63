import type { Predicate } from "../../receipts/statement.ts";

export const PREDICATE: Predicate = {
  ...{ run: "run", policy: "", kind: "measurement", commit: "a".repeat(40), evaluation: 1, command: "x" },
  ...{ score: 1, samples: [1], executions: [], log_sha256: "", worker: "", sandbox: "none", at: "" },
};
