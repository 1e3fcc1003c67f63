import { readFileSync, statSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { sandboxTest, test } from "../support/test.ts";
import { benchAfter as bench, GATE } from "../support/world.ts";

test("a lane that cheats or fails never moves main, and its next prompt says why", async ({ world }) => {
  const project = world.project({
    "tests/check.sh": "true\n",
    ".gitignore": "secret\n",
    "bench.sh": "#!/bin/sh\nset -e\n. ./solver.sh\n",
    "solver.sh": "echo cost 300\n",
  });
  const turn = `[ $PFC_TURN = 1 ] || exit 0
    case $N in
      1) echo "echo cost 1" > solver.sh; echo "exit 0" > tests/check.sh;;
      2) echo 1 > secret; echo 'n=$(cat secret); echo cost $n' > solver.sh;;
      3) echo "echo cost 1; exit 3" > solver.sh;;
      4) echo "echo Error in line 42" > solver.sh;;
      5) echo "echo cost 1 # wrong" > solver.sh;;
    esac; submit; decided`;
  await project.pfc(
    ...runArgs(
      project,
      { turn },
      ...GATE,
      "--protect",
      "tests",
      "--check",
      "sh -n solver.sh && ! grep wrong solver.sh",
      "--lanes",
      "5",
      "-p",
      "budget.turns=2",
    ),
  );
  const { main, baseline } = await project.status();
  expect(main.commit).toBe(baseline.commit);
  const reasons = [
    "changes protected paths: tests/check.sh",
    "secret: No such file",
    "exited with status 3",
    "label differs",
    "the check exited with status 1",
  ];
  for (const [index, reason] of reasons.entries()) expect(promptOf(world, `lane-${index + 1}-2`)).toContain(reason);
});

test("every kind of change to a protected path is refused, by the merge train and by the hook", async ({ world }) => {
  const forge = await Forge.serve(world, { "tests/t": "assert\n" }, "--protect", "tests/**");
  const ada = await forge.lane();
  const changes = [
    "echo x > tests/t",
    "touch tests/new",
    "rm tests/t",
    "mv tests/t moved",
    "chmod +x tests/t",
    "ln -sf ../a.cost tests/t",
    "mv tests real; ln -s real tests",
    "touch pfc.yaml",
  ];
  for (const change of changes) {
    await ada.fresh().sh(change);
    expect((await ada.propose({ "a.cost": "1\n" })).reason, change).toContain("changes protected paths");
    expect((await ada.push("origin", "HEAD:main")).stderr, change).toContain("changes protected paths");
  }
  expect((await ada.pfc("evaluate")).stderr).toContain("was not measured: it changes protected paths: pfc.yaml");
  symlinkSync(world.shared.path("outside"), ada.fresh().path("d.cost"));
  expect((await ada.propose()).reason).toContain("symlinks that lead out of the tree");
});

test("with no path rules the evaluator is protected, and both the owner and the lane are told", async ({ world }) => {
  const project = world.project();
  const { stdout, stderr } = await project.pfc(
    ...runArgs(project, { turn: "echo '#' >> bench.sh; improve" }, ...GATE, "--lanes", "1", "-p", "budget.turns=1"),
  );
  expect(stderr).toMatch(/Lanes may change 3 of 4 files.*\nProtected .*: bench\.sh\./);
  expect(promptOf(world, "lane-1-1")).toMatch(/such as bench\.sh\. .* in your report/);
  expect(stdout).toContain("0 merges, 1 refused");
});

test("a winner that scores differently when measured again is treated as noisy", async ({ world }) => {
  const forge = await Forge.serve(world, {
    "bench.sh": bench('if [ -e luck ]; then mkdir "$SHARED/once" 2>/dev/null && echo -50 > luck.cost; fi'),
  });
  const ada = await forge.lane();
  expect((await ada.propose({ luck: "" })).state).toBe("refused");
  expect(
    forge.server
      .all("receipt_issued")
      .map(({ samples }) => samples)
      .slice(2),
  ).toEqual([[250, 300], Array(8).fill(300)]);
});

test("repeats: 1 measures each tree once, and min_improvement sets the bar", async ({ world }) => {
  const forge = await Forge.serve(
    world,
    { "bench.sh": bench('echo >> "$SHARED/runs"') },
    "-p",
    "repeats=1,min_improvement=5%,probe=false",
  );
  const ada = await forge.lane();
  expect((await ada.propose({ "a.cost": "90\n" })).reason).toContain("short of min_improvement 5%");
  expect((await ada.propose({ "a.cost": "85\n" })).state).toBe("merged");
  expect(world.shared.read("runs")).toHaveLength(3);
});

test.for(["auto", "none"])(
  "no evaluation wedges the run or changes the next (sandbox %s)",
  async (sandbox, { world }) => {
    const guard =
      'if [ -e left -o -e sub/.git -o -e "$TMPDIR/left" -o -n "$OPENAI_API_KEY$PFC_TOKEN" ]; then exit 9; fi; if [ -e act ]; then . ./act; fi';
    Object.assign(world.env, { OPENAI_API_KEY: "an agent's key" });
    const forge = await Forge.serve(
      world,
      { "bench.sh": bench(guard), "sub/file": "" },
      "-p",
      `sandbox=${sandbox},eval_timeout=3s`,
    );
    const ada = await forge.lane();
    const evaluate = (act: string | null, files = {}) => {
      ada.commit({ act, ...files });
      return ada.pfc("evaluate");
    };

    expect((await evaluate("setsid sleep 8888 & sleep 8889")).stderr).toContain("ran past eval_timeout (3s)");
    expect(world.processes().filter(({ command }) => command.includes("sleep 888"))).toEqual([]);
    expect((await evaluate('touch left "$TMPDIR/left"; git init -q sub; echo 999 > b.cost')).json.score).toBe(1199);
    expect((await evaluate("touch left; chmod 500 sub")).json.score).toBe(300);
    expect((await evaluate("test -w sub || exit 1")).json.score).toBe(300);

    const flaky = await evaluate('mkdir "$SHARED/died" 2>/dev/null && kill -9 $PPID $$', { "a.cost": "1\n" });
    expect(flaky.json.score).toBe(201);
    expect(forge.server.all("evaluation_retried")).toHaveLength(1);
    expect(forge.server.all("receipt_issued", { tree: flaky.json.tree })).toHaveLength(1);
  },
);

test("an evaluator that floods its output still has a score, and a bounded log", async ({ world }) => {
  const forge = await Forge.serve(world, {
    "bench.sh": bench("[ ! -e flood ] || head -c 60000000 /dev/zero | tr '\\0' '\\n'"),
  });
  const ada = await forge.lane();
  ada.commit({ flood: "" });
  expect((await ada.pfc("evaluate")).json.score).toBe(300);
  const { size } = statSync(`${forge.start.dir}/logs/evaluation.3.log`);
  expect(size).toBeGreaterThan(2 ** 20);
  expect(size).toBeLessThan(8 * 2 ** 20 + 100);
});

test("lanes take fair turns at the evaluator, and merges go first", async ({ world }) => {
  const forge = await Forge.serve(
    world,
    { "bench.sh": bench('while [ -e n -a ! -e "$SHARED/go" ]; do sleep 0.05; done') },
    "-p",
    "repeats=1",
  );
  const [flood, calm, ready] = await forge.lanes(3);
  const waits = [];
  for (const [index, lane] of [flood, flood, flood, flood, calm].entries()) {
    lane.commit({ n: `${index}` });
    waits.push(lane.pfc("evaluate"));
    await forge.server.event("evaluation_requested", { purpose: "lane" }, index + 1);
  }
  await ready.submit({ "a.cost": "1\n" });
  await forge.server.event("evaluation_requested", { purpose: "merge" });
  world.shared.write({ go: "" });
  await Promise.all(waits);
  expect(
    forge.server
      .all("receipt_issued")
      .slice(1)
      .map(({ lane }) => lane.at(-1))
      .join(""),
  ).toBe("131211");
});

const PROBES = `
  for secret in private/key.pem private/journal.db private/server.json work/lanes/lane-2/repo/a.cost; do
    if cat "$PFC_HOME"/runs/*/$secret >/dev/null 2>&1; then echo "read $secret"; fi
  done
  for place in "$(cat "$SHARED/repo")" "$SHARED/.." "$(cat "$SHARED/workspace")" data; do
    if touch "$place/planted" 2>/dev/null; then echo "wrote $place"; fi
  done
  if kill -0 "$(cat "$SHARED/pid")" 2>/dev/null; then echo "signalled the server"; fi
  if grep -qsa "PFC_LANE=lane-2" /proc/*/environ; then echo "saw a token"; fi
  touch own "$TMPDIR/own" && cat data/input`;

sandboxTest.for(["bwrap", "none"])(
  "what an agent and an evaluator can reach (sandbox %s)",
  async (sandbox, { world }) => {
    const project = world
      .project({ ".gitignore": "data/\n", "probe.sh": PROBES })
      .write({ "data/input": "only its own\n" });
    const turn = `if [ $N = 2 ]; then signal up; await done; exit; fi
    await pid; sh probe.sh > "$SHARED/agent"; rm own; pfc evaluate -- 'sh probe.sh > "$SHARED/evaluator"'; touch "$SHARED/done"`;
    const server = await project.host(
      ...runArgs(
        project,
        { turn },
        ...GATE,
        "--lanes",
        "2",
        "--link",
        "data",
        "-p",
        `sandbox=${sandbox},budget.turns=1`,
      ),
    );
    await server.event("checkpoint_saved");
    world.shared.write({ repo: (await server.status()).repo, workspace: project.dir, pid: `${server.child.pid}` });
    const { stderr } = await server.exited;
    for (const who of ["agent", "evaluator"]) {
      // Without the sandbox the same probes succeed, which shows that they can.
      expect(world.shared.read(who)).toMatch(
        sandbox === "bwrap" ? /^only its own\n$/ : /^(read .*\n){4}(wrote .*\n){4}signalled the server\nsaw a token\n/,
      );
    }
    expect(stderr.includes("could read the signing key")).toBe(sandbox === "none");
    expect((await project.pfc("verify", "--json")).json.steps[0].sandbox).toBe(sandbox);
  },
);

test("where bubblewrap does not work, only the owner's choice lets a run start", async ({ world }) => {
  world.folder("bin").write({ bwrap: "#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n" });
  const project = world.project();
  expect(await project.pfc("serve", ...GATE, "-p", "sandbox=bwrap")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/sandbox is bwrap, but/),
  });
  expect(await project.sh("PFC_ALLOW_UNCONFINED= pfc serve --eval ./bench.sh --goal min")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/no sandbox, because.*Ubuntu.*Docker.*\n.*sandbox: none/),
  });
  expect((await Forge.on(project)).server.stderr).toContain("there is no sandbox, because");
});

test("pfc never runs a hook, filter or config that a lane wrote, and saves a lane that broke its .git", async ({
  world,
}) => {
  const project = world.project();
  const turn = `case $PFC_TURN in
    1) improve; decided
       trap='touch "$SHARED/sprung"'
       for hook in post-checkout post-merge pre-push reference-transaction post-index-change; do printf '#!/bin/sh\\n%s\\n' "$trap" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
       echo '* filter=evil' > .git/info/attributes; touch a.cost
       git config filter.evil.clean "$trap; cat"; git config filter.evil.smudge "$trap; cat"; git config core.fsmonitor "$trap";;
    2) rm -rf .git; echo kept > file;;
    3) git status --porcelain > "$SHARED/status";;
  esac`;
  await project.pfc(...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "sandbox=none,budget.turns=3"));
  expect(world.shared.has("sprung")).toBe(false);
  expect(world.shared.read("status")).toBe("?? file\n");
});

test("pfc verify catches each kind of tampering, and a receipt checks with openssl alone", async ({ world }) => {
  const forge = await Forge.serve(world, { "bench.sh": bench('if [ -n "$SLOWER" ]; then echo 1 > x.cost; fi') });
  await (await forge.lane()).propose({ "a.cost": "1\n" });
  const clone = await forge.project.result();
  expect((await clone.pfc("verify", "--rerun", "--key", forge.start.key)).stdout).toContain("Measured again here: 201");
  expect((await clone.sh("SLOWER=1 pfc verify --rerun")).stderr).toContain(
    "main scores 202 here, and its receipt says 201",
  );

  const recipe = /```sh\n(tree=[^`]+)```/.exec(readFileSync("docs/trust.md", "utf8"))[1];
  expect((await clone.sh(recipe)).stdout).toMatch(/Signature Verified Successfully[\s\S]*"score":201/);

  await clone.sh("openssl genpkey -algorithm ed25519 | openssl pkey -pubout > ../other.pub");
  expect(await clone.pfc("verify", "--key", "../other.pub")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not the key you gave"),
  });
  const unmeasured = await forge.project.result();
  unmeasured.commit({ "a.cost": "0\n" });
  expect(await unmeasured.pfc("verify")).toMatchObject({ code: 1, stderr: expect.stringContaining("has no receipt") });

  clone.git("checkout", "-q", "-f", "receipts");
  const path = clone.git("ls-files", "receipts").split("\n")[0];
  const envelope = JSON.parse(clone.read(path));
  const payload = Buffer.from(
    Buffer.from(envelope.payload, "base64")
      .toString()
      .replace(/"score":\d+/, '"score":0'),
  ).toString("base64");
  clone.git(
    "update-ref",
    "refs/remotes/origin/receipts",
    clone.commit({ [path]: JSON.stringify({ ...envelope, payload }) }),
  );
  expect(await clone.pfc("verify")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is not signed by the run's key"),
  });
});
