import { appendFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram, contextOf, promptOf, runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";

const MISSION = ["-f", "mission", "--lanes", "2"];
const IDLE = "sleep 0.3";
/** Works until it is told of an audit. */
const PATIENT = 'signal up; until [ -s "$PFC_INBOX" ]; do sleep 0.05; done';

test.for<[string, string, string[], string[]]>([
  ["outcome", "report no_result nothing", [], ["lane-2"]],
  ["failure", "exit 1", [], ["lane-2"]],
  ["stall", "true", ["-p", "max_turns_without_outcome=2"], ["lane-2"]],
  ["periodic", PATIENT, ["-p", "global_audit_hours=0.0005"], ["lane-1", "lane-2"]],
])(
  "the trigger %s opens an audit, and continue lets the lane go on",
  async ([trigger, act, args, targets], { world }) => {
    const project = world.project();
    const server = await project.host(
      ...runArgs(project, { turn: `if [ $N = 2 ]; then ${act}; else ${PATIENT}; fi` }, ...MISSION, ...args),
    );
    expect(await server.event("audit_opened")).toMatchObject({ triggers: [trigger], targets });
    const decided = await server.event("audit_decided");
    const turn = server.all("turn_ended", { lane: "lane-2" }).filter(({ seq }) => seq < decided.seq).length + 1;
    await server.event("turn_ended", { lane: "lane-2", turn });
    expect(contextOf(world, "audit-0").audit).toMatchObject({ id: "audit-1", triggers: [trigger], targets });
    expect(promptOf(world, `lane-2-${turn}`)).toMatch(/idea of lane-2[\s\S]*verdict on your lane is continue/);
    expect(server.all("lane_held")).toEqual([]);
  },
);

test("a mission's own deadline interrupts it, and redirect gives the lane a new mission", async ({ world }) => {
  const project = world.project();
  const plan = `say "{\\"lanes\\":[{\\"lane\\":\\"lane-1\\",\\"mission\\":$(mission one ',"deadline_hours":-1')},{\\"lane\\":\\"lane-2\\",\\"mission\\":$(mission two ',"deadline_hours":0.0005')}]}"`;
  const audit = `verdicts '{ verdict: "redirect", replacement: mission("a better idea") }'`;
  const server = await project.host(...runArgs(project, { plan, turn: PATIENT, audit }, ...MISSION));
  expect(await server.event("audit_opened")).toMatchObject({ triggers: ["deadline"], targets: ["lane-2"] });
  const { seq } = await server.event("audit_decided");
  await server.event(
    "checkpoint_saved",
    { lane: "lane-2" },
    server.all("checkpoint_saved", { lane: "lane-2" }).filter((one) => one.seq < seq).length + 1,
  );
  const { turn } = server.all("turn_started", { lane: "lane-2" }).at(-1);
  expect(contextOf(world, `lane-2-${turn}`).mission.title).toBe("a better idea");
});

test("while lane 2 is interrupted and audited, lanes 1 and 3 go on, and its uncommitted files survive", async ({
  world,
}) => {
  const project = world.project();
  const turn = `if [ $N != 2 ]; then ${IDLE}; elif [ $PFC_TURN = 1 ]; then echo precious > draft; signal up; sleep 999; else cp draft "$SHARED/draft"; signal again; sleep 999; fi`;
  const audit = `cp lane-2.diff "$SHARED/diff"; pfc pr open --title x 2> "$SHARED/denied" || echo x | pfc checkpoint 2> "$SHARED/denied" || true; await verdict; verdicts`;
  const server = await project.host(
    ...runArgs(
      project,
      { turn, audit },
      "-f",
      "mission",
      "-p",
      "interrupt_grace_seconds=0.5,max_turns_without_outcome=50",
    ),
  );
  await server.event("checkpoint_saved");
  expect((await project.pfc("review", "lane-2")).code).toBe(0);
  expect(await server.event("audit_opened")).toMatchObject({ triggers: ["review"], targets: ["lane-2"] });
  await server.event("session_started", { purpose: "audit" });
  for (const lane of ["lane-1", "lane-3"])
    await server.event("turn_ended", { lane, outcome: "ok" }, server.all("turn_ended", { lane }).length + 2);
  expect((await server.status()).lanes[1]).toMatchObject({ state: "paused", turns: 1 });
  world.shared.write({ verdict: "" });
  await server.event("checkpoint_saved", {}, 2);
  expect(server.all("turn_ended", { outcome: "interrupted" }).map(({ lane }) => lane)).toEqual(["lane-2"]);
  expect(world.shared.read("draft")).toBe("precious\n");
  expect(world.shared.read("diff")).toContain("+precious");
  expect(world.shared.read("denied")).toContain("has the role viewer");
  expect(readFileSync(`${(await server.status()).dir}/audits/audit-1-revision-1/lane-2.diff`, "utf8")).toContain(
    "+precious",
  );
});

const OFFER = `echo 1 > $FILE; echo "notes of $N" > "$TMPDIR/notes"
  report deliverable_ready done ",\\"deliverable\\":{\\"title\\":\\"cheap $FILE\\",\\"integration_notes\\":\\"apply it\\",\\"artifacts\\":[\\"$(pfc artifact put "$TMPDIR/notes")\\"]}"`;

test("accepted deliverables reach lane 1 by priority, once each, across a kill -9", async ({ world }) => {
  const project = world.project();
  const turn = `item=$(sed -n '/^  "integration": {/,/}/s/.*"id": "\\(.*\\)".*/\\1/p' "$PFC_CONTEXT")
    if [ -n "$item" ]; then
      echo $item >> "$SHARED/taken"; pfc deliverable $item | git apply; report deliverable_ready integrated
    elif [ $N != 1 ] && [ $PFC_TURN = 1 ]; then ${OFFER}
    else ${PATIENT}; fi`;
  const audit = `verdicts '{ verdict: "accept", integration: { priority: lane === "lane-3" ? 10 : 90, objective: "take it", success_criteria: [] } }'`;
  const first = await project.host(...runArgs(project, { turn, audit }, "-f", "mission"));
  await first.event("integration_queued", {}, 2);
  await first.kill();
  const second = await project.host("run", "--resume");
  await second.event("integration_ended", {}, 2);
  await second.event(
    "checkpoint_saved",
    { lane: "lane-1" },
    second.all("checkpoint_saved", { lane: "lane-1" }).length + 1,
  );
  expect(world.shared.read("taken")).toBe("lane-3-turn-1\nlane-2-turn-1\n");
  expect(second.all("integration_ended").map(({ lane, result }) => [lane, result])).toEqual([
    ["lane-3", "integrated"],
    ["lane-2", "integrated"],
  ]);
  expect(second.all("audit_opened").at(-1)).toMatchObject({
    triggers: ["outcome"],
    targets: ["lane-1", "lane-2", "lane-3"],
  });
  expect([project.read("b.cost"), project.read("c.cost")]).toEqual(["1\n", "1\n"]);
  expect((await second.status()).lanes[0].mission).toBe("idea of lane-1");
});

test("a deliverable whose hash has changed is refused", async ({ world }) => {
  const project = world.project();
  const audit = `await tampered; verdicts '{ verdict: "accept" }'`;
  const server = await project.host(
    ...runArgs(project, { turn: `if [ $N-$PFC_TURN = 2-1 ]; then ${OFFER}; else ${PATIENT}; fi`, audit }, ...MISSION),
  );
  await server.event("audit_opened");
  const artifacts = `${(await server.status()).dir}/artifacts`;
  writeFileSync(`${artifacts}/${readdirSync(artifacts)[0]}`, "something else");
  world.shared.write({ tampered: "" });
  expect((await server.event("deliverable_refused")).reason).toMatch(/hash of artifact \w+ has changed/);
  expect(server.all("integration_queued")).toEqual([]);
});

test("a coordinator that hangs, fails or talks nonsense is repaired, then replaced; a changed task audits every lane", async ({
  world,
}) => {
  const project = world.project();
  const audit = `case $NAME in audit-0) sleep 999;; audit-1) say '{"audit_id":"audit-9","revision":1,"lanes":[]}';; audit-2) exit 1;; *) verdicts;; esac`;
  const server = await project.host(
    ...runArgs(project, { turn: PATIENT, audit }, ...MISSION, "-p", "audit_timeout=3s"),
  );
  await server.event("checkpoint_saved", {}, 2);
  await project.pfc("review", "2");
  await server.event("audit_decided");
  expect([1, 2, 3].map((number) => contextOf(world, `audit-${number}`).previous_error)).toEqual([
    expect.stringContaining("audit_timeout"),
    expect.stringContaining('audit_id "audit-1"'),
    undefined,
  ]);
  expect(server.all("turn_ended", { lane: "lane-1" })).toEqual([]);
  await server.stop();
  const resumed = await project.write({ "TASK.md": "raise the speed" }).host("run", "resume");
  expect(await resumed.event("audit_opened", {}, 2)).toMatchObject({
    triggers: ["objective"],
    targets: ["lane-1", "lane-2"],
  });
});

test("the external stream: every kind of line, however the file is written", async ({ world }) => {
  const project = world.project();
  const path = world.shared.path("late/events.jsonl");
  let server = await project.host(
    ...runArgs(project, { turn: PATIENT }, "-f", "mission", "-p", `external_events=${path}`),
  );
  const { run_id } = await server.status();
  const line = (event_id: string, fields = {}) =>
    JSON.stringify({
      version: 1,
      event_id,
      run_id,
      at: "2026-12-25T10:00:00Z",
      kind: "progress",
      summary: "x",
      ...fields,
    });
  const append = (text: string) => appendFileSync(path, text);
  await server.event("checkpoint_saved", {}, 3);

  world.shared.write({ "late/events.jsonl": `\ufeff${line("a", { summary: "nightly job is green" })}\r\n\r\n\n` });
  await server.event("external_event", { id: "a" });
  expect(server.all("audit_opened")).toEqual([]);
  append(
    `${line("b", { at: "2026-12-25T11:00:00.123456+01:00", kind: "no_result", lane: "lane-2", scope: null, targets: [] })}\n`,
  );
  expect(await server.event("audit_opened")).toMatchObject({ triggers: ["outcome"], targets: ["lane-2"] });
  await server.event("audit_decided");
  append(`${line("c", { kind: "review_requested", scope: "targeted", targets: ["lane-1", "lane-3"] })}\n`);
  expect(await server.event("audit_opened", {}, 2)).toMatchObject({
    triggers: ["review"],
    targets: ["lane-1", "lane-3"],
  });
  await server.event("audit_decided", {}, 2);

  const global = { kind: "review_requested", scope: "global" };
  const half = line("half");
  append(
    [
      line("c", global),
      line("d", { ...global, run_id: "another" }),
      line("e", { kind: "blocked" }),
      line("f", { version: 2 }),
      "x".repeat(100_000_000),
      line("after"),
      half.slice(0, 30),
    ].join("\n"),
  );
  await server.event("external_event", { id: "after" });
  await server.kill();
  append(`${half.slice(30)}\n`);
  server = await project.host("run", "--resume");
  await server.event("external_event", { id: "half" });
  append(`${line("last of the old")}\n`);
  renameSync(path, `${path}.1`);
  writeFileSync(path, `${line("rotated")}\n`);
  await server.event("external_event", { id: "rotated" });
  writeFileSync(path, `${line("truncated, and longer than before")}\n`);
  await server.event("external_event", {}, 8);

  expect(server.all("external_event").map(({ id }) => id.split(",")[0])).toEqual([
    "a",
    "b",
    "c",
    "after",
    "half",
    "last of the old",
    "rotated",
    "truncated",
  ]);
  const skipped = [
    /repeated id/,
    /another run/,
    /malformed: .*needs lane/,
    /malformed: .*unknown version/,
    /malformed: .*over the limit/,
  ];
  expect(server.all("external_skipped").map(({ reason }) => reason)).toEqual(
    skipped.map((reason) => expect.stringMatching(reason)),
  );
  expect(server.all("audit_opened")).toHaveLength(2);
});

test("command lines in the form that people already use work as they stand", async ({ world }) => {
  const project = world.project({
    "TASK.md": "lower the cost\n",
    "mission.yaml": "global_audit_hours: 6.0\nrest_seconds: 0.05\nbudget:\n  turns: 2\n",
  });
  const agents = Array.from({ length: 7 }, () => `cmd/${agentProgram(world, { turn: "true" })}`);
  const writable = `-p writable=${world.shared.dir}`;
  const mission = await project.sh(
    `pfc exec -f official/parallel_flame_chase_mission ${agents.map((agent) => `-a ${agent}`).join(" ")} -c mission.yaml ${writable} "$(cat TASK.md)"`,
  );
  expect(mission.code, mission.stderr).toBe(0);
  const started = (await project.events("turn_started")).sort((one, other) => one.role.localeCompare(other.role));
  expect(started.map(({ agent }) => agent)).toEqual(agents.slice(1));

  const planner = agentProgram(world, { plan: `plan ',"evaluator":{"eval":"./bench.sh","goal":"min"}'` });
  const roles = started.map(({ role }) => `-a ${role}=cmd/${planner}`);
  const server = await project.host(
    ...`exec -f parallel_flame_chase:git_pr -a orchestrator=cmd/${planner} ${roles.join(" ")} -p budget.duration=12h,budget.cost=500 ${writable}`.split(
      " ",
    ),
  );
  await server.event("pr_merged");
  expect(await server.status()).toMatchObject({ flow: "git-pr", budget: { duration_ms: 43_200_000, cost_usd: 500 } });
});
