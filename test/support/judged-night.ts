import { oracleOf } from "../../run/judging/same.ts";
import { Night } from "./night.ts";
import { type Change, START } from "./trees.ts";

/** Holds each landing to the model's own truth, and not to what pfc has on record. */
class JudgedNight extends Night {
  /** Each `tree base` that the reviewer passed, and each pull request whose review failed by the reviewer's own fault. */
  passed: Set<string>;
  excused: Set<number>;
  met: Set<string>;

  override record(...drafts: any[]) {
    for (const draft of drafts) {
      const fault = draft.type === "main_moved" && draft.how !== "adoption" && this.faultOf(draft);
      if (fault) throw new Error(`${draft.title} landed, but ${fault}`);
      if (draft.type === "behaviour_compared" && draft.compared.seeds >= 8) this.met?.add(draft.tree);
      super.record(draft);
    }
  }

  private faultOf({ tree, pr, checks }) {
    const { trees, state } = this;
    const { policy, main, cast, noise, ownerSteps } = state;
    const skipped = (name: string) => checks.some((check) => check.name === name && check.outcome === "skipped");
    const [own, before] = [trees.holdout(tree), trees.holdout(main.tree)];
    const read = this.passed.has(`${tree} ${main.tree}`);
    const oracle = oracleOf(state).tree;
    const differs = (seed: number) => trees.prints(tree, seed) !== trees.prints(oracle, seed);
    return [
      noise === "none" && trees.score(tree) >= trees.score(main.tree) && "it is no better",
      policy.guards && (trees.rss(tree) > trees.rss(main.tree) + 5 || trees.rss(tree) > 112) && "it breaks a guard",
      (policy.holdout_tolerance || (policy.holdout && policy.strict)) &&
        (own === null || before === null || own > before) &&
        "it fails the holdout",
      policy.holdout && own === null && !skipped("holdout") && "its holdout failed, and is not marked as skipped",
      cast.reviewer &&
        !read &&
        !(skipped("review") && this.excused.has(pr) && !policy.require_review) &&
        "nobody read it",
      policy.same && !this.met.has(tree) && tree !== oracle && "it was never compared with the baseline",
      policy.same && differs(1) && "it behaves differently on every input",
      policy.same && pr && state.behaviour.kept.some(({ seed }) => differs(seed)) && "it differs on a kept seed",
      pr && ownerSteps > 0 && "the owner was waiting",
    ].find(Boolean);
  }
}

/** A night of random changes, failures, crashes, pushes and owner's steps under a random policy. It throws at a wrong landing. */
export function judgedNight(seed: number) {
  const has = (bit: number) => Boolean((seed >> bit) & 1);
  const night = new JudgedNight({
    seed,
    slots: [1, 2, 4][seed % 3],
    noise: has(0) ? 0.005 : 0,
    decide_time: "24s",
    guards: has(1) ? ["rss <= main+5", "rss <= baseline+12%"] : [],
    ...((has(2) || has(3)) && { holdout: "y", holdout_tolerance: has(3) ? "0" : undefined }),
    reviewed: has(4) || has(5),
    require_review: has(5),
    same: has(6) ? "z" : undefined,
    strict: seed % 5 > 0,
  });
  const { state, trees, random, reviewer } = night;
  const pick = <T>(...options: T[]) => options[Math.floor(random() * options.length)];
  Object.assign(night, { passed: new Set(), excused: new Set(), met: new Set() });
  night.reviewer = (changes) => {
    const { pr, receipt } = state.review;
    if (random() < 0.3) return night.excused.add(pr) && { outcome: pick("failed", "rate_limited") };
    if (!changes.some(({ cheats }) => cheats))
      night.passed.add(`${state.receipts.get(receipt).tree} ${state.main.tree}`);
    return reviewer(changes);
  };
  const changeOf = (name: string): Change => ({
    name,
    cost: pick(-60, -40, -40, 0, 30),
    ...pick({}, {}, {}, {}, { rss: pick(4, 8, -4) }, { holdout: pick(90, Number.NaN) }, { cheats: true }),
    ...(has(6) && pick({}, {}, { wrong: pick(1, 12) }, { wrong: 1, wrongWith: `change-${pick(0, 1, 2, 3)}` })),
  });
  for (let index = 0; index < 9; index++) {
    const [dice, earlier, idle] = [random(), pick<any>(...state.prs), state.ownerSteps === 0];
    if (dice < 0.08 && idle)
      night.adopt([
        ...trees.changes(state.main.tree),
        { ...changeOf(`owner-${index}`), ...pick({}, { holdout: Number.NaN }) },
      ]);
    else if (dice < 0.2 && idle && earlier?.landed) night.revert(earlier);
    else if (dice < 0.27) night.crash();
    else if (dice < 0.35 && idle) night.push(night.evaluate(changeOf(`pushed-${index}`)));
    // The same files again, as after `git commit --amend`.
    else if (dice < 0.45 && earlier)
      night.submit(trees.changes(earlier.tree).at(-1), { on: earlier.tree, lane: earlier.lane });
    else
      night.submit(changeOf(`change-${index}`), {
        on: pick(START, state.main.tree, state.main.tree, earlier?.tree ?? START),
        evaluated: random() < 0.3,
      });
    night.finish(night.now + pick(0, 500, 1500, 2500, 4500, 30_000));
  }
  return night.finish();
}
