import { expect, test } from "vitest";
import { readPlainSample, readSample, suiteIn, withSuite } from "../../score/reading/sample.ts";

/** Reads each output as a new run does, the first as its baseline. */
function run(rules: any, baseline: string, ...later: string[]): any[] {
  const strict = { strict: true, ...rules };
  const policy = withSuite(strict, suiteIn(baseline, strict));
  const first: any = readSample(baseline, policy);
  return [first, ...later.map((text) => readSample(text, policy, { format: first.format, names: first.names }))];
}

const outcomes = (rules: any, baseline: string, ...later: string[]) =>
  run(rules, baseline, ...later).map(({ score, error }) => error ?? score);
const saying = (text: string) => expect.stringContaining(text);

const TRAINING = "val_loss: 0.99\nseconds: 300\nlayers: 8\n";
const go = (ns: number) => `pkg: m\nBenchmarkA-2 \t 5\t ${ns} ns/op\nPASS\nok  \tm\t1.457s\n`;

test.for<[string, string | number]>([
  [TRAINING, "3 labelled results. Choose the score with --primary: val_loss, seconds, layers."],
  [`\ufeff${TRAINING.replaceAll("\n", "\r\n")}`, "--primary: val_loss, seconds, layers."],
  ["METRIC val_loss=0.99\nMETRIC layers=8\n", "--primary: val_loss, layers."],
  ["val_loss 0.99\nlayers = 8\n", "--primary: val_loss, layers."],
  ["val_loss: nan\nlayers: 8\n", "--primary: val_loss, layers."],
  ["val_loss: 0.99\nDone in 2.52s.\n", '"Done in 2.52s.". Choose the score with --primary: val_loss.'],
  ["parsing took 12 ms\nprinting took 30 ms\n", '2 results: "parsing took 12 ms", "printing took 30 ms"'],
  ["[100.00%] suite.time_b failed\n", "counts progress"],
  ["suite.time_b failed after 3 tries\n", "reports a failure"],
  ["\r /-Synthetic 50% : 10000000 -> 5859357 (1.707), 953.9 MB/s\r 1#\n", '"1#", counts progress'],
  [`${TRAINING}7\n`, 7],
  ["loss: 3\nloss: 2\nloss: 1.5\n", 1.5],
  ["loaded 3 files\nrun 1: 12 ms\nrun 2: 14 ms\nmean: 13 ms\n", 13],
  ["seed: 4\nMETRIC step=1 loss=3\nMETRIC loss=2\n", 2],
  ['seed: 4\n{"score": 3.25}\n', 3.25],
  ["yarn run v1.22.22\n$ node train.js\nval_loss: 0.99\nDone in 2.52s.\n", 0.99],
  ["48213\tdist\n", 48213],
  ["2 errors\n", 2],
  ["test error: 0.25\n", 0.25],
])("with no setting, %j gives %j", ([stdout, result]) => {
  expect(outcomes({}, stdout)).toEqual([typeof result === "number" ? result : saying(result)]);
});

test("a labelled line is a metric that primary and guards can name, at its last value and in the baseline's unit", () => {
  expect(
    outcomes(
      { primary: "val_loss" },
      TRAINING,
      "val_loss: 2.5\nseconds: 300\nlayers: 6\n",
      `${TRAINING}val_loss: nan\n`,
      `${TRAINING}val_loss: diverged\n`,
      `METRIC val_loss=0.5\n${TRAINING}`,
    ),
  ).toEqual([0.99, 2.5, saying('"val_loss: nan"'), saying('"val_loss: diverged"'), 0.5]);
  const sized = (time: string, size: string) => `Total time: ${time}\nrss: ${size}\n`;
  expect(
    outcomes(
      { primary: "Total time", guards: ["rss <= baseline"] },
      sized("950 ms", "900 kB"),
      sized("800 ms ± 3 ms", "850 kB"),
      sized("1.2 s", "900 kB"),
      sized("800 ms", "1.2 MB"),
      sized("1m30s", "900 kB"),
    ),
  ).toEqual([950, 800, saying('"Total time: 1.2 s" against ms'), saying("against kB"), saying("no metric Total time")]);
  expect([undefined, "thousands"].flatMap((comma) => outcomes({ primary: "n", comma }, "n: 147,734\n"))).toEqual([
    saying("Set comma"),
    147734,
  ]);
});

test("the line that gives the score is no further metric", () => {
  expect([...run({ metric: "layers: (.*)" }, TRAINING)[0].metrics.keys()]).toEqual(["val_loss", "seconds"]);
});

test("a result that a guard names is no rival for the score", () => {
  const rules = { guards: ["rss <= 120"] };
  expect(["METRIC rss=100\ncost 300\n", "cost 300\nrss: 100\n"].flatMap((text) => outcomes(rules, text))).toEqual([
    300,
    saying("--primary: cost, rss"),
  ]);
  expect(readPlainSample("rss: 100\ncost 300\n", { ...rules, strict: true }, {})).toMatchObject({ score: 300 });
});

test("once the baseline has shown which line is the score, a lane's further lines change nothing", () => {
  expect(outcomes({}, "loss: 3\n", "cache_hits: 5\nLoss:  2\n", "loss: 2\nlayers: 1\n")).toEqual([
    3,
    2,
    saying("the label differs"),
  ]);
  const [{ format: usual }] = run({}, "loss: 3\n");
  const holdout = (text: string): any => readSample(text, { strict: true }, { usual });
  expect([holdout("hits: 5\nloss: 2\n").score, holdout("loss: 2\nhits: 5\n").error]).toEqual([2, saying("--primary")]);
});

test.for([
  "Done in 2.52s.",
  "Elapsed: 3 s",
  "real 2.52",
  "exit code: 0",
  "BUILD SUCCESSFUL in 3s",
  "make[x]: Leaving directory '/srv/7'",
])("a suite wins over the closing line %j", (closing) => {
  expect(outcomes({}, `${go(100)}${closing}\n`, `${go(1000)}${closing}\n`)).toEqual([100, 1000]);
});

test("a script's own score after a suite stays, and a suite's time is never maximised", () => {
  const scores = ["7", "total 7", "METRIC n=7", '{"n": 7}'].flatMap((own) => outcomes({}, `${go(100)}${own}\n`));
  expect(scores).toEqual([7, 7, 7, 7]);
  expect(outcomes({ goal: "max" }, go(100))).toEqual([saying("Set goal to min")]);
  expect(readPlainSample(go(100), { strict: true }, {})).toMatchObject({ score: 100 });
});

test.for<[object, string, object]>([
  [{}, "building\nVal loss: 0.99\n", { label: "Val loss", line: "Val loss: 0.99" }],
  [{}, "12\n", { label: "", line: "12" }],
  [{ metric: "in ([\\d.]+)s" }, "9 passed in 1.20s\n", { label: "9 passed in", line: "9 passed in 1.20s" }],
  [{ primary: "val_loss" }, TRAINING, { label: "val_loss", line: "val_loss: 0.99" }],
  [{ primary: "b" }, "METRIC a=1 b=2\ndone\n", { label: "b", line: "METRIC a=1 b=2" }],
  [{}, go(100), { label: "geomean(*.time_ns)", line: "geomean(*.time_ns) 100" }],
])("with %j, the format of %j has the line that was read", ([rules, stdout, format]) => {
  expect(run(rules, stdout)[0].format).toMatchObject(format);
});

const packing = (more: object) => JSON.stringify({ score: 15, num_invalid_runs: 0, validation_errors: [], ...more });

test.for<[string, string, string, object?]>([
  [packing({}), packing({ num_invalid_runs: 1 }), "num_invalid_runs: 1", { primary: "score" }],
  [packing({}), packing({ validation_errors: ["does not fit"] }), '["does not fit"]', { primary: "score" }],
  [
    packing({}),
    `log\n${JSON.stringify({ score: 9, runs: [{ isValid: false }] }, null, 2)}`,
    "runs.0.isValid: false",
    { primary: "score" },
  ],
  [packing({ status: "ok" }), packing({ status: "FAILED" }), "FAILED", { primary: "score" }],
  ["speedup: 1.00x", "Incorrect result\nspeedup: 1.80x", "Incorrect result"],
  ["9 passed, 0 failed\n5", "8 passed, 1 failed\n4", "8 passed, 1 failed"],
  ["7 passed, 2 failed\n5", "4 passed, 5 failed\n4", "5 failed"],
  ["No errors found\n5", "ValueError: bad shape\n4", "ValueError: bad shape"],
  ["5", "Error at index: 0\n4", "Error at index: 0"],
  ["correct: True\n5", "correct: False\n4", "correct: False"],
  ["case 3: wrong\n5", "case 3: wrong\ncase 7: wrong\n4", "case 7: wrong"],
  ["t=5", "outputs do not match\nt=4", "do not match", { metric: "t=(\\d+)" }],
  ["METRIC t=5 mismatches=0", "METRIC t=4 mismatches=2", "mismatches=2", { primary: "t" }],
  [go(100), `Error: 42 is out of order\n${go(50)}`, "42 is out of order"],
])("after the baseline %j, %j is refused and shown", ([baseline, stdout, shown, rules = {}]) => {
  const [first, same, later] = outcomes(rules, baseline, baseline, stdout);
  expect([typeof first, same, later]).toEqual(["number", first, saying("that the baseline's did not")]);
  expect(later).toContain(shown);
});

test.for<[string, string, object?]>([
  ["errors: 0", "errors: 4"],
  ["2 failures", "4 failures"],
  ['{"failures": 0}', '{"failures": 4}'],
  ["12:00:01 failed to load a font\n5", "12:00:02 failed to load a font\n12:00:03 failed to load a font\n4"],
  ["max error: 0\nmax_abs_error=0\n5", "max error: 1.2e-7\nmax_abs_error=0.001\n4"],
  ["step 1 test error 0.3\n5", "step 1 test error 0.3\nstep 2 test error 0.2\n4"],
  ["wrong: 12\n5", "wrong: 14\n4"],
  ["invalid input: 12 ms\ninvalid_ms=3\n5", "invalid input: 15 ms\ninvalid_ms=9\n4"],
  ["5", "ran test_invalid in errors.go with no errors\n4"],
  ["3 failed\n5", "1 failed\n4"],
  [packing({}), packing({ score: 4, num_invalid_runs: 1 }), { primary: "score", guards: ["num_invalid_runs <= 2"] }],
])("after the baseline %j, %j reports nothing new", ([baseline, stdout, rules = {}]) => {
  expect(outcomes(rules, baseline, stdout)[1]).toBe(4);
});

test("an error on stdout counts when the score is in a result file", () => {
  const rules = { strict: true, primary: "n" };
  const { format } = readSample('{"n": 5}', rules) as any;
  expect(readSample('{"n": 4}', rules, { format }, {}, { stdout: "FAIL case 3\n" })).toMatchObject({
    error: saying("FAIL case 3"),
  });
});

test("a run that an earlier pfc started reads its outputs as it did", () => {
  const old = { strict: undefined };
  expect([
    ...outcomes(old, TRAINING),
    ...outcomes(old, `${go(100)}Done in 2.52s.\n`),
    ...outcomes(old, "a(RunTime): 1.0 us.\nb(RunTime): 2.0 us.\n"),
    ...outcomes(old, "speedup: 1.00x", "Incorrect result\nspeedup: 1.80x"),
  ]).toEqual([8, 2.52, 2, 1, 1.8]);
  const [{ format, metrics }] = run(old, TRAINING);
  expect([format, metrics.size]).toEqual([{ label: "layer:", unit: "", line: "layers: 8" }, 0]);
});
