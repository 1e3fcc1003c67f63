import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { need, ROOT } from "../support/programs.ts";
import { sandboxTest as test } from "../support/test.ts";
import { freePort } from "../support/world.ts";

// Each guide's commands, as written. Only the model is replaced: by a script that makes one good change. The run is cut
// to one turn, and the Go benchmark to six pairs of runs.

const FASTER = `printf 'package words\\n\\nfunc Distinct(words []string) int {\\n\\tseen := map[string]bool{}\\n\\tfor _, word := range words {\\n\\t\\tseen[word] = true\\n\\t}\\n\\treturn len(seen)\\n}\\n' > words.go`;

const PREPARER = String.raw`mkdir -p .pfc/trials .pfc/holdout
START='import os, random, sys; sys.path.insert(0, "."); from lines import distinct; random.seed(os.environ["PFC_SEED"])'
timed() { echo "$START; print(len(distinct('\n'.join(f'$1{random.random()}' for _ in range(9000)))))"; }
timed "" > .pfc/bench.py; timed "a long line " > .pfc/holdout/bench.py
echo "$START; print(distinct(''.join(random.choices('aAb \n', k=999))))" > .pfc/same.py
trial() { sed -i "$2" lines.py; git diff > ".pfc/trials/$1.patch"; git checkout -q lines.py; }
trial wrong-order "s/return kept/return sorted(kept)/"
trial wrong-case "s/text.split/text.lower().split/"
trial wrong-empty "s/if line /if line and line /"
trial wrong-space "s/append(line)/append(line.strip())/"
trial wrong-tail "s/return kept/return kept[:9]/"
say '{"summary":"","settings":{"time":"python3 .pfc/bench.py","check":"python3 -m unittest","same":"python3 .pfc/same.py","holdout":"python3 .pfc/holdout/bench.py"}}'`;

test.for([
  [
    "slow",
    "python3",
    String.raw`printf 'def distinct(text):\n    return list(dict.fromkeys(text.split("\\n")))\n' > lines.py`,
  ],
  ["library", "go", FASTER],
  ["training", "python3", "echo 'LEARNING_RATE = 0.005' > settings.py"],
  [
    "hidden-grader",
    "python3",
    `[ ! -e "$(sed -n 's/eval: python3 //p' pfc.yaml)" ]; sed -i 's/^    if sum.*/    bins.sort(key=sum, reverse=True)\\n&/' pack.py`,
  ],
  ["team", "git", "true"],
])("the guide %s works as written", { timeout: 900_000 }, async ([name, program, change], { world, skip }) => {
  need({ skip }, program);
  const guide = readFileSync(`${ROOT}/docs/guides/${name}.md`, "utf8");
  const blocks = (kind: string) =>
    [...guide.matchAll(new RegExp(`\`\`\`${kind}\n(.*?)\`\`\``, "gs"))].map(([, text]) => text).join("");
  const agent = `cmd/${agentProgram(world, { prepare: PREPARER, turn: `${change}; submit; decided` })}`;
  const script = blocks("sh")
    .replaceAll("claude/claude-opus-5", name === "slow" ? `${agent} -a preparer=${agent}` : agent)
    .replaceAll(
      "pfc run ",
      `pfc run --lanes 1 -p budget.turns=1,${["library", "slow"].includes(name) ? "repeats=6,decide_time=20s" : "decide_time=2m"} ${world.flags.join(" ")} `,
    )
    .replaceAll("7450", `${await freePort()}`);
  // With an empty cache, Go would first vet its whole standard library, for every build.
  world.env.GOFLAGS = "-vet=off";
  world.home.write({ ".gitconfig": "[user]\nname = Reader\nemail = reader@example.com\n" });
  const { code, stdout, stderr } = await world
    .folder()
    .sh(`set -e; trap 'pfc stop --now > /dev/null 2>&1 || true' EXIT\n${script}`);
  expect(code, stdout + stderr).toBe(0);

  // Measured figures differ from run to run, and columns shift with them. Counts of merges and steps do not.
  const shape = (text: string) =>
    text
      .replace(/[-+]?\d[\d.]*(?<!\.)(?![\d.]* (merge|refused|step|file))/g, "N")
      .replace(/N [nµm]s\b/g, "N")
      .replace(/ +/g, " ");
  for (const line of blocks("text").trim().split("\n")) expect(shape(stdout)).toContain(shape(line));
  expect(stderr).toContain(blocks("log"));
  expect(stderr).not.toContain("Warning:");
});
