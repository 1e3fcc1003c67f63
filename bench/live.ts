// The gate on this very machine: a real loop is timed while three lanes compute in bursts. `npm run bench:live`
import { runArgs } from "../test/support/agents.ts";
import { Forge } from "../test/support/forge.ts";
import { GATE, World } from "../test/support/world.ts";
import { publish } from "./manual.ts";
import { median } from "./measure.ts";

const LOOP = `#!${process.execPath}
const steps = Number(require("node:fs").readFileSync("steps", "utf8"));
const started = performance.now();
let state = 1;
for (let step = 0; step < steps; step++) state = Math.imul(state, 48271) ^ (state >>> 7);
console.log("ms", state === 0.5 ? 0 : performance.now() - started);
`;
const BURSTS = `while :; do
  timeout 0.$((RANDOM % 9 + 1)) awk 'BEGIN { for (;;); }' || sleep 0.$((RANDOM % 9 + 1))
done`;

const world = new World();
try {
  let steps = 60_000_000;
  const project = world.project({ "bench.sh": LOOP, steps: `${steps}` });
  const settings = ["-p", "decide_time=40s", ...process.argv.slice(2)];
  const server = await project.host(...runArgs(project, { turn: BURSTS }, ...GATE, "--lanes", "3", ...settings));
  await Promise.all([server.event("receipt_issued", { kind: "calibration" }), server.event("turn_started", {}, 3)]);
  const lane = await new Forge(world, project, server, await server.status()).lane();
  const results = { "True 10% wins": [], "Changes that do nothing": [] };
  for (let round = 0; round < Number(process.env.ROUNDS ?? 30); round++) {
    const win = round % 3 === 1;
    const next = win ? Math.round(0.9 * steps) : steps;
    const { state, receipt } = await lane.fresh().propose({ steps: `${next}`, note: `${round}` });
    if (state === "merged") steps = next;
    const { samples, isolation } = await server.event("receipt_issued", { receipt });
    results[win ? "True 10% wins" : "Changes that do nothing"].push({ state, runs: 2 * samples.length, isolation });
    console.error(round, win ? "win" : "no-op", state, 2 * samples.length, isolation);
  }
  // Counted from the journal, since an idle slot may land one later.
  const landed = server.all("pr_merged").map(({ pr }) => (pr - 1) % 3 === 1);
  for (const [index, [name, all]] of Object.entries(results).entries()) {
    const ways = [...new Set(all.map(({ isolation }) => isolation))].join(", ");
    const merged = landed.filter((win) => win === (index === 0)).length;
    const runs = median(all.map((one) => one.runs));
    publish("live", [[name, `${merged} of ${all.length}`, `${runs}`, ways]], process.argv.length > 2);
  }
} finally {
  await world.close();
}
process.exit();
