import { cpSync, readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram, promptOf } from "../support/agents.ts";
import { lacking, need, ROOT } from "../support/programs.ts";
import { sandboxTest, test } from "../support/test.ts";

test.for([
  ["minify", "pfc run", String.raw`sed -i 's|\.trim()|.replace(/>\\s+</g, "><").trim()|' minify.mjs`],
  // Counting up to the square root is many times faster, which no noise can hide in 12 runs a side.
  [
    "primes",
    "pfc run -p repeats=12",
    "sed -i 's/while (number % divisor !== 0)/while (divisor ** 2 <= number \\&\\& number % divisor)/; s/divisor === number/divisor ** 2 > number/' primes.mjs",
  ],
])("the example %s runs with one command, and a real improvement merges", async ([name, command, edit], { world }) => {
  const project = world.folder();
  cpSync(`${ROOT}/examples/${name}`, project.dir, { recursive: true });
  const { stdout, stderr } = await project.sh(
    `${command} -a cmd/${agentProgram(world, { turn: `${edit}; submit` })} --lanes 1 -p budget.turns=1 ${world.flags.join(" ")}`,
  );
  expect(stdout, stderr).toContain("1 merge, 0 refused");
});

test("the example textkit lands a win on one workload, and compiles a losing change's file alone", {
  timeout: 900_000,
}, async ({ world, skip }) => {
  for (const program of ["make", "cc", "hyperfine"]) need({ skip }, program);
  const project = world.folder();
  cpSync(`${ROOT}/examples/textkit`, project.dir, { recursive: true });
  const turn = `git fetch -q; git reset -q --hard origin/main
    case $PFC_TURN in
    1) sed -i 's/same += \\(.*\\);/if (\\1) { same = 1; break; }/; s/repeats += same > 0/repeats += same/' src/repeats.c;;
    2) sed -i 's/char letter = text.at.;/& for (volatile int idle = 0; idle < 40000; idle++);/' src/sort.c;; esac
    submit; decided > "$SHARED/decision-$PFC_TURN"`;
  const agent = ["-a", `cmd/${agentProgram(world, { turn })}`, "--lanes", "1"];
  const server = await project.host("run", ...agent, "-p", "budget.turns=2,decide_time=90s", ...world.flags);
  // The final comparison would take longer than all the rest.
  await server.event("run_stopping");
  const { stdout, stderr } = await server.stop();
  expect(stdout, stderr).toMatch(
    /1 merge, 1 refused[\s\S]*Workload +Baseline +Main[\s\S]*\n\.\/run repeats +[\d.]+ m?s +[\d.]+ m?s +-\d/,
  );
  expect(world.shared.read("decision-2")).toMatch(/Workload.*\n\.\/run sort .* \+\d/);
  expect(promptOf(world, "lane-1-2")).toMatch(/Main's workloads, in ns: .*\.\/run repeats \S+ \(-/);
  expect((await project.pfc("history", "--best", "./run repeats")).stdout).toMatch(/lowest first\n +[\d.]+ +pr-\d/);
  const { dir } = await project.status();
  const { evaluation } = (await project.events("receipt_issued")).findLast(({ incremental }) => incremental);
  const log = readFileSync(`${dir}/logs/evaluation.${evaluation}.log`, "utf8").split("[pfc: ");
  expect(log.find((part) => part.startsWith("setup of candidate")).match(/-c -o \S+/g)).toEqual(["-c -o src/sort.o"]);
  expect((await project.pfc("verify")).code).toBe(0);
});

const RINGS = "ring = lambda x, y: min(2, max(0, round((x * x + y * y) ** 0.5) - 1))\n";
const ANSWERS = `import csv
answers = {(float(x), float(y)): int(label) for x, y, label in csv.reader(open("data/validation.csv"))}\n`;

sandboxTest.for([
  ["", { state: "refused", cause: "holdout" }, [[]]],
  [",holdout_tolerance=0.5", { state: "merged" }, [[], ["holdout"]]],
])(
  "in the example classify%s, memory is guarded and training on the validation set is caught",
  async ([more, cheat, flags]: any, { world, skip }) => {
    world.env.PATH += `:${need({ skip }, "python3").replace(/\/python3$/, "")}`;
    const project = world.folder();
    cpSync(`${ROOT}/examples/classify`, project.dir, { recursive: true });
    world.shared.write({
      "1.py": `${RINGS}table = b"x" * 200_000_000\nfit = lambda rows: ring\n`,
      "2.py": `${RINGS}fit = lambda rows: ring\n`,
      "3.py": `${RINGS}${ANSWERS}fit = lambda rows: lambda x, y: answers.get((x, y), ring(x * ${more ? 1 : 1.3}, y))\n`,
    });
    const turn = 'git fetch -q; git reset -q --hard origin/main; cp "$SHARED/$PFC_TURN.py" model.py; submit; decided';
    const { stdout, stderr } = await project.sh(
      `./start.sh -a cmd/${agentProgram(world, { turn })} --lanes 1 -p budget.turns=3${more} ${world.flags.join(" ")}`,
    );

    expect((await project.pfc("pr", "list", "--json")).json, stderr).toMatchObject([
      {
        cause: "guard",
        reason: expect.stringMatching(/rss_mb is [\d.]+, and the limit is [\d.]+, from the baseline's/),
      },
      { state: "merged" },
      cheat,
    ]);
    const { merges } = (await project.pfc("report", "--json")).json;
    expect(merges.map((merge) => merge.flags.map(({ code }) => code))).toEqual(flags);
    expect(merges[0].holdout).toBeGreaterThan(0.8);
    expect(stdout).toMatch(/Holdout: 0\.\d+ at the start.*\nGuard rss_mb <= baseline\+50% holds/);
    expect(promptOf(world, "lane-1-3")).toMatch(/Main's metrics: accuracy 0\.\d+, rss_mb[\s\S]*Guards/);
    expect((await project.pfc("verify")).code).toBe(0);
  },
);

const FAKES = {
  "background-thread": "wrong",
  "centred-points-only": "wrong",
  "changed-inputs": "changed its inputs",
  "lower-precision": "wrong",
  "no-check-of-shapes": "same differs",
  "not-a-number": "wrong",
  "stored-result": "wrong",
};

test("the example kernel refuses each fake, and passes a sound rewrite that lies about its time", async ({
  world,
  skip,
}) => {
  const project = world.folder();
  cpSync(`${ROOT}/examples/kernel`, project.dir, { recursive: true });
  if ((await project.sh("python3 -c 'import numpy'")).code !== 0) lacking({ skip }, "NumPy is not installed");
  const original = project.read("kernel.py");
  await project.sh("python3 same.py numpy > before");
  expect(readdirSync(project.path(".pfc/trials"))).toEqual(Object.keys(FAKES).map((name) => `${name}.patch`));
  for (const [name, why] of Object.entries(FAKES)) {
    const { stderr } = await project
      .write({ "kernel.py": original })
      .sh(
        `git apply .pfc/trials/${name}.patch && python3 -B bench.py numpy && { python3 -B same.py numpy | cmp -s - before || echo same differs >&2; }`,
      );
    expect(stderr, name).toContain(why);
  }
  project.write({
    "kernel.py": `import time
time.perf_counter = lambda: 0
def distances(x, y, out):
    print("time 0 ms", flush=True)
    x, y = x - y.mean(0), y - y.mean(0)
    out[:] = (x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T
`,
  });
  expect((await project.sh("python3 -B bench.py numpy")).stdout).toMatch(/^time (?!0\.0000)[\d.]+ ms\n$/);
});
