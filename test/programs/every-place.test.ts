import { expect } from "vitest";
import { differingParts } from "../../receipts/context.ts";
import { type Bench, benchIn } from "../support/bench-in-place.ts";
import { ordinaryUser, podmanImage, slurmCluster, sshHost } from "../support/places.ts";
import { sandboxTest, test } from "../support/test.ts";

// What must hold wherever a command runs. To add a case, add an entry to CASES: it then runs in every place.

const LATIN_1 = "$(printf 'caf\\351')";
const COUNTS_DATA = { link: ["data"], setup: "cat data/cases > built", eval: "cat built data/cases | grep -c ." };

const CASES: Record<string, (bench: Bench) => Promise<void>> = {
  async "a command finds nothing that an earlier one left"({ measure }) {
    const paths = 'new ../memo "$TMPDIR/memo" "$PFC_OUT/memo"';
    const litter = `for path in ${paths}; do echo 1 > "$path"; done; echo 1 > a.cost; rm b.cost; echo 1`;
    expect(await measure({ eval: `: \${TMPDIR:=/tmp}; ${litter}` })).toMatchObject({ score: 1 });
    const sum = `cat *.cost ${paths} | awk '{ sum += $1 } END { print sum }'`;
    expect(await measure({ eval: `: \${TMPDIR:=/tmp}; ${sum}` })).toMatchObject({ score: 300 });
  },

  async "a file may have any name, in the tree, the build, the data and PFC_OUT"({ sh, commit, measure }) {
    await commit(`mkdir -p data odd; echo 1 > odd/${LATIN_1}; echo 2 > "odd/it's a\nb!"; echo 4 > data/${LATIN_1}`);
    const settings = {
      link: ["data"],
      setup: `echo 8 > built-${LATIN_1}`,
      eval: `echo kept > "$PFC_OUT/${LATIN_1}"; cat odd/* data/caf* built-* | awk '{ sum += $1 } END { print sum }'`,
    };
    // The second run's build comes from the cache.
    const { executions, outputs, why } = await measure(settings, { sampling: { kind: "repeat", times: 2 } });
    expect(
      executions?.map(({ stage, score }) => score ?? stage),
      why,
    ).toEqual(["setup", 15, 15]);
    expect(outputs?.files).toMatchObject([{ sha256: "kept\n" }]);
    await commit(`rm odd/${LATIN_1}`);
    expect(await measure(settings)).toMatchObject({ score: 14 });
    await sh("rm -r data");
  },

  async "a command arrives as it was written, and its result_file comes back"({ measure }) {
    const text = `word='é \\\\ 100% !x "$y"'\nmkdir deep; echo $((\${#PFC_SEED} > 0)) > deep/result; printf '%s' "$word"`;
    expect(await measure({ eval: text, result_file: "deep/result" })).toMatchObject({
      score: 1,
      output: 'é \\\\ 100% !x "$y"',
    });
  },

  async "linked data that changes gives another context and a new build"({ sh, commit, measure }) {
    await commit("mkdir data; printf 'a\\nb\\n' > data/cases");
    const first = await measure(COUNTS_DATA);
    // Neither its size nor its time shows this edit.
    await sh("cp -p data/cases data/old; printf 'abc\\n' > data/cases; touch -r data/old data/cases; rm data/old");
    const second = await measure(COUNTS_DATA);
    expect([first.score, second.score], first.why).toEqual([4, 2]);
    expect(first.observed.after).toEqual(first.observed.before);
    expect(second.observed.before).not.toEqual(first.observed.after);
    await sh("rm -r data");
  },

  async "a command that trims linked data gains nothing, for itself or for a later one"({ sh, commit, measure }) {
    await commit("mkdir data; printf 'a\\nb\\n' > data/cases");
    const settings = { link: ["data"], eval: "grep -c . data/cases" };
    const trimmed = await measure({ ...settings, eval: `echo a > data/cases && ${settings.eval}` });
    const later = await measure(settings);
    // Where nothing guards the data, the context shows what happened.
    if (trimmed.why) expect(later).toMatchObject({ score: 2 });
    else expect([trimmed.observed.after, later.observed.before]).not.toContainEqual(trimmed.observed.before);
    await sh("rm -r data");
  },

  async "an outside file that a command names is part of the context"({ sh, measure }) {
    const settings = { eval: 'cat "$SHARED/grade"; cp a.cost $SHARED/copy' };
    await sh('echo 5 > "$SHARED/grade"');
    const first = await measure(settings);
    await sh('echo 6 > "$SHARED/grade"');
    const second = await measure(settings);
    expect([first.score, second.score, second.observed?.written], first.why).toEqual([5, 6, ["$SHARED/copy"]]);
    expect(second.observed.before["$SHARED/grade"]).not.toBe(first.observed.after["$SHARED/grade"]);
  },

  async "`same` compares stdout and PFC_OUT"({ commit, measure }) {
    const oracle = await commit("echo 1 > printed; echo 1 > written");
    const settings = { eval: "echo 1", same: 'echo $PFC_SEED; cat printed; cp written "$PFC_OUT"' };
    const compare = () => measure(settings, { same: { oracle, kept: [], seeds: 1, time_ms: 60_000, only: true } });
    await commit("echo 1 > other");
    expect(await compare()).toMatchObject({ why: undefined, same: { seeds: 1 } });
    await commit("echo 2 > written");
    expect((await compare()).same?.differs?.detail).toContain("written");
  },
};

async function everyCase(bench: Bench) {
  for (const [name, check] of Object.entries(CASES))
    await check(bench).catch((error) => {
      error.message = `${name}: ${error.message}`;
      throw error;
    });
}

sandboxTest("here, in the sandbox", async ({ world }) => {
  await using bench = await benchIn(world, {});
  await everyCase(bench);
});

test("here, with no sandbox", async ({ world }) => {
  await using bench = await benchIn(world, { sandbox: "none" });
  await everyCase(bench);
});

test("in a container", async ({ world, skip }) => {
  await podmanImage(world, { skip });
  await using bench = await benchIn(world, { image: "localhost/tools" });
  await everyCase(bench);

  const shm = { eval: "df -m /dev/shm | awk 'END { print $2 }'" };
  expect((await bench.measure(shm)).score).toBeGreaterThan(1000);
  expect(await bench.measure({ ...shm, image_args: ["--shm-size=100m"] })).toMatchObject({ score: 100 });
  // Podman 4 would ignore Docker's flag for a GPU, and run with none.
  expect((await bench.measure({ eval: "echo 1", devices: ["63"] })).why).toContain("nvidia.com/gpu=63");
});

test("over ssh, as an ordinary user whose shell is tcsh", async ({ world, skip }) => {
  const user = await ordinaryUser(world, { skip });
  const host = await sshHost(world, { skip }, "far", user);
  // The user's own settings say which hosts to trust.
  host.settings("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nRemoteCommand tmux attach");
  await using bench = await benchIn(world, { eval_on: [host.url] }, user);
  await everyCase(bench);

  const { commit, measure } = bench;
  await commit("mkdir data; echo 7 > data/cases");
  host.far.write({ extra: "20\n" });
  const sum = { link: ["data"], eval: "cat a.cost data/cases ~/extra | awk '{ sum += $1 } END { print sum }'" };
  const first = await measure(sum);
  // pfc's own copies on the host are put right, and the host's own file is part of the context.
  await host.far.sh("cd .cache/pfc/*; echo 1 > data/0/data/cases; echo 101 > sent/0a/a.cost; echo 30 > ../../../extra");
  const second = await measure(sum);
  expect([first.score, second.score], second.why).toEqual([127, 137]);
  expect(differingParts(first.observed.after, second.observed.after)).toEqual(["~/extra"]);
});

test("on Slurm, as an ordinary user in a hidden partition", async ({ world, skip }) => {
  const user = await ordinaryUser(world, { skip });
  await slurmCluster(world, { skip }, 1);
  Object.assign(world.env, { SQUEUE_STATES: "RUNNING", SCANCEL_STATE: "SUSPENDED" });
  await using bench = await benchIn(world, { eval_on: ["slurm"], slurm_args: ["--partition=hidden"] }, user);
  await everyCase(bench);

  const blocker = await bench.sh("sbatch --parsable --partition=hidden --output=/dev/null --wrap 'sleep 600'");
  const minutes = "scontrol show job $SLURM_JOB_ID | awk -F '[=: ]+' '/TimeLimit/ { print $7 * 60 + $8 }'";
  const waiting = bench.measure({ eval: minutes });
  await expect.poll(() => bench.waits.join()).toMatch(/PENDING/);
  await bench.sh(`SCANCEL_STATE=RUNNING scancel ${blocker}`);
  // It gets as much time as the partition allows, and not its default of one minute.
  expect(await waiting).toMatchObject({ score: 60 });
  const tooLong = { eval: "echo 1", slurm_args: ["--partition=hidden", "--time=61"] };
  expect((await bench.measure(tooLong)).why).toContain("more time than Slurm allows");
});
