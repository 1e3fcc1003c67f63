import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const HARMS = [
  "echo junk > .git/HEAD",
  "rm -rf .git",
  "rm -rf .git/objects",
  "echo junk > .git/packed-refs",
  "rm -rf .git/refs .git/HEAD; touch .git/refs; mkdir .git/HEAD",
  "rm -rf .git/info; touch .git/info; echo junk > .git/index",
  "for file in $(find .git/objects -type f); do chmod u+w $file; echo junk > $file; done",
  "rm -rf .git; echo 'gitdir: /nowhere' > .git",
];

test("whatever an agent does to .git, its files are kept and its lane goes on", async ({ world }) => {
  world.shared.write({ harms: HARMS.join("\n") });
  const turn = 'git status > /dev/null; echo $PFC_TURN >> notes; eval "$(sed -n "$PFC_TURN"p "$SHARED/harms")"';
  const project = world.project();
  const turns = HARMS.length + 1;
  const { json } = await project.pfc(
    ...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", `budget.turns=${turns}`, "--json"),
  );
  expect((await project.events("turn_ended")).map(({ error }) => error)).toEqual(Array(turns).fill(undefined));
  expect(project.git("-C", json.repo, "show", "refs/pfc/lanes/lane-1:notes").split("\n")).toHaveLength(turns);
});
