import { Forge } from "../test/support/forge.ts";
import type { World } from "../test/support/world.ts";
import { publish } from "./manual.ts";
import { gainIn, TIMINGS, TRAININGS } from "./nights.ts";
import { seeded } from "./noise-model.ts";

/** The score is the product of the `*.factor` files, with normal noise from `seed`. */
const evaluator = (noise: number, seed: string) => `#!/bin/sh
echo >> "$SHARED/runs"
cat *.factor | awk -v seed=${seed} 'BEGIN { score = 1000 } { score *= $1 }
  END { srand(seed); printf "%.6f\\n", score * (1 + ${noise} * sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand())) }'
`;

/** Forty proposals of each mix through a real server, ten at a time. The first ten teach it the noise. */
export async function mixes(world: World) {
  const kinds = {
    timing: [TIMINGS, evaluator(0.02, "$(od -An -N3 -tu4 /dev/urandom | tr -d ' ')")],
    training: [TRAININGS, evaluator(0.003, "$PFC_SEED")],
  } as const;
  for (const [name, [mix, bench]] of Object.entries(kinds)) {
    const forge = await Forge.serve(world, { "bench.sh": bench, "start.factor": "1\n" });
    const [lanes, random] = [await forge.lanes(10), seeded(1)];
    const costs = [];
    let [wins, landed, merged] = [0, 0, 0];
    for (let round = 0; round < 4; round++) {
      const gains = lanes.map(() => gainIn(mix, random));
      const seen = forge.server.events.length;
      const prs = await Promise.all(
        lanes.map((lane, index) => lane.fresh().propose({ [`${round}-${index}.factor`]: `${1 - gains[index]}\n` })),
      );
      // Idle slots go on with what was left undecided, which costs no proposal its time.
      const idle = new Set(
        forge.server.all("evaluation_requested", { purpose: "idle" }).map(({ evaluation }) => evaluation),
      );
      const receipts = forge.server.events
        .slice(seen)
        .filter(({ type, reuses, evaluation }) => type === "receipt_issued" && !reuses && !idle.has(evaluation));
      costs.push(
        receipts.reduce((sum, { samples, main_samples = [] }) => sum + samples.length + main_samples.length, 0) / 10,
      );
      const merges = (kind: (gain: number) => boolean) =>
        prs.filter(({ state }, index) => state === "merged" && kind(gains[index])).length;
      [wins, landed, merged] = [
        wins + gains.filter((gain) => gain > 0).length,
        landed + merges((gain) => gain > 0),
        merged + merges((gain) => gain <= 0),
      ];
    }
    publish("mixes", [[`The ${name} mix`, costs.join(", "), `${landed} of ${wins}`, `${merged}`]]);
    await forge.server.stop();
  }
}
