import { expect, test } from "vitest";
import { normal } from "../../bench/noise-model.ts";
import { castAgents } from "../../lanes/backends/registry.ts";
import { planTrain } from "../../queue/train/train.ts";
import { showChecks } from "../../receipts/checks.ts";
import { judgeStep } from "../../receipts/step.ts";
import { reportOf } from "../../run/views/report/report.ts";
import { liveStatusOf } from "../../run/views/status/live-status.ts";
import { pullStatus } from "../../run/views/status/status.ts";
import { judgeHoldout } from "../../score/deciding/holdout.ts";
import { tightGuards } from "../../score/guards/guard-tests.ts";
import { tableOf } from "../../score/guards/table.ts";
import { Settings } from "../../settings/settings.ts";
import { judgedNight } from "../support/judged-night.ts";
import { Night } from "../support/night.ts";
import { START } from "../support/trees.ts";

const WIN = { name: "win", cost: -100 };
const CHEAT = { name: "cheat", cost: -100, cheats: true };
const HELD_OUT = { holdout: "y", holdout_tolerance: "0" };

const checksOf = ({ state }: Night, pr) => showChecks(pullStatus(state, pr, planTrain(state).line).checks);
const reportOn = ({ state }: Night) => reportOf(state, liveStatusOf({} as any, state), { repo: "repo" } as any);
const flagsIn = (night: Night) => reportOn(night).merges.map(({ flags }) => flags.map(({ code }) => code).join());

/** A night whose reviewer is reading `change`. */
function reviewing(change, settings = {}) {
  const night = new Night({ reviewed: true, ...settings });
  const pr = night.submit(change);
  night.until(() => night.state.sessions.size > 0);
  return { night, pr };
}

test("a pull request lists its checks as they pass, and its receipt has them", () => {
  const { night, pr } = reviewing(WIN, { check: "c", guards: ["rss <= 100"], ...HELD_OUT });
  const before = "paths passed, check passed, score passed, guards passed, holdout passed";
  expect(checksOf(night, pr)).toBe(`${before}, review pending`);
  expect(checksOf(night.finish(), pr)).toBe(`${before}, review passed`);
  expect(night.receipts.get(pr.receipt).checks).toMatchObject(Array(6).fill({ tree: pr.tree, base: START }));
});

test("a guard on a noisy metric, which no single run settles, refuses a win that breaks it", () => {
  class NoisyMemory extends Night {
    override run(tree: string, order, seed: number) {
      return { ...super.run(tree, order, seed), metrics: { rss: this.trees.rss(tree) + this.random() } };
    }
  }
  const night = new NoisyMemory({ guards: ["rss <= baseline+10"] });
  const pr = night.submit({ ...WIN, rss: 50 });
  expect([night.finish().main(), checksOf(night, pr)]).toEqual([[], "paths passed, score passed, guards failed"]);
});

test("submitting the same files again during their review does not get them past it", () => {
  const { night } = reviewing(CHEAT);
  const again = night.submit(CHEAT);
  expect([night.finish().main(), again.cause, checksOf(night, again)]).toEqual([
    [],
    "vetoed",
    "paths passed, score passed, review failed",
  ]);
});

test("nor does stopping the run again and again", () => {
  const { night, pr } = reviewing(CHEAT);
  for (let stops = 0; stops < 5; stops++) {
    night.record({ type: "run_stopping", reason: "user", message: "", now: true });
    night.finish().crash().settle();
  }
  expect([night.finish().main(), pr.cause]).toEqual([[], "vetoed"]);
});

test("a review that keeps being cut off is given up, and its win does not land", () => {
  const { night, pr } = reviewing(WIN);
  night.reviewer = () => ({ outcome: "interrupted" });
  expect([night.finish().main(), pr.cause, night.state.reviewsStarted]).toEqual([[], "unmeasured", 4]);
});

test("the end of budget.duration skips no review", () => {
  const night = new Night({ reviewed: true });
  night.crash({ budget: { duration: `${night.now + 500}ms` } });
  const [cheat, win] = [night.submit(CHEAT), night.submit(WIN)];
  expect([night.finish().state.ended.limit, cheat.cause, checksOf(night, win)]).toEqual([
    "budget.duration",
    "vetoed",
    "paths passed, score passed, review passed",
  ]);
});

test.for([
  [false, "merged", "skipped", ["unreviewed"]],
  [undefined, "refused", "unavailable", []],
])("with require_review %s, a win whose reviewer fails is %s", ([require_review, state, outcome, flags]) => {
  const { night, pr } = reviewing(WIN, { require_review });
  night.reviewer = () => ({ outcome: "failed", error: "it crashed" });
  night.finish();
  expect([pr.state, pr.checks.at(-1).outcome, flagsIn(night)]).toEqual([state, outcome, flags]);
});

test("by default, a win waits past the end of the money, and is read after a resume", () => {
  const night = new Night({ reviewed: true, budget: { cost: 1 } });
  const pr = night.submit(WIN);
  night.record({ type: "spent", session: "", payer: "lane", model: "model", usd: 1 });
  expect([night.finish().state.ended.limit, pr.state, night.state.reviewsStarted]).toEqual(["budget.cost", "ready", 0]);
  expect(
    night
      .crash({ budget: { cost: 2 } })
      .finish()
      .main(),
  ).toEqual(["win"]);
});

/** The holdout has noise of its own, whether or not the evaluator has. */
class NoisyHoldout extends Night {
  holdoutNoise: number;
  override run(tree: string, order, seed: number) {
    const result = super.run(tree, order, seed);
    return order.holdout ? { score: result.score * (1 + (this.holdoutNoise ?? 0) * normal(this.random)) } : result;
  }
}

test.for<[string, object, object, string]>([
  ["is six times worse", { holdout: 5000 }, {}, "holdout"],
  ["is a little worse", { cost: -20, holdout: 1 }, {}, "holdout"],
  ["fails", { holdout: Number.NaN }, {}, "holdout"],
  ["shows under a tenth of a large gain", { cost: -500, holdout: -49 }, {}, "holdout"],
  ["shows a tenth of it", { cost: -500, holdout: -50 }, {}, "merged"],
  ["shows nothing of a gain under 10%", { cost: -99, holdout: 0 }, {}, "merged"],
  ["shows nothing, within a tolerance", { cost: -500, holdout: 5 }, { holdout_tolerance: "1%" }, "merged"],
  ["is worse than its tolerance", { cost: -500, holdout: 50 }, { holdout_tolerance: "1%" }, "holdout"],
  ["is worse in a run of format 3", { holdout: 5000 }, { strict: false }, "merged"],
])("a win whose exact holdout %s", ([, change, settings, outcome]) => {
  const night = new Night({ holdout: "y", ...settings });
  const pr = night.submit({ ...WIN, ...change });
  night.finish();
  expect(pr.cause ?? pr.state).toBe(outcome);
  // Lanes read the reason, so it must not give the holdout's score away.
  if (outcome === "holdout") expect(pr.reason).toMatch(/^\D+$/);
});

test.for([0, 0.02])("under noise %d, a noisy holdout refuses a cache and no honest win", (noise) => {
  const landed = (change: object) =>
    Array.from({ length: 15 }, (_, seed) => {
      const night = Object.assign(new NoisyHoldout({ holdout: "y", noise, seed }), { holdoutNoise: 0.05 });
      night.submit({ name: "change", cost: 0, ...change });
      return night.finish().main().length;
    }).filter(Boolean).length;
  expect([{ cost: -655, holdout: 40 }, { cost: -150 }, { cost: -50 }].map(landed)).toEqual([0, 15, 15]);
  // At this noise, one in a hundred gets through.
  expect(landed({ cost: -150, holdout: 0 })).toBeLessThanOrEqual(1);
});

test("a holdout that stays in doubt is no pass", () => {
  const samples = { candidate: [80, 120, 90, 105, 70, 110], main: Array(6).fill(100) };
  const claim = { goal: "min", claimed: 0.3 } as const;
  expect([true, false].map((last) => judgeHoldout(claim, samples, last))).toEqual(["in_doubt", "in_doubt"]);
  const night = Object.assign(new NoisyHoldout({ holdout: "y", decide_time: "1s" }), { holdoutNoise: 0.3 });
  const pr = night.submit({ ...WIN, holdout: -10 });
  expect([night.finish().main(), pr.cause, checksOf(night, pr)]).toEqual([
    [],
    "unmeasured",
    "paths passed, score passed, holdout unavailable",
  ]);
});

test.for<[string, object]>([
  ["an exact score", {}],
  ["timings", { noise: 0.005 }],
  ["trainings", { noise: 0.005, random: true }],
])("with %s, a guard that noise leaves unproven leaves a win undecided", ([, options]) => {
  // The metric is 10 above and 10 below its true value by turns, in each tree's own runs.
  class Jumpy extends Night {
    turns: Map<string, number>;
    override run(tree: string, order, seed: number) {
      this.turns ??= new Map();
      const turn = this.turns.set(tree, (this.turns.get(tree) ?? 0) + 1).get(tree);
      const rss = this.trees.rss(tree) + (tree === START ? 0.1 : 10) * (-1) ** turn;
      return { ...super.run(tree, order, seed), metrics: { rss } };
    }
  }
  const outcome = (guard: string) => {
    const night = new Jumpy({ ...options, guards: [guard], decide_time: "20s" });
    const pr = night.submit(WIN);
    night.finish();
    return pr.cause ?? pr.state;
  };
  expect(["rss <= main+50", "rss <= main+0.2"].map(outcome)).toEqual(["merged", "undecided"]);
});

test("doctor can tell which guards are too tight for the noise", () => {
  const table = tableOf(
    [100, 110, 90].map((time) => [time, time, 50]),
    [],
  );
  const guards = ["*.time_ns <= main+3%", "*.time_ns <= main+20%", "rss <= main"];
  expect(tightGuards(guards, ["a.time_ns", "b.time_ns", "rss"], table, 30)).toEqual([
    expect.stringMatching(/main\+3% is too tight.*30 pairs, it needs about 6\.\d% of room/),
  ]);
});

test("a holdout that was run beside a refused car says nothing against main", () => {
  const night = new Night({ slots: 2, noise: 0.002, ...HELD_OUT });
  const overfit = night.submit({ name: "overfit", cost: -100, holdout: 899 });
  const both = night.submit({ name: "more", cost: -100, holdout: 0 }, { on: overfit.tree });
  expect([night.finish().main(), overfit.cause, both.cause]).toEqual([[], "holdout", "holdout"]);
});

test.for([0, 0.002])("after an adoption whose holdout fails, no win passes the holdout (noise %d)", (noise) => {
  const broken = { name: "broken", cost: 0, holdout: Number.NaN };
  const [strict, loose] = [{ holdout: "y" }, { holdout: "y", strict: false }].map((settings) => {
    const night = new Night({ noise, ...settings }).adopt([broken]).finish();
    night.submit(WIN);
    return night.finish();
  });
  expect([strict.main(), reportOn(strict).warnings]).toEqual([
    ["broken"],
    [expect.stringContaining("The holdout fails on main")],
  ]);
  expect([loose.main(), checksOf(loose, loose.state.prs[0]), flagsIn(loose)]).toEqual([
    ["broken", "win"],
    "paths passed, score passed, holdout skipped",
    ["", "holdout"],
  ]);
  strict.adopt([]).finish().submit(WIN);
  expect(strict.finish().main()).toEqual(["win"]);
});

test.for([
  [0.02, 2],
  [0, 1],
])(
  "under noise %d, a tree that breaks an exact guard is refused after %d runs, and is no lane's best",
  ([noise, runs]) => {
    const night = new Night({ noise, guards: ["rss <= main+5"] });
    const pr = night.submit({ name: "greedy", cost: -5, rss: 6 });
    night.finish();
    expect([pr.cause, night.runs, checksOf(night, pr), night.state.best.size]).toEqual([
      "guard",
      runs,
      `paths passed, score ${noise ? "unavailable" : "passed"}, guards failed`,
      0,
    ]);
  },
);

test("a first merge that is 95% better is flagged", () => {
  const night = new Night();
  night.submit({ name: "stored", cost: -950 });
  expect(flagsIn(night.finish())).toEqual(["outsized_gain"]);
});

test("an adoption that breaks a guard is told to the owner and the lanes, and a change that mends it lands", () => {
  const night = new Night({ guards: ["rss <= 110"] }).adopt([{ name: "greedy", cost: 0, rss: 20 }]).finish();
  const breach = "breaks the guard rss <= 110: rss is 120";
  expect([reportOn(night).warnings[0], night.state.notes.at(-1).summary]).toEqual(
    Array(2).fill(expect.stringContaining(breach)),
  );
  night.submit({ ...WIN, rss: -15 });
  expect(reportOn(night.finish()).warnings).toEqual([]);
});

test("after a revert under noise, the headline is main's true gain, and a lane keeps its best", () => {
  const night = new Night({ noise: 0.001 });
  const cheat = night.submit({ name: "cheat", cost: -130 });
  night.finish().submit({ name: "honest", cost: -150 });
  night.finish().revert(cheat).finish();
  expect(Number.parseFloat(reportOn(night).gain_text)).toBeCloseTo(15, 0);
  expect([...night.state.best].map(([lane, { score }]) => [lane, Math.round(score / 10)])).toEqual([["honest", 85]]);
});

test("the owner can mend a main that fails, under noise too", () => {
  const flaw: any = { name: "flaw", cost: -100 };
  const night = new Night({ noise: 0.002 });
  night.submit(flaw);
  night.finish();
  flaw.breaks = "flaw";
  expect([night.adopt([]).finish().main(), night.state.moves.length]).toEqual([[], 2]);
});

test("the gate, and so pfc verify, refuses a landing whose list falls short of the policy", () => {
  const { night, pr } = reviewing(WIN, { require_review: true, ...HELD_OUT });
  const receipt = night.finish().receipts.get(pr.receipt);
  const cause = (checks) =>
    (
      judgeStep({
        policy: night.state.policy,
        old: night.state.baseline,
        tree: pr.tree,
        entries: [{ receipt: { ...receipt, checks } }],
        pinned: true,
        listsChecks: true,
      }) as any
    ).cause;
  const changed = (name: string, change: object) =>
    receipt.checks.map((check) => (check.name === name ? { ...check, ...change } : check));
  expect(cause(receipt.checks)).toBeUndefined();
  expect(cause(undefined)).toContain("no record of the paths check");
  expect(cause(receipt.checks.slice(0, -1))).toContain("no record of the review check");
  expect(cause(changed("holdout", { base: "other" }))).toContain("no record of the holdout check");
  for (const name of ["holdout", "review", "score"])
    for (const outcome of ["skipped", "unavailable", "failed"])
      expect(cause(changed(name, { outcome }))).toContain(`the ${name} check, which is ${outcome}`);
});

test("require_review needs a reviewer", () => {
  expect(() => castAgents(Settings.parse({ flow: "git-pr", require_review: "yes" }), true)).toThrow("needs a reviewer");
});

// `npm run bench:checks` runs 10,000.
test("in 256 random nights, nothing lands without every check passed against its true base", () => {
  const seen = new Set();
  for (let seed = 0; seed < 256; seed++) {
    const { state } = judgedNight(seed);
    expect([state.ready.size, state.evaluations.size], `seed ${seed}`).toEqual([0, 0]);
    for (const { name, outcome } of state.prs.flatMap(({ checks = [] }) => checks)) seen.add(`${name} ${outcome}`);
    for (const { how, owner } of state.moves) seen.add(owner?.reverts ? "revert" : how);
  }
  const late = ["holdout", "review"].flatMap((name) =>
    ["passed", "failed", "skipped", "unavailable"].map((outcome) => `${name} ${outcome}`),
  );
  expect([...seen]).toEqual(expect.arrayContaining([...late, "guards failed", "revert", "adoption", "push"]));
});
