import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { need } from "../support/programs.ts";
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

test("a design that is taken out late gives way to the one that it displaced, and may land again once mended", async ({
  world,
}) => {
  const forge = await Forge.serve(world, FILES, "--same", "./same.sh", "-p", "decide_time=5s");
  const [ada, bob] = await forge.lanes(2);
  const late = `answer() { [ -e "$SHARED/rare" ] && echo rare || echo $(($1 % 1000)); }\n`;
  // Each conflicts with the one before it, and takes its place. The last builds on a step that is out of main by then.
  for (const [lane, files] of [
    [ada, { "a.cost": "60\n" }],
    [bob, { "a.cost": "50\n" }],
    [ada, { "a.cost": "40\n", "lib.sh": late }],
  ])
    expect((await lane.propose(files)).state).toBe("merged");
  world.shared.write({ rare: "" });
  // Idle slots may have finished with that main, so one more change makes pfc look again.
  await bob.fresh().submit({ "b.cost": "200\n" });
  const revert = await forge.server.event("main_moved", { how: "adoption" });
  expect([forge.costs()[0], revert.owner.restores]).toEqual([50, [forge.server.all("main_moved")[1].commit]]);
  expect((await forge.server.status()).counts).toMatchObject({ taken_out_by_pfc: 1 });
  expect((await ada.pfc("history", "--lane", "pfc")).stdout).toContain("Revert #3");

  expect((await ada.propose({ note: "unmended" })).state).toBe("refused");
  expect((await ada.propose({ "lib.sh": `${FILES["lib.sh"]}# mended\n` })).state).toBe("merged");
  expect((await forge.server.event("main_moved", { pr: 6 })).displaced).toEqual(revert.owner.restores);
});

test("bytes that the baseline prints from memory that it never set are not held against a change", async ({
  world,
  skip,
}) => {
  need({ skip }, "cc");
  // The fresh block has what an earlier one left there.
  const program = (left: string, answer = 'atoi(getenv("PFC_SEED")) % 1000') => `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
  free(memset(malloc(100), '${left}', 100));
  char *fresh = malloc(100);
  for (int line = 0; line < atoi(words[1]); line++) printf("answer %d\\n", ${answer});
  printf("%c\\nend\\n", fresh[50]);
}\n`;
  const serve = async (lines: number) => {
    const flags = ["--same", `cc -o program lib.c && ./program ${lines}`, "--paths", ".", "--paths", "lib.c"];
    return (await Forge.serve(world, { "lib.c": program("a") }, ...flags, "-p", "decide_time=1s")).lane();
  };
  const ada = await serve(100);
  expect((await ada.propose({ "a.cost": "50\n", "lib.c": program("\\n") })).state).toBe("merged");
  expect((await ada.propose({ "a.cost": "40\n", "lib.c": program("b", "-1") })).cause).toBe("differs");
  // Here that byte is a twentieth of the output, which is too much to leave out.
  const terse = await serve(1);
  expect((await terse.propose({ "a.cost": "50\n", "lib.c": program("b") })).cause).toBe("differs");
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
