export const FLOWS = ["git-pr", "chase", "mission", "rounds"] as const;
export type FlowName = (typeof FLOWS)[number];

const OTHER_NAMES: [string, FlowName][] = [
  ["parallel_flame_chase:git_pr", "git-pr"],
  ["git_pr", "git-pr"],
  ["parallel_flame_chase", "chase"],
  ["parallel_flame_chase_mission", "mission"],
  ["parallel-chase", "rounds"],
  ...FLOWS.map((name): [string, FlowName] => [name, name]),
];
export const FLOW_ALIASES = Object.fromEntries(
  OTHER_NAMES.flatMap(([name, flow]) => [
    [name, flow],
    [`official/${name}`, flow],
  ]),
);
