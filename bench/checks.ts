import { judgedNight } from "../test/support/judged-night.ts";
import { publish } from "./manual.ts";

// Usage: npm run bench:checks [-- NIGHTS]. It throws at the first landing that the policy forbids.

const nights = Number(process.argv[2] ?? 10_000);
const tally = new Map<string, number>();
const note = (what: string) => tally.set(what, (tally.get(what) ?? 0) + 1);
for (let seed = 0; seed < nights; seed++) {
  const { moves, prs } = judgedNight(seed).state;
  for (const { how, owner } of moves) note(owner?.reverts ? "revert" : how);
  for (const { name, outcome } of prs.flatMap(({ checks = [] }) => checks))
    if (outcome !== "passed" && outcome !== "pending") note(`${name} ${outcome}`);
}
console.log(Object.fromEntries([...tally].sort()));
const steps = ["merge", "push", "adoption", "revert"].map((how) => `${tally.get(how) ?? 0}`);
publish("checks", [["Without a wrong landing", `${nights}`, ...steps]], nights < 1000);
