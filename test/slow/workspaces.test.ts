import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { need } from "../support/programs.ts";
import { test } from "../support/test.ts";
import { Folder, GATE, PROJECT, type World } from "../support/world.ts";

const ONCE = [...GATE, "--lanes", "1", "-p", "budget.turns=1"];

/** Everything of the user's but a.cost, which the run improves. */
async function belongings(root: Folder) {
  const files = readdirSync(root.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "a.cost" && !`${entry.parentPath}/`.includes("/.git/"))
    .map(
      (entry) =>
        `${entry.parentPath}/${entry.name} ${createHash("sha1")
          .update(readFileSync(`${entry.parentPath}/${entry.name}`))
          .digest("hex")}`,
    );
  const git = await root.sh(`git ls-files -s | grep -v a.cost; git stash list; git symbolic-ref HEAD
    git for-each-ref | grep -v -e refs/heads/pfc/ -e "$(git symbolic-ref -q HEAD || echo none)$"`);
  return { files: files.sort(), git: git.stdout };
}

interface Kind {
  start: Folder;
  root?: Folder;
  args?: string[];
  baseline?: number;
}

const KINDS: Record<string, (world: World, context) => Kind | Promise<Kind>> = {
  "a plain folder": (world) => ({
    start: world.folder().write({ ...PROJECT, ".gitignore": "x.cost\n", "x.cost": "5\n" }),
  }),
  "a repository with no commit": (world) => {
    const start = world.folder().write(PROJECT);
    start.git("init", "-q");
    start.git("add", "b.cost");
    return { start };
  },
  "a dirty tree, on a default branch of another name": (world) => {
    const start = world.project();
    start.git("branch", "-m", "trunk");
    start.write({ "b.cost": "1\n" }).git("stash");
    start.write({ "b.cost": "50\n" }).git("add", "b.cost");
    return { start: start.write({ "b.cost": "40\n", "c.cost": null, "new.cost": "7\n" }), baseline: 147 };
  },

  "a shallow clone with a detached HEAD": (world) => {
    const [source, start] = [world.project(), world.folder()];
    source.commit({ later: "" });
    source.commit({ "b.cost": "1\n" });
    start.git("clone", "-q", "--depth=2", `file://${source.dir}`, ".");
    start.git("checkout", "-q", "HEAD^");
    return { start };
  },
  "a linked worktree": (world) => {
    const start = world.folder();
    world.project().git("worktree", "add", "-q", "-b", "side", start.dir);
    return { start };
  },
  "a start from a subfolder": (world) => {
    const root = world.project(
      Object.fromEntries(Object.entries({ ...PROJECT, "b.cost": "7\n" }).map(([name, text]) => [`pkg/${name}`, text])),
    );
    return { root, start: new Folder(world, root.path("pkg")), args: ["--paths", "*.cost"], baseline: 207 };
  },
  "paths with spaces and accents": (world) => {
    world.env.PFC_HOME = `${world.dir}/l'état des runs`;
    return {
      start: world.project({ "coût élevé.cost": "9\n" }, "mon projet d'été").write({ 'ça "va".txt': "" }),
      baseline: 309,
    };
  },
  submodules: (world) => {
    const [inner, library] = [world.project({ "a.cost": null, deep: "11\n" }), world.project({ "a.cost": null })];
    const start = world.project({ "bench.sh": PROJECT["bench.sh"].replace("*.cost", "*.cost lib/inner/deep") });
    const allowed = ["-c", "protocol.file.allow=always", "submodule"];
    library.git(...allowed, "add", "-q", inner.dir, "inner");
    library.commit();
    start.git(...allowed, "add", "-q", library.dir, "lib");
    start.git(...allowed, "update", "-q", "--init", "--recursive");
    start.commit();
    return { start, baseline: 311 };
  },
  "Git LFS": (world, context) => {
    need(context, "git-lfs");
    const start = world.folder();
    start.git("init", "-q");
    start.git("lfs", "install");
    start.commit({ ...PROJECT, ".gitattributes": "*.cost filter=lfs -text\n" });
    return { start };
  },
  "linked data and setup": (world) => {
    const start = world.project({ ".gitignore": "data/\n" }).write({ "data/rows": "21\n" });
    return { start, args: ["--link", "data/", "--setup", "cp data/rows made.cost"], baseline: 321 };
  },
  "unfriendly global Git settings": (world) => {
    const start = world.project();
    const hooks = Object.fromEntries(
      ["pre-commit", "pre-push", "post-merge", "pre-receive"].map((name) => [`hooks/${name}`, "#!/bin/sh\nexit 1\n"]),
    );
    const config = `[core]\nautocrlf = true\nhooksPath = ${world.home.path("hooks")}\nexcludesFile = ~/ignore\n[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n[init]\ndefaultBranch = trunk\n`;
    world.home.write({ ...hooks, ".gitconfig": config, ignore: "private.cost\n" });
    return { start: start.write({ "private.cost": "5\n" }) };
  },
};

test.for(Object.keys(KINDS))(
  "%s runs to a merge, applies it, and is otherwise left alone",
  async (name, { world, skip }) => {
    const { start, root = start, args = [], baseline = 300 } = await KINDS[name](world, { skip });
    const before = await belongings(root);
    const { code, stderr } = await start.pfc(
      ...runArgs(start, { turn: `./bench.sh > "$SHARED/seen"; improve; pfc evaluate` }, ...ONCE, ...args),
    );
    expect(code, stderr).toBe(0);
    expect(await start.status(), stderr).toMatchObject({
      baseline: { score: baseline },
      main: { score: baseline - 10 },
    });
    expect(world.shared.read("seen")).toBe(`cost ${baseline}\n`);
    expect((await start.events("turn_ended"))[0].outcome).toBe("ok");
    expect(start.read("a.cost")).toBe("100\n");
    expect(await start.pfc("apply")).toMatchObject({ code: 0 });
    expect(start.read("a.cost").trim()).toBe("90");
    expect(await belongings(root)).toEqual(before);
    expect((await start.pfc("verify")).code).toBe(0);
  },
);

test("apply changes nothing when it would overwrite the user's work, ignored files included", async ({ world }) => {
  const project = world.folder().write(PROJECT);
  await project.pfc(
    ...runArgs(project, { turn: "mkdir new; echo 0 > new/file; git add new; git rm -q c.cost; improve" }, ...ONCE),
  );
  for (const mine of [{ "a.cost": "mine\n" }, { "c.cost": "mine\n" }, { new: "mine\n" }]) {
    project.write(mine);
    expect(await project.pfc("apply")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Nothing was applied"),
    });
    expect(project.read(Object.keys(mine)[0])).toBe("mine\n");
    project.write({ ...PROJECT, new: null });
  }
  expect((await project.pfc("apply", "--json")).json.files).toEqual(["a.cost", "c.cost", "new/file"]);
  expect([project.has("c.cost"), project.has(".git"), project.read("new/file")]).toEqual([false, false, "0\n"]);
  expect((await project.pfc("apply")).stdout).toContain("nothing to apply");
});

test("pfc.yaml and TASK.md work as Windows saves them, and other encodings are named", async ({ world }) => {
  const saved = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const settings = 'eval: |\n  ./bench.sh\ngoal: min\nlanes: "1"\nprotect: bench.sh\nbudget:\n  turns: 1\n';
  const project = world.project({ "pfc.yaml": saved(settings), "TASK.md": saved("Réduire le coût.\n\nVite.\n") });
  expect((await project.pfc(...runArgs(project, {}).toSpliced(1, 1))).code).toBe(0);
  expect(promptOf(world, "lane-1-1")).toContain("## The task\n\nRéduire le coût.\n\nVite.\n");
  project.write({ "TASK.md": Buffer.from("One\nRéduire\n", "latin1") });
  expect(await project.pfc("run")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("TASK.md:2: this is not UTF-8 text"),
  });
});
