import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { agentProgram } from "../support/agents.ts";
import { need, ROOT } from "../support/programs.ts";
import { sandboxTest as test } from "../support/test.ts";
import { freePort } from "../support/world.ts";

// Each guide's commands, as written. Only the model is replaced: by a script that makes one good change. The run is cut
// to one turn, and the Go benchmark to six pairs of runs.

const FASTER = `printf 'package words\\n\\nfunc Distinct(words []string) int {\\n\\tseen := map[string]bool{}\\n\\tfor _, word := range words {\\n\\t\\tseen[word] = true\\n\\t}\\n\\treturn len(seen)\\n}\\n' > words.go`;

test.for([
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
  const script = blocks("sh")
    .replaceAll("claude/claude-opus-5", `cmd/${agentProgram(world, { turn: `${change}; submit; decided` })}`)
    .replaceAll(
      "pfc run ",
      `pfc run --lanes 1 -p budget.turns=1,${name === "library" ? "repeats=6" : "decide_time=2m"} ${world.flags.join(" ")} `,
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
  expect(stderr).not.toContain("Warning:");
});
