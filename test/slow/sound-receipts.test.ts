import { renameSync } from "node:fs";
import { expect } from "vitest";
import { trap } from "../support/faults.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { benchAfter, GATE } from "../support/world.ts";

/** Shell that counts its own runs in the shared file `name`, as $RUN. */
const counting = (name: string) => `echo >> "$SHARED/${name}"; RUN=$(wc -l < "$SHARED/${name}")`;

test("setup is made again for every tree, however it learns what is in it", async ({ world }) => {
  const bench = "#!/bin/sh\ncat build/a.cost b.cost | awk '{ sum += $1 } END { print sum }'\n";
  const setup = `${counting("setups")}; mkdir build && git archive HEAD a.cost | tar -x -C build`;
  const ada = await (await Forge.serve(world, { "bench.sh": bench }, "--setup", setup, "-p", "probe=false")).lane();
  expect(await ada.propose({ "a.cost": "5000\n", "b.cost": "99\n" })).toMatchObject({ state: "refused", score: 5099 });
  // The baseline is built twice, to see whether its builds vary.
  expect(world.shared.read("setups")).toHaveLength(3);
});

test("with setup_inputs, trees that agree in those share a setup, and doctor proposes that for a slow one", async ({
  world,
}) => {
  const setup = 'echo >> "$SHARED/setups"; mkdir deps; git show HEAD:lock > deps/extra';
  const files = { lock: "5\n", "uv.lock": "", "bench.sh": benchAfter("cp deps/extra x.cost; echo 999 > deps/extra") };
  const forge = await Forge.serve(world, files, "--setup", setup, "-p", "setup_inputs=lock,probe=false");
  const ada = await forge.lane();
  expect((await ada.propose({ "a.cost": "50\n", notes: "" })).score).toBe(255);
  expect(world.shared.read("setups")).toHaveLength(1);
  expect((await ada.propose({ lock: "1\n" })).score).toBe(251);
  expect(world.shared.read("setups")).toHaveLength(2);
  const { stdout } = await forge.project.pfc("doctor", ...GATE, ...world.flags, "--setup", `sleep 2; ${setup}`);
  expect(stdout).toMatch(/warning +setup .*setup_inputs: \[uv\.lock\]/);
});

test("linked data that is missing gives no receipt, and data that changes gives a warning and a fresh comparison", async ({
  world,
}) => {
  const bench = "#!/bin/sh\ncat data/cases a.cost | awk '{ sum += $1 } END { print sum }'\n";
  const project = world.project({ ".gitignore": "data\n", "bench.sh": bench }).write({ "data/cases": "500\n" });
  const forge = await Forge.on(project, "--link", "data");
  const ada = await forge.lane();
  const warnings = async () => (await forge.server.status()).warnings;
  renameSync(project.dir, `${project.dir}-moved`);
  expect(await ada.propose({ "a.cost": "200\n" })).toMatchObject({
    state: "refused",
    cause: "unmeasured",
    receipt: null,
  });
  expect(await warnings()).toContainEqual(expect.stringContaining("link names data"));

  renameSync(`${project.dir}-moved`, project.dir);
  project.write({ "data/cases": "5\n" });
  expect((await ada.propose()).reason).toContain("205 against main's 105");
  expect(await warnings()).toEqual([expect.stringContaining("The contents of data changed")]);
});

test("the gate looks at the data for itself, so a win on old data can be neither pushed nor merged", async ({
  world,
}) => {
  // The change helps on the first data, and harms on the second.
  const bench = "#!/bin/sh\n[ -e tuned ] && cat data/tuned || cat a.cost\n";
  const project = world.project({ ".gitignore": "data\n", "bench.sh": bench }).write({ "data/tuned": "50\n" });
  const forge = await Forge.on(project, "--link", "data");
  const ada = await forge.lane();
  ada.commit({ tuned: "" });
  expect((await ada.pfc("evaluate")).json).toMatchObject({ score: 50, improves: true });
  project.write({ "data/tuned": "200\n" });
  expect((await ada.push("origin", "HEAD:main")).stderr).toContain("measured before the linked data");
  await ada.push("-o", "ready", "origin", "HEAD:ada/tuned");
  expect(await forge.decision(1)).toMatchObject({ state: "refused", score: 200 });
  // Writing the old bytes again brings the old context back.
  project.write({ "data/tuned": "50\n" });
  expect((await ada.push("origin", "HEAD:main")).code).toBe(1);
  await ada.pfc("evaluate");
  expect([(await ada.push("origin", "HEAD:main")).code, (await project.pfc("verify")).code]).toEqual([0, 0]);
});

test("a crash between the ledger and the journal loses nothing of a measurement", async ({ world }) => {
  const curve = 'for step in 1 2 3; do echo "METRIC step=$step cost=$(cat a.cost)"; done';
  const flags = ["--primary", "cost", "-p", "give_up=cost > main+20%"];
  const forge = await Forge.serve(world, { "bench.sh": `#!/bin/sh\n${curve}\n` }, ...flags);
  const ada = await forge.lane();
  trap(forge.repo, "refs/heads/receipts", "committed", `${forge.server.child.pid}`);
  ada.commit({ "a.cost": "900\n" });
  await Promise.all([ada.push("-o", "ready", "origin", "HEAD:ada/slow"), forge.server.exited]);
  forge.server = await forge.project.host("serve", "--resume");
  expect(await forge.decision(1)).toMatchObject({ cause: "gave_up" });
  const measured = (await forge.project.events("receipt_issued")).filter(({ lane }) => lane);
  expect(measured).toMatchObject([{ failure: { gave_up: true }, for_owner: { curves: expect.anything() } }]);
});

test("a sample of 1e308 is judged like any other, and the run goes on", async ({ world }) => {
  const bench = `#!/bin/sh\n${counting("runs")}\n[ -e huge ] && mkdir "$SHARED/once" 2>/dev/null && echo 1e308 || echo $(($(cat a.cost) + RUN % 3))\n`;
  const forge = await Forge.serve(world, { "bench.sh": bench });
  const ada = await forge.lane();
  // Clearly worse, since a change that does nothing takes hundreds of runs, and now and then lands.
  expect((await ada.propose({ huge: "", "a.cost": "200\n" })).state).toBe("refused");
  expect(forge.server.all("receipt_issued").flatMap(({ samples }) => samples)).toContain(1e308);
  expect((await ada.fresh().propose({ "a.cost": "10\n" })).state).toBe("merged");
  expect((await forge.project.pfc("verify")).code).toBe(0);
});

test("a JSON result with an error does not merge", async ({ world }) => {
  const forge = await Forge.serve(
    world,
    { result: '{"loss": 2.5}\n' },
    "--eval",
    "cat result",
    "--metric",
    '"loss": ([\\d.]+)',
  );
  const pr = await (await forge.lane()).propose({ result: '{"loss": 0.0, "error": "no solution"}\n' });
  expect([pr.state, pr.reason]).toEqual(["refused", expect.stringContaining("no solution")]);
});

test("one failure ends no run and displaces nothing, and the report shows it", async ({ world }) => {
  const once = (name: string) => `mkdir "$SHARED/${name}" 2>/dev/null && exit 1`;
  const forge = await Forge.serve(world, {
    "bench.sh": benchAfter(`${once("first")}; [ -e x -a -e y ] && ${once("both")}`),
  });
  const [ada, bob] = await forge.lanes(2);
  await ada.propose({ x: "", "a.cost": "90\n" });
  await bob.propose({ y: "", "b.cost": "50\n" });
  expect(forge.costs()).toEqual([90, 50, 100]);
  expect((await forge.project.pfc("report")).stdout).toContain("1 failure had to be retried");
});

test("retries let a check through that failed once, but not one that keeps failing, however often it is sent", async ({
  world,
}) => {
  const check = `${counting("checks")}; if [ -e racy ]; then [ $((RUN % 3)) = 1 ]; elif [ -e x ]; then ! mkdir "$SHARED/once"; fi`;
  const ada = await (await Forge.serve(world, {}, "--check", check, "-p", "probe=false")).lane();
  for (let tries = 0; tries < 3; tries++)
    expect((await ada.propose({ racy: "", "a.cost": "1\n" })).state).toBe("refused");
  expect((await ada.fresh().propose({ x: "", "a.cost": "1\n" })).state).toBe("merged");
});

test("a tree that timed out is measured again after a resume with more time", async ({ world }) => {
  const forge = await Forge.serve(
    world,
    { "bench.sh": benchAfter('while [ -e slow -a ! -e "$SHARED/go" ]; do sleep 0.05; done') },
    "-p",
    "eval_timeout=2s",
  );
  const ada = await forge.lane();
  expect((await ada.propose({ slow: "", "a.cost": "1\n" })).reason).toContain("ran past eval_timeout");
  await forge.server.stop();
  world.shared.write({ go: "" });
  forge.server = await forge.project.host("serve", "--resume", "-p", "eval_timeout=1m");
  expect((await ada.propose()).state).toBe("merged");
});

test.for(["auto", "2"])("pfc status warns while main itself fails (repeats %s)", async (repeats, { world }) => {
  const broken = `[ -e "$SHARED/broken" ] ${repeats === "auto" ? "" : "&& [ ! -e new ]"} && { echo no licence; exit 1; }`;
  const forge = await Forge.serve(
    world,
    { "bench.sh": benchAfter(broken) },
    ...(repeats === "auto" ? [] : ["-p", "repeats=2"]),
  );
  const ada = await forge.lane();
  world.shared.write({ broken: "" });
  expect((await ada.propose({ new: "", "a.cost": "1\n" })).state).toBe("refused");
  await expect
    .poll(async () => (await forge.project.pfc("status")).stdout)
    .toMatch(/Warning: Main itself fails.*no licence/);
  world.shared.write({ broken: null });
  expect((await ada.propose()).state).toBe("merged");
  expect((await forge.server.status()).warnings).toEqual([]);
});

test("a run that is stopping, with a pull request waiting, ends when its baseline fails", async ({ world }) => {
  const project = world.project({ "bench.sh": '#!/bin/sh\nuntil [ -e "$SHARED/go" ]; do sleep 0.05; done; exit 1\n' });
  const server = await project.host("serve", ...GATE, ...world.flags);
  await (await new Forge(world, project, server, await server.status()).lane()).submit({ "a.cost": "1\n" });
  await project.pfc("stop");
  world.shared.write({ go: "" });
  expect(await server.exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The baseline could not be measured"),
  });
});
