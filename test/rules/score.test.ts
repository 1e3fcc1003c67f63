import { expect, test } from "vitest";
import { readSample } from "../../score/reading/sample.ts";

test.for<[string, number, object?]>([
  ["12.5\n", 12.5],
  ["building\r\n12.5\r\n\r\n", 12.5],
  ["score: -0.25", -0.25],
  ["0\n", 0],
  ["loss 1.5e-3\n", 0.0015],
  ["METRIC p99_ms=41\n", 41],
  ["48213\tdist\n", 48213],
  ["\u001b[32m87.5%\u001b[0m\n", 87.5],
  ['{"score": 3.25}\n', 3.25],
  ["CYCLES:  900\nCYCLES:  880\nSpeedup:  1.2\n", 880, { metric: "CYCLES:\\s+(\\d+)" }],
  ["147,734\n", 147734, { comma: "thousands" }],
  ["0,75\n", 0.75, { comma: "decimal" }],
  ["1.234,5\n", 1234.5, { comma: "decimal" }],
  ["\ufeff7", 7],
  ["10%\r50%\rscore 3\n", 3],
  ["top-1 accuracy: .91", 0.91],
  ["It took 12ms.", 12],
  ["delta −4", -4],
  ["f1=+0.5", 0.5],
  ["-0.0", 0],
  ["time: 3.5\r\ndone\r\n", 3.5, { metric: "^time: (.*)$" }],
])("%j scores %d", ([stdout, score, rules = {}]) => {
  expect(readSample(stdout, rules)).toMatchObject({ score });
});

test.for<[string, string, object?]>([
  ["147,734\n", "Set comma"],
  ["9 passed in 1.20s\n", "--metric"],
  ["loss nan\n", "no finite number"],
  ["loss NaN at step 5\n", "no finite number"],
  ["", "printed nothing"],
  ["1e999", "no finite number"],
  ["real 1m30.5s", "not one plain number"],
  ["0x1F", "not one plain number"],
  ["1_000", "not one plain number"],
  ["1 234", "2 numbers"],
  ["12:30", "2 numbers"],
  ["version 1.2.3", "no finite number"],
  ["0,75", "no finite number", { comma: "thousands" }],
  ["1.234", "ambiguous", { comma: "decimal" }],
  ["CYCLES: 147,734", "takes only", { metric: "CYCLES: (\\d+)" }],
  ["loss 1.5e-3", "takes only", { metric: "loss ([\\d.]+)" }],
  ["gain: -3", "takes only", { metric: "(\\d+)" }],
  ["nothing", "matches nothing", { metric: "t=(\\d+)" }],
])("%j is refused: %s", ([stdout, error, rules = {}]) => {
  expect(readSample(stdout, rules)).toMatchObject({ error: expect.stringContaining(error) });
});

test.for<[string, string, string | number, object?]>([
  ["time 950 ms\n", "time 1.2 s\n", `the unit differs from the baseline's: "time 1.2 s" against "time 950 ms".`],
  [
    "time 950 ms\n",
    "Error in line 42\n",
    `the label differs from the baseline's: "Error in line 42" against "time 950 ms".`,
  ],
  [
    "t=950 ms",
    "t=1.2 s",
    `the unit differs from the baseline's: "t=1.2 s" against "t=950 ms".`,
    { metric: "t=([\\d.]+)" },
  ],
  ["time   950 ms", "time     9 ms", 9],
  ["2 errors", "1 error", 1],
  ["t=9 (slow)", "t=5 PASS", 5, { metric: "t=(\\d+)" }],
])("after the baseline %j, %j gives %s", ([baseline, stdout, result, rules = {}]) => {
  const { format } = readSample(baseline, rules) as any;
  expect(readSample(stdout, rules, { format })).toMatchObject(
    typeof result === "number" ? { score: result } : { error: result },
  );
});
