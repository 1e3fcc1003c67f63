const MIB = 1024 * 1024;

export const LIMITS = {
  push: 2048 * MIB,
  artifact: 64 * MIB,
  resultFile: 256 * MIB,
  reply: MIB,
  eventLine: 64 * 1024,
  webhook: 25 * MIB,
  task: 256 * 1024,
  settingsFile: MIB,
  /** Evaluations that one lane may have waiting. */
  queuedEvaluations: 64,
  /** Standing rules, and their characters in all. Every prompt carries them. */
  rules: 20,
  ruleText: 8000,
  revertReason: 1000,
} as const;
