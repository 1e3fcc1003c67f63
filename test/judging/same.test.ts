import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { sandboxTest, test } from "../support/test.ts";

// The program is lib.sh. It answers for a seed, and says where it ran and how long it took.
const FILES = {
  "lib.sh": "answer() { echo $(($1 % 1000)); }\n",
  "same.sh": '#!/bin/sh\n. ./lib.sh\npwd\necho "took $(date +%N) ns"\nanswer $PFC_SEED | tee "$PFC_OUT/answer"\n',
};
// A file that a command names is protected, unless `paths` names it too.
const OPEN = ["--paths", ".", "--paths", "lib.sh"];
const outcomes = ({ checks }) => checks.map(({ name, outcome }) => `${name} ${outcome}`);

test("a wrong change is refused with its lines, a late one leaves main by itself, and the result verifies", async ({
  world,
}) => {
  const forge = await Forge.serve(world, FILES, "--same", "./same.sh", "-p", "decide_time=5s");
  const ada = await forge.lane();
  ada.commit({ "a.cost": "1\n", "lib.sh": "answer() { echo wrong; }\n" });
  const { stderr } = await ada.pfc("evaluate");
  const [, seed, again] = /the seed (\d+)\.\nstdout, line 3:\n.*\n {2}change: {3}"wrong"\n.*: (PFC_SEED.*)/.exec(
    stderr,
  );
  expect((await ada.sh(again)).stdout).toMatch(/wrong\n$/);
  const wrong = await ada.propose();
  expect([wrong.cause, outcomes(wrong)]).toEqual(["differs", ["paths passed", "same failed", "score not_run"]]);
  expect(wrong.reason).toContain(`the seed ${seed}`);

  // This one goes wrong only once the test says so, as if on a seed that nobody had drawn yet.
  const late = `answer() { [ -e "$SHARED/rare" ] && echo rare || echo $(($1 % 1000)); }\n`;
  for (const files of [{ "a.cost": "50\n", "lib.sh": late }, { "b.cost": "50\n" }, { "a.cost": "40\n" }])
    expect((await ada.fresh().propose(files)).state).toBe("merged");
  world.shared.write({ rare: "" });
  const { stdout: report } = await forge.server.stop(false);
  expect(forge.costs()).toEqual([100, 50, 100]);
  expect(report).toMatch(/pfc found after the merge[\s\S]*"rare"/);
  const verified = await (await forge.project.result()).pfc("verify", "--rerun");
  expect(verified.stdout, verified.stderr).toContain("and so does main on 8 fresh inputs here");
});

test("--time compares each timed run, keeps its outputs, and needs no other setting", async ({ world }) => {
  const slow = (pause: number, text = "$((PFC_SEED % 7))") =>
    `#!/bin/sh\nsleep ${pause}\necho "answer ${text}"\necho kept > "$PFC_OUT/file"\n`;
  const project = world.project({ "slow.sh": slow(0.25) });
  const server = await project.host("serve", "--time", "./slow.sh", "-p", "repeats=3");
  await server.event("receipt_issued");
  const ada = await new Forge(world, project, server, await server.status()).lane();
  const wrong = await ada.propose({ "slow.sh": slow(0, "none") });
  expect([wrong.cause, wrong.reason]).toEqual(["differs", expect.stringContaining('change:   "answer none"')]);
  ada.fresh().commit({ "slow.sh": slow(0) });
  expect((await ada.pfc("evaluate", "--json")).json.score).toBeGreaterThan(0);
  await server.event("receipt_issued", {}, 3);
  expect(server.all("behaviour_compared").at(-1).compared).toMatchObject({ timed_runs: 1, met: [{ timed: true }] });
  expect(server.all("receipt_issued").at(-1).for_owner.outputs.files).toMatchObject([{ path: "file", bytes: 5 }]);
});

test("seeds on which the baseline fails are not held against a change, and the owner hears of them", async ({
  world,
}) => {
  const same = '. ./lib.sh; [ ! -e "$SHARED/some" -o $((PFC_SEED % 2)) = 0 ] && [ ! -e "$SHARED/all" ] && answer 17';
  const forge = await Forge.serve(world, FILES, "--same", same, ...OPEN);
  const ada = await forge.lane();
  world.shared.write({ some: "" });
  expect((await ada.propose({ "a.cost": "50\n" })).state).toBe("merged");
  world.shared.write({ all: "" });
  const unchecked = await ada.propose({ "b.cost": "50\n" });
  expect([unchecked.cause, outcomes(unchecked)[1]]).toEqual(["unmeasured", "same unavailable"]);
  const { attention, warnings } = await forge.server.status();
  expect([attention[0].code, warnings.join()]).toEqual([
    "evaluator_broken",
    expect.stringContaining("gave nothing to compare"),
  ]);
});

test("a same with nothing to compare stops the start", async ({ world }) => {
  const same = '. ./lib.sh; echo "took $(date +%N) ns"';
  const { code, stderr } = await world
    .project(FILES)
    .pfc("serve", "--eval", "./bench.sh", "--goal", "min", "--same", same, "-p", "probe=false");
  expect([code, stderr]).toEqual([1, expect.stringContaining("all that it prints varies")]);
});

sandboxTest("beside hidden data, a lane learns that its change differs, and not the lines", async ({ world }) => {
  const project = world.project({ ...FILES, ".gitignore": "secret\n" }).write({ secret: "4242\n" });
  const forge = await Forge.on(project, "--hidden", "secret", "--same", ". ./lib.sh; answer $(cat secret)", ...OPEN);
  const refused = await (await forge.lane()).propose({ "a.cost": "1\n", "lib.sh": "answer() { echo $1; }\n" });
  expect(refused.cause).toBe("differs");
  expect(JSON.stringify(forge.server.events)).not.toContain('\\"4242');
  expect((await forge.project.sh(`cat ${forge.start.dir}/logs/*`)).stdout).toContain('change:   "4242"');
});
