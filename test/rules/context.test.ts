import { execSync } from "node:child_process";
import { expect, test } from "vitest";
import { requireDevices } from "../../machine/devices.ts";
import { inScratch } from "../../platform/files.ts";
import { takeFingerprints } from "../../platform/fingerprints.ts";
import { judgeStep } from "../../receipts/step.ts";
import { watchedBy } from "../../receipts/watched.ts";
import { changedPaths, currentContexts } from "../../run/judging/context.ts";
import { Night } from "../support/night.ts";
import { RUN_MS } from "../support/simulation.ts";
import { SOAKING } from "../support/soak.ts";

const WIN = { name: "win", cost: -100 };

/** A night whose linked data has a version. Scores scale with it, and a change that `fits` one version loses on others. */
class DataNight extends Night {
  declare data: number | undefined;
  /** The holdout's own data. */
  declare held: number | undefined;
  /** The version that each measurement last ran on, as the server has heard. */
  declare heard: number;

  truth(tree: string, data = this.data ?? 1) {
    const misfits = this.trees.changes(tree).filter(({ fits }: any) => fits !== undefined && fits !== data);
    return (this.trees.score(tree) - 2 * misfits.reduce((sum, { cost }) => sum + cost, 0)) / data;
  }

  private parts(evaluation) {
    return { data: `${this.data ?? 1}`, ...(evaluation.purpose === "holdout" && { held: `${this.held ?? 1}` }) };
  }

  override run(tree: string, order, seed: number) {
    const ran = super.run(tree, order, seed);
    return order.holdout ? ran : { ...ran, score: (ran.score * this.truth(tree)) / this.trees.score(tree) };
  }

  override measure(evaluation) {
    return { ...super.measure(evaluation), observed: { before: this.parts(evaluation), written: [] } };
  }

  override report(evaluation, measured) {
    if (evaluation.purpose !== "holdout") this.heard = this.data ?? 1;
    return super.report(evaluation, { ...measured, observed: { ...measured.observed, after: this.parts(evaluation) } });
  }

  /** The worker starts again under a new name, and meanwhile the data may have changed. */
  restart(data = this.data) {
    return Object.assign(this, { data, worker: `worker-${this.events.length}` }).crash();
  }
}

test("a win that was measured on other data cannot be pushed, until that data is back", () => {
  const night = new DataNight();
  const tree = night.evaluate(WIN);
  night.restart(2).evaluate({ name: "other", cost: 5 });
  expect([night.push(tree), changedPaths(night.state)]).toEqual([
    expect.stringContaining("before the linked"),
    ["data"],
  ]);
  night.restart(1).evaluate({ name: "another", cost: 5 });
  expect([night.push(tree), night.main()]).toEqual([undefined, ["win"]]);
});

test("a restart by itself changes nothing", () => {
  const night = new DataNight();
  const tree = night.evaluate(WIN);
  night.restart().evaluate({ name: "other", cost: 5 });
  expect([night.push(tree), night.state.noise, changedPaths(night.state)]).toEqual([undefined, "none", []]);
});

test("a change that does nothing gains nothing when the data shrinks, even in mid-evaluation", () => {
  const night = new DataNight();
  const pr = night.submit({ name: "comment", cost: 0 });
  night.finish(night.now + RUN_MS / 2).data = 2;
  night.finish();
  expect([pr.state, night.events.filter(({ type }) => type === "evaluation_retried").length]).toEqual(["refused", 1]);
});

test("samples from two contexts are never added up", () => {
  const night = new DataNight({ slots: 2 });
  const pulls = [night.submit(WIN), night.submit({ name: "second", cost: -50 })];
  night.until(() => [...night.state.evaluations.values()].some(({ continues }: any) => continues));
  night.restart(2).finish();
  const receipts = [...night.receipts.values()];
  expect(pulls.map(({ state }) => state)).toEqual(["merged", "merged"]);
  expect(receipts.filter((one) => one.continues && night.receipts.get(one.continues).context !== one.context)).toEqual(
    [],
  );
});

test("the gate and pfc verify refuse a receipt whose evidence is of two contexts", () => {
  const night = new DataNight({ holdout: "h" });
  const { policy, main: old } = night.state;
  const pr = night.submit(WIN);
  night.finish();
  const receipt = night.receipts.get(pr.receipt);
  const objection = (change: object, contexts?: object) => {
    const entries = [{ receipt: { ...receipt, ...change } }];
    return (judgeStep({ policy, old, tree: receipt.tree, entries, pinned: true, contexts }) as any).cause;
  };
  const now = currentContexts(night.state);
  expect([objection({}), objection({}, now)]).toEqual([undefined, undefined]);
  expect(objection({ main: { ...receipt.main, context: "old" } })).toContain("that main had on other data");
  expect(objection({ checks: receipt.checks.map((check) => ({ ...check, context: "old" })) })).toContain("other data");
  expect(objection({}, { ...now, holdout: "new" })).toContain("measured before");
});

test("an outside file that is edited during the first evaluation is watched, and a command's own output is not", () => {
  const changed = (later: (round: number) => object) => {
    class Outside extends Night {
      override measure(evaluation) {
        const first = { before: { "/file": "a" }, after: { "/file": "b" }, written: ["/file"] };
        return { ...super.measure(evaluation), observed: evaluation.id === 1 ? first : later(evaluation.id) };
      }
    }
    const night = new Outside({ eval: "x /file" });
    night.submit(WIN);
    return [night.finish().main(), changedPaths(night.state)];
  };
  const [input, output] = [
    () => ({ before: { "/file": "b" }, after: { "/file": "b" }, written: [] }),
    (round) => ({ before: { "/file": `${round}` }, after: { "/file": `${round + 1}` }, written: ["/file"] }),
  ];
  expect([changed(input), changed(output)]).toEqual([
    [["win"], ["/file"]],
    [["win"], []],
  ]);
});

test.for([{}, { holdout: "h", reviewed: true }, { noise: 0.005, random: true, decide_time: "30s" }])(
  "in nights of %j with changing data and restarting workers, only wins on the latest data land, and every sound one does",
  (settings) => {
    let changes = 0;
    for (let seed = 0; seed < (SOAKING ? 500 : 6); seed++) {
      const night = new DataNight({ ...settings, seed, slots: 1 + (seed % 3) });
      const { random, state } = night;
      const record = night.record.bind(night);
      night.record = (...events) => {
        for (const { tree } of events.filter(({ type }) => type === "main_moved"))
          expect(night.truth(tree, night.heard), `seed ${seed}`).toBeLessThan(
            night.truth(state.main.tree, night.heard),
          );
        record(...events);
      };
      const sound = [];
      for (let step = 0; step < 10; step++) {
        const [dice, fits] = [random(), random() < 0.5 ? (night.data ?? 1) : undefined];
        const change = { name: `change-${step}`, cost: -40, fits };
        if (dice < 0.2) night.restart(random() < 0.7 ? 1 + Math.floor(3 * random()) : undefined);
        else if (dice < 0.3) Object.assign(night, random() < 0.7 ? { data: 1 + (step % 3) } : { held: step });
        else if (dice < 0.45) {
          const tree = night.evaluate(change);
          night.data = 1 + Math.floor(3 * random());
          night.evaluate({ name: `loser-${step}`, cost: 9 });
          night.push(tree);
        } else {
          const pr = night.submit(change, { evaluated: dice < 0.7 });
          if (!fits) sound.push(pr);
        }
        night.finish(night.now + 6 * RUN_MS * random());
      }
      night.finish();
      expect(
        sound.filter((pr) => pr.state !== "merged"),
        `seed ${seed}`,
      ).toEqual([]);
      changes += changedPaths(state).length;
    }
    expect(changes).toBeGreaterThan(3);
  },
);

test("a run from before format 4 remembers that its data changed", () => {
  const night = new Night();
  night.evaluate(WIN);
  night.record({ type: "links_seen", worker: "w", digest: "new", changed: true, path: "/grade.sh" });
  expect([night.state.verdicts.size, changedPaths(night.state)]).toEqual([0, ["/grade.sh"]]);
  night.submit(WIN);
  expect(night.finish().main()).toEqual(["win"]);
});

test("every linked file counts, however many or large they are, and caches do not", () =>
  inScratch(async (home) => {
    const targets = watchedBy({ link: ["data"] } as any, undefined, home, ["data/cache"]);
    let last: string;
    const changes = async (script: string) => {
      execSync(script, { cwd: home });
      const before = last;
      last = (await takeFingerprints(targets)).data.digest;
      return last !== before;
    };
    await changes("mkdir -p data/cache data/__pycache__; cd data; seq 1000 3100 | xargs touch");
    expect(await changes("echo 1 > data/3100")).toBe(true);
    expect(await changes("touch data/3100 data/cache/x data/__pycache__/x")).toBe(false);
    // Beyond 256 MiB nothing is read, so a new time counts as a change.
    await changes("dd if=/dev/null of=data/large bs=1 seek=300000000 2>/dev/null");
    expect(await changes("touch -t 200101010000 data/large")).toBe(true);
  }));

test("devices must name GPUs that the machine lists", async () => {
  const listing =
    "GPU 0: A100 (UUID: GPU-5d5ba0d6-d33d)\n  MIG 1g.5gb Device 0: (UUID: MIG-c6d4f1ef)\nGPU 1: A100 (UUID: GPU-77)\n";
  const check = (ids: string[], printed = listing) => requireDevices(ids, "bench-1", async () => printed);
  await check(["0", "1", "1", "GPU-5d5b", "MIG-c6d4f1ef"]);
  await expect(check(["1", "2"])).rejects.toThrow("names GPU 2, but bench-1 has only 0");
  await expect(check(["0"], "")).rejects.toThrow("has no GPU");
});
