import { cpSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { need, ROOT } from "../support/programs.ts";
import { test } from "../support/test.ts";

test.for([
  ["minify", "pfc run", String.raw`sed -i 's|\.trim()|.replace(/>\\s+</g, "><").trim()|' minify.mjs`],
  // Counting up to the square root is many times faster, which no noise can hide in 25 runs a side.
  [
    "primes",
    "pfc run -p repeats=25",
    "sed -i 's/while (number % divisor !== 0)/while (divisor ** 2 <= number \\&\\& number % divisor)/; s/divisor === number/divisor ** 2 > number/' primes.mjs",
  ],
  [
    "classify",
    "./start.sh",
    "echo 'fit = lambda rows: lambda x, y: min(2, max(0, round((x * x + y * y) ** 0.5) - 1))' > model.py",
  ],
])(
  "the example %s runs with one command, and a real improvement merges",
  async ([name, command, edit], { world, skip }) => {
    if (name === "classify") world.env.PATH += `:${need({ skip }, "python3").replace(/\/python3$/, "")}`;
    const project = world.folder();
    cpSync(`${ROOT}/examples/${name}`, project.dir, { recursive: true });
    const { stdout, stderr } = await project.sh(
      `${command} -a cmd/${agentProgram(world, { turn: `${edit}; submit` })} --lanes 1 -p budget.turns=1 ${world.flags.join(" ")}`,
    );
    expect(stdout, stderr).toContain("1 merge, 0 refused");
  },
);
