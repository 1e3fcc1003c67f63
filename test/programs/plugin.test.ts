import { cpSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { ROOT } from "../support/programs.ts";
import { withModel } from "../support/real-agents.ts";
import { test } from "../support/test.ts";

const URL = "https://forge.invalid/pfc.git";

test.for([
  ["claude", "install", "claude plugin details pfc@pfc", /Skills \(1\)\s+pfc/],
  ["codex", "add", "codex debug prompt-input", /pfc:pfc: .*skills\/pfc\/SKILL\.md/],
])(
  "%s installs the plugin from a Git URL, and finds its skill",
  async ([cli, install, show, skill]: any, { world, skip, onTestFinished }) => {
    await withModel(cli, world, { skip, onTestFinished }, () => ({ say: "" }));
    const repository = world.folder();
    for (const path of [".claude-plugin", ".agents", "plugin"])
      cpSync(`${ROOT}/${path}`, repository.path(path), { recursive: true });
    repository.git("init", "-q", "-b", "main");
    repository.commit();
    world.home.write({ ".gitconfig": `[url "file://${repository.dir}"]\n\tinsteadOf = ${URL}\n` });
    const { stdout, stderr } = await world
      .folder()
      .sh(`${cli} plugin marketplace add ${URL} && ${cli} plugin ${install} pfc@pfc && ${show}`);
    expect(stdout, stderr).toMatch(skill);
  },
);

test("pfc init --skill writes the plugin's skill", async ({ world }) => {
  const project = world.folder();
  await project.pfc("init", "--skill");
  for (const folder of [".claude", ".agents"])
    expect(project.read(`${folder}/skills/pfc/SKILL.md`)).toBe(
      readFileSync(`${ROOT}/plugin/skills/pfc/SKILL.md`, "utf8"),
    );
});
