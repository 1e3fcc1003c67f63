import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { benchAfter } from "../support/world.ts";

// This Makefile knows nothing of headers, and links whatever objects it finds. Both are common mistakes.
const MAKEFILE = "run: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o run *.o\n";
const part = (name: string, cost: string) =>
  `#include "cost.h"\n__attribute__((constructor)) static void ${name}(void) { extern int cost; cost += ${cost}; }\n`;
const FILES = {
  Makefile: MAKEFILE,
  "cost.h": "#define B 100\n",
  "main.c": '#include <stdio.h>\nint cost;\nint main(void) { printf("%d\\n", cost); }\n',
  "a.c": part("a", "100"),
  "b.c": part("b", "B"),
  "bonus.c": part("bonus", '\n#include "bonus.txt"\n'),
  "bonus.txt": "-50\n",
};

test("with setup_incremental, a loser compiles its own file, and no stale object lands or reaches the next tree", async ({
  world,
  skip,
}) => {
  need({ skip }, "make");
  const forge = await Forge.serve(
    world,
    FILES,
    "--eval",
    "./run",
    "--setup",
    'make >> "$SHARED/builds"',
    "-p",
    "setup_incremental=true",
    ...["--paths", ".", "--paths", "Makefile"],
  );
  const ada = await forge.lane();
  const attempt = async (files, before = "true") => {
    world.shared.write({ builds: "" });
    await ada.fresh().write(files).sh(before);
    const { state, score } = await ada.propose();
    return [
      state,
      score,
      world.shared
        .read("builds")
        .match(/\w+(?=\.c$)/gm)
        ?.join(),
    ];
  };
  const behind = await forge.lane("bob");
  const better = { "a.c": part("a", "90") };
  expect(await attempt({ "a.c": part("a", "110") })).toEqual(["refused", 160, "a"]);
  expect(await attempt({ "b.c": part("b", "B + 1") }, "touch -d 2001-01-01 b.c")).toEqual(["refused", 151, "b"]);
  // Make would take no notice of the header, nor of a file that a source includes.
  expect(await attempt({ ...better, "cost.h": "#define B 200\n" })).toEqual(["refused", 240, "a,b,bonus,main"]);
  expect(await attempt({ "bonus.txt": "-45\n" })).toEqual(["refused", 155, "a,b,bonus,main"]);
  // Each of these wins on the incremental build alone.
  expect(await attempt({ ...better, "bonus.c": null })).toEqual(["refused", 190, "a,a,b,main"]);
  const plant = `plant: run\n\techo '${part("plant", "-99").split("\n")[1]}' | $(CC) -x c -c -o plant.o -\n${MAKEFILE}`;
  expect((await attempt({ Makefile: plant })).slice(0, 2)).toEqual(["refused", 150]);
  ada.fresh().commit(better);
  expect([(await ada.pfc("evaluate")).json.score, (await ada.push("origin", "HEAD:main")).code]).toEqual([140, 1]);
  expect(await ada.propose()).toMatchObject({ state: "merged", score: 140 });
  // This commit lacks the new main, whose build it starts from.
  behind.commit({ "b.c": part("b", "B + 3") });
  expect((await behind.pfc("evaluate")).json.score).toBe(153);
  expect(await attempt({ "b.c": part("b", "B + 2") })).toEqual(["refused", 142, "b"]);
  expect((await attempt({ "bonus.txt": "-60\n" })).slice(0, 2)).toEqual(["merged", 130]);
  expect((await forge.project.pfc("verify")).code).toBe(0);
});

test("where builds of one tree differ, every run gets its own, also of a commit that is new to the checkout", async ({
  world,
}) => {
  const files = { "bench.sh": benchAfter('cat built.cost >> "$SHARED/used"') };
  const setup = 'echo >> "$SHARED/builds"; echo "0.$(wc -l < "$SHARED/builds")1" > built.cost';
  const forge = await Forge.serve(world, files, "--setup", setup, "-p", "noise=timing,decide_time=1m");
  const ada = await forge.lane();
  world.shared.write({ used: "" });
  for (const name of ["a", "b"])
    expect(await ada.fresh().propose({ [`${name}.cost`]: "10\n" })).toMatchObject({ state: "merged" });
  const used = world.shared.read("used").trim().split("\n");
  expect([new Set(used).size, forge.server.all("evaluation_retried")]).toEqual([used.length, []]);
});

test("result_file is read in place of stdout, and only if this run wrote it inside the checkout", async ({ world }) => {
  const files = {
    "out.json": '{ "cost": 1 }',
    "bench.sh": "#!/bin/sh\necho 7; . ./write\n",
    write: "printf '\\357\\273\\277{ \"cost\": 300 }' > out.json",
  };
  const forge = await Forge.serve(world, files, "--primary", "cost", "-p", "result_file=out.json");
  const ada = await forge.lane();
  const reason = async (write: string) => (await ada.fresh().propose({ write })).reason;
  world.shared.write({ "cheap.json": '{ "cost": 1 }' });
  expect(forge.start.baseline.score).toBe(300);
  expect(await reason("")).toContain("did not write out.json");
  expect(await reason("ln -s $SHARED/cheap.json out.json")).toContain("no plain file of the checkout");
  expect(await reason("truncate -s 300M out.json")).toContain("over the limit of 256 MiB");
});
