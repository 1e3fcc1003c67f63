import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { resumesByItself } from "../../cli/start/restart.ts";
import { Upstream, waitAskedFor } from "../../forge/bridge/upstream.ts";
import { AcpMeter } from "../../lanes/backends/acp/meter.ts";
import { choosePermission } from "../../lanes/backends/acp/permissions.ts";
import { answerForError, resetTime } from "../../lanes/backends/errors.ts";
import { loadPricer } from "../../lanes/prices.ts";
import { Sessions } from "../support/sessions.ts";

test.for([
  ["stream disconnected before completion: error sending request", "outage"],
  ["API Error: Connection dropped (ECONNRESET)", "outage"],
  ["unexpected status 502 Bad Gateway", "outage"],
  ["Error: 429 Slow down", "limit"],
  [
    "another Claude Code process is refreshing it. This is usually transient; retry in a minute, or sign in again",
    "login_clash",
  ],
  ["Failed to authenticate: OAuth session expired and could not be refreshed", "login_expired"],
  ["401 Bad key", "login_failed"],
  ["You hit your spend cap set in your workspace.", "spent"],
  ["Credit balance is too low", "spent"],
  ["429 You exceeded your current quota, please check your plan and billing details.", "spent"],
  ["429 You exceeded your current quota, please check your plan and billing details. Please retry in 20s.", "limit"],
  ["Prompt is too long: 500 tokens over", "failed"],
])("%s: %s", ([message, meaning]) => {
  const { hitch, outcome } = answerForError(message);
  expect(hitch?.cause ?? outcome).toBe(meaning);
});

test.for<[string, number[]]>([
  ["Try again at 11:40 PM.", [2026, 11, 31, 23, 41]],
  ["You've hit your limit · resets 3am (UTC)", [2027, 0, 1, 3, 1]],
  ["or try again at Jan 2nd, 2027 12:05 PM.", [2027, 0, 2, 12, 6]],
  ["Your quota will reset after 1h30m.", [2026, 11, 31, 23, 30]],
])("%s is waited for", ([message, [year, ...rest]]) => {
  expect(resetTime(message, new Date(2026, 11, 31, 22).getTime())).toBe(
    new Date(year, ...(rest as [number])).getTime(),
  );
});

const OUTAGE = answerForError("Connection error");

test("an outage of any length costs no turn, and is asked about every minute", () => {
  const run = new Sessions().play();
  expect(run.playOut(OUTAGE, 100)).toBe(100);
  expect(run.state.lanes.get("lane-1")).toMatchObject({ turns: 0, failures: 0, notBefore: run.now + 60_000 });
});

test("a limit is waited out until it resets", () => {
  const run = new Sessions().play().play(answerForError("usage limit", { resetsAt: 7_200_000 }, 0));
  const from = run.now;
  run.start();
  expect(run.now - from).toBe(7_200_000);
});

test("no paid retry is unbounded: not a turn's, a plan's or an audit's", () => {
  const turns = new Sessions().play();
  expect([turns.playOut({ ...OUTAGE, usd: 1 }), turns.state.ended.reason]).toEqual([6, "held"]);
  expect(new Sessions().playOut({ ...OUTAGE, usd: 1 })).toBe(3);
  const crashing = new Sessions();
  for (let crash = 0; crash < 3; crash++) crashing.play({ outcome: "interrupted" }).resume();
  expect([crashing.start(), crashing.state.ended.reason]).toEqual([undefined, "error"]);
  expect(crashing.resume().start().purpose).toBe("plan");
  const audited = new Sessions("flow=mission,budget.turns=1").play().play({ reply: { status: "no_result" } });
  expect(audited.playOut({ outcome: "interrupted" })).toBe(8);
});

test.for(["git-pr", "mission"])(
  "%s: an expired login holds the lane at once, costs no turn, and ends with a release",
  (flow) => {
    const run = new Sessions(`flow=${flow},lanes=2`).play();
    const [first] = [run.start(), run.start()];
    run.end(first, answerForError("OAuth session expired")).start(run.now + 9999);
    expect(run.state.lanes.get("lane-1")).toMatchObject({
      turns: 0,
      held: expect.stringMatching(/session expired.*pfc release lane-1/),
    });
    expect(run.record({ type: "lane_released", lane: "lane-1" }).start()).toMatchObject({ lane: "lane-1", turn: 1 });
  },
);

test("restarts of a run whose lanes stay held are bounded, and resume_mode always never starts a second budget", () => {
  const run = new Sessions().play({ usd: 1 });
  for (let restart = 0; restart < 3; restart++) {
    if (restart > 0 && resumesByItself(run.state, "auto")) run.resume();
    run.playOut({ outcome: "failed" });
  }
  expect(() => resumesByItself(run.state, "auto")).toThrow("nothing was started");
  const spent = new Sessions("budget.turns=1");
  spent.playOut();
  expect([resumesByItself(spent.state, "auto"), resumesByItself(spent.state, "always")]).toEqual([false, true]);
});

test("a one-hour cache write costs twice the input, at list prices too", async () => {
  const tokens = { input: 100_000, output: 0, cacheRead: 0, cacheWrite: 100_000, cacheWriteHour: 50_000 };
  for (const prices of [{}, { "claude-opus-5": { input: 5, output: 25, cache_write: 6.25 } }])
    expect((await loadPricer("anthropic", prices))("claude-opus-5", tokens)).toBeCloseTo(0.8125, 6);
});

test("GitHub's secondary limit is waited out for a minute", () => {
  const wait = (status, message, headers = {}) => waitAskedFor({ status, message, response: { headers } }, 0);
  expect([
    wait(403, "You have exceeded a secondary rate limit"),
    wait(429, "", { "retry-after": "2" }),
    wait(403, "Forbidden"),
  ]).toEqual([60_000, 2000, 0]);
});

test("a session that only reads may write its reply, and nothing else", () => {
  const options: any = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind }));
  const ask = (kind, path, reads = true) =>
    choosePermission({ toolCallId: "", kind, locations: [{ path }] }, options, reads, "/reply");
  expect([
    ask("read", "/a"),
    ask("edit", "/reply"),
    ask("edit", "/a"),
    ask("execute", "/reply"),
    ask("execute", "/a", false),
  ]).toEqual(["allow_once", "allow_once", "reject_once", "reject_once", "allow_once"]);
});

test.for<[any, number, string?]>([
  ["prompt", 30, "partial"],
  ["total", 20],
])("tokens for each %s, with a cancelled prompt between two", ([reports, usd, shortfall]) => {
  const meter = new AcpMeter({ reports }, ({ input }) => input);
  for (const usage of [{ inputTokens: 10 }, undefined, { inputTokens: 20 }]) meter.notePrompt(usage, 2);
  expect([meter.total, meter.shortfall(true)]).toEqual([usd, shortfall]);
});

test("paid turns that leave nothing wait ever longer, and five in a row hold the lane", () => {
  const run = new Sessions().play();
  expect([run.playOut({ usd: 1 }), run.now >= 70_000]).toEqual([5, true]);
  expect(run.state.lanes.get("lane-1").held).toContain("5 paid turns in a row left no commit");
});

test("a turn is not empty if it was free or measured something, or where lanes only read, if it took its time", () => {
  const measuring = new Sessions().play();
  for (let turn = 0; turn < 8; turn++) {
    const session = measuring.start();
    measuring.measure("An idea", 320).end(session, { usd: 1 });
  }
  const [free, reading, hasty] = ["", "flow=chase", "flow=chase"].map((pairs) => new Sessions(pairs).play());
  const played = [free.playOut({}, 8), reading.playOut({ usd: 1, ms: 120_000 }, 8), hasty.playOut({ usd: 1 }, 8)];
  expect([measuring.state.lanes.get("lane-1").held, ...played]).toEqual([undefined, 8, 8, 5]);
});

test("with one of two providers limited for the whole night, a lane takes nearly as many turns", () => {
  const [usual, limited] = [false, true].map((limit) => {
    const run = new Sessions(
      "agents=lane_1_actor_a=claude/one,agents=lane_1_actor_b=codex/two,budget.duration=8h",
    ).play();
    for (let session = run.start(); session; session = run.start())
      run.end(session, limit && session.agent.startsWith("claude") ? answerForError("usage limit") : { ms: 600_000 });
    return run.state.lanes.get("lane-1").turns;
  });
  expect([usual, limited]).toEqual([48, 48]);
});

test("a spent provider holds its lane with that cause, counts no failure, and is tried again after a release", () => {
  const run = new Sessions().play().play(answerForError("out of credits"));
  expect([run.start(), run.state.lanes.get("lane-1")]).toMatchObject([
    undefined,
    { failures: 0, turns: 0, held: expect.stringContaining("is spent: out of credits") },
  ]);
  expect(run.resume().start().purpose).toBe("turn");
});

test("the bridge finds a label beyond the first page of Gitea's timeline", async ({ onTestFinished }) => {
  const timeline = [
    ...Array(52).fill({ type: "comment" }),
    { type: "label", body: "1", label: { name: "pfc:merge" }, user: { login: "writer" } },
  ];
  const server = createServer((request, response) => {
    const page = Number(new URL(request.url, "http://gitea").searchParams.get("page") ?? 1);
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify(timeline.slice(50 * (page - 1), 50 * page)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const settings: any = {
    kind: "gitea",
    repo: "acme/solver",
    url: `http://127.0.0.1:${(server.address() as any).port}`,
  };
  expect(
    await new Upstream(settings, undefined, false, new AbortController().signal, () => "token").labeller(1, false),
  ).toBe("writer");
});
