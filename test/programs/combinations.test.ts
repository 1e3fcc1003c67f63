import { expect } from "vitest";
import { seeded } from "../../bench/noise-model.ts";
import { Forge } from "../support/forge.ts";
import { podmanImage, slurmCluster, sshHost } from "../support/places.ts";
import { SOAKING } from "../support/soak.ts";
import { sandboxTest as test } from "../support/test.ts";

// Other tests try one feature at a time. Here each seed draws a mix of them, and tells the same story with real parts.

const NOISES = { none: '""', random: '"$PFC_SEED"', timing: '"$$$(date +%N)"' };
const BUILD = "cat a.cost b.cost c.cost > built";
const SETUPS = {
  none: [],
  plain: ["--setup", BUILD],
  inputs: ["--setup", BUILD, "-p", "setup_inputs=*.cost"],
  incremental: ["--setup", BUILD, "-p", "setup_incremental=true"],
  varying: ["--setup", `${BUILD}; echo $$ $(date +%s%N) >> stamp`],
  "varying and incremental": ["--setup", `${BUILD}; echo $$ $(date +%s%N) >> stamp`, "-p", "setup_incremental=true"],
};
const SCORES = {
  named: ["--primary", "cost"],
  pattern: ["--primary", "sum(part.*)"],
  file: ["--primary", "cost", "-p", "result_file=result"],
};
const EXTRAS = {
  check: ["--check", "test -e a.cost"],
  guard: ["--guard", "rss <= baseline+10%"],
  patternGuard: ["--guard", "part.* <= main+5%"],
  giveUp: ["-p", "give_up=cost > main+20%"],
  holdout: ["--holdout", "./bench.sh", "-p", "holdout_tolerance=5%"],
  link: ["--link", "data"],
  tiebreak: ["-p", "tiebreak=pfc.lines"],
  slots: ["-p", "eval_concurrency=2"],
};

function mixOf(seed: number) {
  const random = seeded(seed);
  const pick = (names: string[]) => names[Math.floor(random() * names.length)];
  return {
    seed,
    place: pick(["local", "local", "local", "ssh", "image", "slurm"]),
    noise: pick(Object.keys(NOISES)),
    setup: pick(Object.keys(SETUPS)),
    score: pick(Object.keys(SCORES)),
    extras: Object.keys(EXTRAS).filter(() => random() < 0.4),
  };
}

/** Three workloads, a curve of one point, a plot, and noise of up to 0.2%. */
function evaluatorOf({ noise, setup }) {
  return `#!/bin/sh
echo plot > "$PFC_OUT/plot"
cat ${setup === "none" ? "a.cost b.cost c.cost" : "built"} | awk -v seed=${NOISES[noise]} '
  BEGIN { srand(seed % 1000003) }
  { part = $1 * (1 + (seed ? rand() / 500 : 0)); sum += part; printf "METRIC part.%d=%.6f\\n", NR, part }
  END { printf "METRIC step=1 cost=%.6f\\nMETRIC rss=10\\n", sum }' > result
cat result
`;
}

async function flagsOf(world, skip, { place, setup, score, extras }) {
  // An ssh host is always one slot.
  const allowed = extras.filter((name) => name !== "slots" || place !== "ssh");
  const flags = [...SETUPS[setup], ...SCORES[score], ...allowed.flatMap((name) => EXTRAS[name])];
  if (place === "image") await podmanImage(world, { skip });
  if (place === "slurm") await slurmCluster(world, { skip });
  const host = place === "ssh" ? await sshHost(world, { skip }) : undefined;
  await host?.trust();
  const where = { ssh: `eval_on=${host?.url}`, image: "image=localhost/tools", slurm: "eval_on=slurm" }[place];
  return [...flags, "--paths", "*.cost", ...(where ? ["-p", where] : [])];
}

// MIXES=3,17 runs just those seeds.
const SEEDS = process.env.MIXES?.split(",").map(Number) ?? (SOAKING ? Array.from({ length: 30 }, (_, at) => at) : [8]);

test.for(SEEDS.map(mixOf))("%j", { timeout: 900_000 }, async (mix, { world, skip }) => {
  const project = world.project({ "bench.sh": evaluatorOf(mix), ".gitignore": "data\n" }).write({ "data/rows": "1\n" });
  const forge = await Forge.on(project, ...(await flagsOf(world, skip, mix)));
  const [one, two, three, stale] = await forge.lanes(4);
  const succeeds = async (folder, ...words: string[]) => {
    const result = await folder.pfc(...words);
    expect(result.code, `${words.join(" ")}: ${result.stderr}`).toBe(0);
    return result;
  };

  const first = await Promise.all([
    one.propose({ "a.cost": "70\n" }),
    two.propose({ "b.cost": "70\n" }),
    three.propose({ "c.cost": "400\n" }),
  ]);
  expect(first.map(({ state, cause }) => cause ?? state)).toEqual([
    "merged",
    "merged",
    expect.stringMatching(/worse|guard|gave_up/),
  ]);
  stale.commit({ "c.cost": "80\n" });
  expect((await succeeds(stale, "evaluate")).json).toMatchObject({ judged: "base", score: expect.closeTo(280, -1) });

  await forge.server.kill();
  forge.server = await project.host("serve", "--resume");
  await succeeds(project, "revert", `${first[0].id}`, "--reason", "It is unsafe");
  expect(await stale.propose()).toMatchObject({ state: "merged" });
  expect(forge.costs()).toEqual([100, 70, 80]);
  await forge.server.stop();

  // The final comparison would take all of its 60 pairs.
  forge.server = await project.host("serve", "--resume", "-p", "decide_time=1s");
  await forge.server.stop(false);
  const report = (await succeeds(project, "report", "--json")).json;
  expect(report).toMatchObject({
    gain_text: expect.stringMatching(mix.noise === "none" ? /^16\.7% better/ : /^16\.\d% better.*confirmed in/),
    warnings: [],
    outputs: [{ path: "plot" }],
  });
  expect(forge.server.all("evaluation_retried")).toEqual([]);
  await succeeds(project, "verify");
});
