import { expect, test } from "vitest";
import { compareHtml, compareText } from "../../cli/show/compare.ts";
import { reportMarkdown } from "../../cli/show/report-documents.ts";
import { reportText } from "../../cli/show/report-text.ts";
import { statusText } from "../../cli/show/status-text.ts";
import { progressOf } from "../../evaluator/progress.ts";
import { statusForLanes } from "../../run/audience.ts";
import { nothingCompared } from "../../run/judging/behaviour.ts";
import { ideaOf } from "../../run/lookups.ts";
import { Journal } from "../../run/store/journal.ts";
import { flagsOf } from "../../run/views/figures/flags.ts";
import { noTurnAhead } from "../../run/views/status/lanes.ts";
import { evaluationsUnderWay } from "../../run/views/status/waiting.ts";
import { scoreIsTime } from "../../score/is-time.ts";
import { judgedNight } from "../support/judged-night.ts";
import { Night } from "../support/night.ts";
import { mixedSuiteNight, readersOf } from "../support/readers.ts";
import { Sessions } from "../support/sessions.ts";
import { START } from "../support/trees.ts";

function nightOf(costs: number[], options = {}) {
  const night = new Night(options);
  for (const [at, cost] of costs.entries()) {
    night.submit({ name: `change-${at + 1}`, cost });
    night.finish();
  }
  return night;
}

const said = (night, code: string) =>
  readersOf(night).report.headline.flatMap((line) => (line.code === code ? [line.text] : []));

test("in 16 random nights, every reader gives the same figures, and they are the night's own", () => {
  for (let seed = 0; seed < 16; seed++) {
    const night = judgedNight(seed * 5);
    const { status, report, review, view, compared } = readersOf(night);
    const { before, score, gain, brief } = report.result;
    for (const other of [status, view.status, compared]) expect(other.result).toEqual(report.result);
    expect([review.headline, compared.steps.at(-1).gain]).toEqual([report.headline, gain]);
    for (const { text } of status.headline)
      for (const form of [statusText(status), reportText(report), reportMarkdown(report).replace(/\\|&#\d+;/g, "")])
        expect(form.replace(/[<>]/g, ""), `night ${seed}`).toContain(text.replace(/[<>]/g, ""));
    expect(compareText({ runs: [compared], differences: [] })).toContain(brief);

    // The printed scores give the printed gain, and that is the model's own, to within the noise.
    const truth = 1 - night.trees.score(night.state.main.tree) / 1000;
    if (before !== null) expect((before - score) / before).toBeCloseTo(gain, 9);
    if (gain !== null) expect(gain).toBeCloseTo(truth, status.noisy ? 1.4 : 9);
    const stated = brief === "no change" ? 0 : Number.parseFloat(brief) * (brief.endsWith("worse") ? -1 : 1);
    if (gain !== null) expect(stated).toBeCloseTo(100 * gain, 0);
    const outcomes = status.prs.map(({ outcome }) => outcome);
    const amount = (...words: string[]) => outcomes.filter((word) => words.includes(word)).length;
    expect(report.counts).toMatchObject({
      refused: amount("refused", "tied"),
      undecided: amount("undecided"),
      waiting: amount("ready"),
    });
    for (const { pr, gain_text } of report.merges.filter(({ pr }) => pr))
      expect(gain_text).toContain(status.prs[pr - 1].gain_text);
  }
});

test("every slowdown comes first, and is marked as one", () => {
  const { report, review } = readersOf(mixedSuiteNight());
  const text = reportText(report);
  expect(text).toContain("6 of 30 workloads got slower: work29 +30%, work28 +5%,");
  expect(text).toMatch(
    /95% interval\nwork29 +1 ms +1.3 ms +\+30% slower.*(\n.* slower.*){5}\nwork\d+ +1 ms +600 µs +-40%/,
  );
  expect(text).toContain("4 more workloads changed less");
  const [{ workloads, words }] = review.merges;
  expect([workloads.rows.filter(({ worse }) => worse).length, words.metrics]).toEqual([6, []]);
});

test("under noise, no reader sets scores from different times beside the gain", () => {
  const { status, compared } = readersOf(nightOf([-100, -100], { noise: 0.005, decide_time: "24s" }));
  expect(status.result).toMatchObject({ before: null, score: null, gain: expect.closeTo(0.2, 1) });
  expect(compareText({ runs: [compared], differences: [] })).toMatch(/\nBaseline\nBest\nGain +[\d.]+% better by its/);
});

test("a noisy loser on an old main has one loss, and it is against main", () => {
  const night = nightOf([-200], { noise: 0.005, decide_time: "24s" });
  const pr = night.submit({ name: "slower", cost: 80 }, { on: START });
  const { receipts, main } = night.finish().state;
  expect([pr.reason, receipts.get(pr.receipt).against]).toEqual([
    expect.stringContaining("than that merge"),
    main.tree,
  ]);
  expect(pr.reason).toContain(readersOf(night).status.prs[1].gain_text);
});

test("a revert leaves a guard that refers to main unbroken", () => {
  const night = new Night({ guards: ["rss <= main+5"] });
  const cheat = night.submit({ name: "cheat", cost: -500, rss: -90 });
  night.finish().revert(cheat).finish();
  expect(readersOf(night).status.guards).toMatchObject([{ holds: true, limit: null }]);
  expect(said(night, "score")).toEqual([expect.stringContaining("0 merges, 1 taken out by you")]);
});

test("the report lists what waited at the end, and counts what is undecided apart", () => {
  const night = nightOf([30]);
  const open = night.submit({ name: "unclear", cost: -1 });
  night.record({ type: "pr_refused", pr: open.id, cause: "undecided", reason: "it is undecided", score: 999 });
  night.submit({ name: "late", cost: -50 });
  night.record({ type: "run_ended", reason: "user", message: "" });
  expect(reportText(readersOf(night).report)).toMatch(
    /0 merges, 1 refused, 1 undecided, 1 left waiting\.[\s\S]*Still waiting\n +#3 late: late/,
  );
});

test("the report names the earliest step with 95% of the gain, but never one with a reverted merge in it", () => {
  const night = nightOf([-300, -90, -6, -4]);
  for (const move of night.state.moves) move.lines = { added: 1000, removed: 3 };
  expect(said(night, "enough")).toEqual([
    "Main had 97.5% of the gain at #2. To leave out 2 later merges, which add 2000 lines: pfc apply --run run --only 1,2",
  ]);
  expect(reportText(readersOf(night).report)).toContain("1000 to 700: 30% better, in +1000 -3 lines");
  night.revert(night.state.prs[1]).finish();
  expect(said(night, "enough")).toEqual([expect.stringMatching(/96.8% of the gain at #1\..* --only 1$/)]);
  night.revert(night.state.prs[0]).finish();
  expect(said(night, "enough")).toEqual([]);
});

test("the headline says what was compared, what pfc took out, and when main still differs", () => {
  const night = nightOf([-100, -50], { holdout: "y" });
  const { state } = night;
  night.adopt(night.trees.changes(state.moves[0].tree), {
    commits: [state.prs[1].landed],
    reason: "it differs on seed 7",
    by_pfc: true,
  });
  night.finish();
  state.adoptions[0].owner.keeps_oracle = true;
  state.policy = { ...state.policy, same: "z" };
  const compared = { ...nothingCompared(), seeds: 200, timed_runs: 12, bytes: 100, left_out: 3 };
  state.behaviour.trees.set(state.main.tree, compared);
  const { report, status } = readersOf(night);
  const text = reportText(report);
  expect(text).toContain(
    "1 merge, 1 taken out by pfc, 0 refused.\nHoldout: 1000 at the start, 900 on main: 10% better.",
  );
  expect(text).toContain("the same as the baseline's on 200 inputs and 12 timed runs. 3% of the output varies");
  expect(text).toMatch(/pfc took #2 "change-2" out of main again: it differs on seed 7[\s\S]* by pfc: /);
  expect(text).not.toMatch(/by you|You reverted/);
  expect(JSON.stringify(statusForLanes(status))).not.toContain("Holdout");

  Object.assign(compared, { differs: { seed: 9, detail: "line 1 differs" } });
  Object.assign(state.behaviour, { tried: 20, unusable: 10, problem: "it printed a secret" });
  const { attention, headline, warnings } = readersOf(night).status;
  expect(attention.map(({ code }) => code)).toEqual(["crashed", "evaluator_broken", "main_differs"]);
  expect([JSON.stringify(attention).includes("secret"), warnings.join().includes("secret")]).toEqual([false, true]);
  expect(headline).toContainEqual({
    code: "behaviour",
    tone: "bad",
    text: expect.stringMatching(/^Do not take.*seed 9/),
  });
});

test.for([
  [{ primary: "pfc.cpu_ms" }, undefined, true],
  [{ primary: "pfc.lines" }, undefined, false],
  [{ primary: "geomean(*.time_ns)" }, undefined, true],
  [{ primary: "parseMs" }, undefined, true],
  [{ primary: "val_loss" }, undefined, false],
  [{ metric: "CYCLES: (\\d+)" }, { label: "", unit: "" }, true],
  [{ metric: "score:\\s+(\\d+)" }, { label: "", unit: "" }, false],
  [{}, { label: "totaltime:", unit: "" }, true],
  [{}, { label: "", unit: "µs" }, true],
  [{}, { label: "", unit: "ops/s" }, true],
  [{}, { label: "size", unit: "byte" }, false],
  [{}, { label: "", unit: "" }, false],
] as const)("with %j and the format %j, whether the score is a time: %s", ([policy, format, expected]) => {
  expect(scoreIsTime(policy, format as any)).toBe(expected);
});

test.for([
  [{ strict: true }, ["behaviour_unchecked"]],
  [{ strict: undefined }, []],
  [{ strict: true, same: "z" }, []],
  [{ strict: true, same_timed: true }, []],
])("a faster time under the policy %j is flagged %j", ([policy, codes]) => {
  const night = nightOf([-100]);
  Object.assign(night.state, { policy: { ...night.state.policy, ...policy }, format: { label: "", unit: "ms" } });
  expect(readersOf(night).status.flags.map(({ code }) => code)).toEqual(codes);
});

const TENFOLD = { score: 10, workloads: [{ name: "w", before: 100, after: 10 }] };
const holdoutAt = (score: number, scatter = 0) => ({ holdout: { score, before: 100, scatter } });

test.for([
  [{ score: 34.5, ...holdoutAt(104, 60) }, ["holdout"]],
  [{ score: 34.5, ...holdoutAt(104, 60), holdoutJudged: true }, ["holdout"]],
  [{ score: 97, ...holdoutAt(101, 5) }, ["holdout"]],
  [{ score: 97, ...holdoutAt(101, 5), holdoutJudged: true }, []],
  [{ ...TENFOLD, ...holdoutAt(12), behaviour: "same" }, []],
  [{ ...TENFOLD, ...holdoutAt(12) }, ["outsized_workload", "outsized_gain"]],
  [{ ...TENFOLD, behaviour: "same" }, ["outsized_workload", "outsized_gain"]],
  [{ ...TENFOLD, ...holdoutAt(90), behaviour: "same" }, ["outsized_workload", "holdout", "outsized_gain"]],
])("a step from 100 with %j is flagged %j", ([more, codes]) => {
  const step: any = {
    goal: "min",
    before: 100,
    metrics: {},
    metricsBefore: {},
    judged: [],
    evaluatorFiles: [],
    ...more,
  };
  expect(flagsOf(step).map(({ code }) => code)).toEqual(codes);
});

test("a gain is drawn at the cost of the turn that made it, and runs are compared by gain a dollar", () => {
  const runs = [10, 1].map((usd) => {
    const run = new Sessions(`label=usd${usd}`).play();
    const turn = run.start();
    const { seq } = run.decide("Quicker", 240).state;
    const { points, compared } = readersOf(run.end(turn, { usd }));
    expect(points.since(seq).find(({ kind }) => kind === "main")).toMatchObject({ score: 240, usd });
    return compared;
  });
  const text = compareText({ runs, differences: [] });
  expect(text).toMatch(/Gain a dollar +2% better +20% better[\s\S]*\$7.50 +no change +20% better/);
  expect(compareHtml({ runs, differences: [] }, () => "")).toMatch(/>\$5.00<\/text>.*>\+20%<\/text>/);
});

test("turns and rounds are shown, a lane with none left is promised none, and an untold cost is unknown", () => {
  const run = new Sessions("budget.turns=2,budget.cost=5,budget.duration=1h").play();
  const live = () => statusText(readersOf(run, {}).status);
  const first = run.start();
  expect(live()).toMatch(/Cost: unknown \(the limit is \$5.00\)\. Turns a lane: 0 of 2\.[\s\S]*turn 1 of 2/);
  expect(noTurnAhead(run.state, "lane-1")).toBeUndefined();
  const second = run.end(first, { usd: 1 }).start();
  expect(noTurnAhead(run.state, undefined)).toContain("-p budget.turns=MORE");
  run.end(second);
  expect(live()).toMatch(/Cost: \$1.00 of \$5.00[\s\S]*it has used its 2 turns/);

  const rounds = new Sessions("flow=rounds,rounds=3").play().play().play();
  expect(statusText(readersOf(rounds.resume({ rounds: 5 }), {}).status)).toContain("Round: 2 of 5.");
});

test("a redirect cancels what the lane meant to do next", () => {
  const run = new Sessions("flow=mission").play().play({ reply: { next_step: "Unroll the loop" } });
  const lane = run.state.lanes.get("lane-1");
  const decide = (verdict: object) =>
    run.record({ type: "audit_decided", lanes: [{ lane: "lane-1", reason: "so", ...verdict }] });
  decide({ verdict: "continue" });
  expect(ideaOf(lane)).toBe("Unroll the loop");
  decide({ verdict: "redirect", replacement: { title: "Cache", objective: "Cache", success_criteria: [] } });
  expect([lane.mission.title, ideaOf(lane)]).toEqual(["Cache", undefined]);
});

test("during a comparison, the status has its pairs, its estimate and the time left", () => {
  const night = new Night({ noise: 0.005 });
  night.submit({ name: "change", cost: -100 });
  night.settle();
  const [[id, { measured }]] = night.running;
  const sampling = { kind: "pairs", earlier: { candidate: [], main: [] }, most: 100, time_ms: 64_000 };
  const progress = progressOf({ sampling, policy: night.state.policy } as any, measured.executions.slice(0, 4));
  const [{ text }] = evaluationsUnderWay(night.state, new Map([[id, { stage: "eval", progress, ms: 0 }]]), night.now);
  expect(text).toMatch(/2 pairs so far, which suggest it is (9|10)[\d.]*% better, with at most about 1m00s left/);
});

test("a large table stays in the journal until someone reads it", () => {
  const journal = new Journal(":memory:");
  const id = "a".repeat(40);
  const events: any[] = [5000, 3].map((length, at) => ({
    ...{ seq: at + 1, at: "", elapsed_ms: 0, type: "receipt_issued", kind: "measurement", evaluation: 1 },
    ...{ receipt: "r", tree: id, commit: id, ledger: id, score: 1, samples: [1] },
    for_owner: { printed: 1, table: { runs: 1, values: Array.from({ length }, (_, value) => value) } },
  }));
  journal.append(events);
  for (const read of [[...journal.read()], events.map((event) => journal.asRead(event))]) {
    const held = read.map(({ for_owner }: any) => "value" in Object.getOwnPropertyDescriptor(for_owner, "table"));
    expect([held, JSON.parse(JSON.stringify(read))]).toEqual([[false, true], events]);
  }
});
