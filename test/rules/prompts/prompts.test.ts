import { expect, test } from "vitest";
import { briefOf, skillOf } from "../../../flows/brief.ts";
import { promptOf } from "../../../lanes/prompt.ts";
import { ideaOf } from "../../../run/lookups.ts";
import { Sessions } from "../../support/sessions.ts";

function prompt({ state }: Sessions, session) {
  return promptOf(briefOf(state, session), skillOf(state, session), "Your clone is at the current main.", true);
}

/** Lane 1's second turn, after a win, a refusal, two measured losers and a rule. */
function secondTurn(pairs: string, reply = {}) {
  const run = new Sessions(`lanes=2,budget.turns=9,${pairs}`).play();
  const [first, second] = [run.start(), run.start()];
  if (run.state.flow.gated)
    run
      .decide("Cache the parser", 280, "lane-2")
      .decide("Inline the lexer")
      .decide("Pool the nodes", undefined, "lane-2");
  run.measure("Unroll the loop", 320).measure("Use threads", null, { lane: "lane-2" });
  run.record({ type: "steered", text: "No new dependencies", rule: 1 });
  run
    .end(first, { reply: { summary: "The lexer is 60% of the time.", next_step: "Try a table.", ...reply } })
    .end(second);
  return { run, session: run.start() };
}

test.for([
  ["git-pr", "protect=tests"],
  ["chase", "flow=chase"],
  ["mission", "flow=mission"],
  ["rounds", "flow=rounds"],
])("the prompt of a turn in %s", async ([name, pairs]) => {
  const { run, session } = secondTurn(pairs);
  await expect(prompt(run, session)).toMatchFileSnapshot(`${name}.txt`);
});

test("the prompts of a plan, an audit and a review", async () => {
  const fresh = new Sessions("lanes=2");
  fresh.state.after = {
    run: "earlier",
    other_policy: true,
    worked: ['"Cache the parser", 7% better.'],
    lost: ['"Unroll the loop": 320 against 300'],
    reverts: [],
  };
  await expect(prompt(fresh, fresh.start())).toMatchFileSnapshot("plan.txt");
  const { run, session } = secondTurn("flow=mission", { status: "no_result" });
  const audit = session.purpose === "audit" ? session : run.start();
  await expect(prompt(run, audit)).toMatchFileSnapshot("audit.txt");
  run.record({ type: "merge_review_opened", pr: 1 });
  await expect(prompt(run, { purpose: "review", role: "reviewer" })).toMatchFileSnapshot("review.txt");
});

test("a refusal is given once: as a report to its own lane, and then among what was tried", () => {
  const { run, session } = secondTurn("lanes=2");
  const mentions = (text: string) =>
    [...text.matchAll(/^## (.*)|Inline the lexer/gm)].flatMap((match, at, all) => (match[1] ? [] : [all[at - 1][1]]));
  expect(prompt(run, session).split("Inline the lexer")).toHaveLength(2);
  run.end(session).play();
  expect(mentions(prompt(run, run.start()))).toEqual(["What has been tried"]);
});

test("a lane whose mission is exhausted is told to find a new direction, and then to keep to it", () => {
  const run = new Sessions().play().play({ reply: { status: "no_result" } });
  const choosing = run.start();
  expect(prompt(run, choosing)).toMatch(/Choose a new direction: one that `pfc history` does not have/);
  const later = prompt(run.end(choosing), run.start());
  expect([later.includes("Go on with the direction"), later.includes("Objective: Try it.")]).toEqual([true, false]);
});

test("a prompt is no longer after 100,000 entries than after 100, but for the digits of its numbers", () => {
  const [short, long] = [100, 100_000].map((entries) => {
    const run = new Sessions("lanes=2").play();
    for (let made = 0; made < entries; made += 4) {
      run.measure("Unroll the loop", 320).measure("Use threads", 330).decide("Inline the lexer", undefined, "lane-2");
      run.record({
        type: "turn_ended",
        session: "",
        lane: "lane-2",
        turn: made,
        outcome: "ok",
        report: { status: "no_result", summary: "Nothing." },
      });
    }
    return prompt(run, run.start()).replace(/\b[0-9a-f]{7}\b|\d+/g, "0");
  });
  expect([long.length, long.split("\n- 0 from").length - 1 + long.split("\n- #0 from").length - 1]).toEqual([
    short.length,
    20,
  ]);
});

test("a prompt gives the time that the run has left, where that is less than turn_timeout", () => {
  const run = new Sessions("budget.duration=40m").play({ ms: 0 });
  expect(prompt(run, run.start())).toContain("This turn has 40m00s at most");
});

test("a lane is told what is compared, what is protected by default, and how to reach a GPU", () => {
  const run = new Sessions().play();
  const session = run.start();
  const told = () => prompt(run, session);
  expect(told()).not.toMatch(/behave as the baseline|timed run|build rules|GPU/);
  const default_protect = ["/bench.sh", "/Makefile", "conftest.py"];
  Object.assign(run.state.policy, { same: "./same.sh", same_tolerance: "0.1%", default_protect });
  run.state.settings.devices = ["0"];
  expect(told()).toMatch(/pfc runs `\.\/same\.sh` on both .* with numbers within 0\.1%/);
  expect(told()).toMatch(/build rules, such as bench\.sh, Makefile\. .* ask the owner for it in your report/);
  expect(told()).toContain("`pfc evaluate -- COMMAND`");
  Object.assign(run.state.policy, { same: undefined, same_timed: true });
  expect(told()).toContain("Every timed run must give the baseline's exit status and output");
});

test("the planner knows the turns, and a lane knows its last", () => {
  const run = new Sessions("budget.turns=1,turn_timeout=40m");
  const planning = run.start();
  expect(prompt(run, planning)).toContain("Each lane has 1 turn of at most 40m.");
  expect(prompt(run.end(planning), run.start())).toContain("This is your lane's last turn");
});

test("groundwork that has landed is left to nobody, and a lane that is finished is on nothing", () => {
  const run = new Sessions("lanes=2,budget.turns=1");
  run.play({ reply: { groundwork: { lane: "lane-2", what: "the arena" } } });
  const [first, second] = [run.start(), run.start()];
  expect(prompt(run, first)).toContain("Leave this to lane-2");
  run.decide("The arena", 280, "lane-2");
  expect(prompt(run, first)).not.toContain("Leave this to");
  expect(prompt(run, second)).toContain("Your lane has landed 1 change since it got this mission.");
  run.end(second, { reply: { next_step: "Pool the nodes" } });
  expect(prompt(run, first)).toContain("- lane-2: Idea of lane-2 (over)\n");
});

test("an audit forks a lane from main on a rival design, and the cancelled idea is named no more", () => {
  const run = new Sessions("flow=mission").play().decide("Cache the parser", 280);
  run.play({ reply: { status: "no_result", next_step: "Try a table." } });
  const lane = run.state.lanes.get("lane-1");
  expect(ideaOf(lane)).toBe("Try a table.");
  const replacement = { title: "One pass", objective: "Fuse.", success_criteria: [], rival: true, start_from: "main" };
  const verdict = { lane: "lane-1", verdict: "redirect", reason: "It only polishes.", replacement };
  run.play({ reply: { audit_id: "audit-1", revision: 1, lanes: [verdict] } });
  const told = prompt(run, run.start());
  expect([ideaOf(lane), lane.startFrom]).toEqual([undefined, run.state.main.commit]);
  expect([told.includes("Try a table."), told.includes("This is a rival design.")]).toEqual([false, true]);
});

test("every metric of a small suite is shown", () => {
  const run = new Sessions().play();
  const session = run.start();
  const metrics = Object.fromEntries(Array.from({ length: 18 }, (_, at) => [`load${at}`, at]));
  expect(promptOf({ ...briefOf(run.state, session), metrics }, "", "", true)).toContain("load16 16, load17 17\n");
});
