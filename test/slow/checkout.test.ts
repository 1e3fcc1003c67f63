import { execSync } from "node:child_process";
import { expect } from "vitest";
import { seeded } from "../../bench/noise-model.ts";
import { Checkout } from "../../evaluator/checkout.ts";
import { test } from "../support/test.ts";

// What a commit or an evaluator may do to the files. Each is safe to run in any state.
const EDITS = ["echo $N > a", "echo $N > 'd/*'", "echo $N > d/e/f", "chmod +x a", "echo $N > $(printf 'caf\\351')"];
const OTHERS = [
  "rm -r d/e",
  "rm -r d; echo $N > d",
  "rm -r d; mkdir -p d/e; echo $N > d/e/f",
  "rm -r a; mkdir a; echo $N > a/inner",
  "rm -r a; ln -s d a",
  "rm -r a; echo $N > a",
  "mkdir -p new/empty; echo $N > ignored",
  "echo '* text eol=crlf' > .gitattributes",
  "rm .gitattributes",
  "cp -p kept copy; echo x > kept; touch -r copy kept; rm copy",
];
const LISTING = `find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort`;

test("whatever the last commit and its evaluator did, a reused checkout equals a fresh one", async ({ world }) => {
  const random = seeded(7);
  const sh = (script: string, cwd: string) =>
    execSync(`(${script}) 2>/dev/null; true`, { cwd, env: world.env, encoding: "latin1" });
  const meddle = (dir: string, round: number) => {
    const acts = random() < 0.6 ? EDITS : OTHERS;
    const act = `N=${round}; ${acts[Math.floor(random() * acts.length)]}`;
    sh(act, dir);
    return act;
  };
  const project = world.project({ a: "0\n", "d/*": "0\n", "d/e/f": "0\n", kept: "0\n", ".gitignore": "ignored\n" });
  const environment = { origin: { url: project.dir, token: "" }, home: project.dir };
  const checkout = new Checkout(world.folder().dir, environment as any, false);
  const order = { policy: { link: [], dir: "" }, workspace: { submodules: [] } };
  const story = [];
  for (let round = 0; round < 30; round++) {
    if (random() < 0.7) story.push(`commit: ${meddle(project.dir, round)}`);
    await checkout.reset(
      story.at(-1)?.startsWith("commit") ? project.commit() : project.git("rev-parse", "HEAD"),
      order as any,
    );
    const fresh = sh(`git clone -q ${project.dir} . && ${LISTING}`, world.folder().dir);
    expect(fresh).toContain("./kept f 644");
    expect(sh(LISTING, checkout.root), story.slice(-6).join("\n")).toBe(fresh);
    story.push(`evaluator: ${meddle(checkout.root, round + 100)}`);
  }
});
