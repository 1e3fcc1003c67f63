import { readdirSync } from "node:fs";
import { expect } from "vitest";
import which from "which";
import { signalNow } from "../../platform/strays.ts";
import { Folder, type World } from "./world.ts";

/**
 * Sets a trap in the central repository that springs once, inside Git's update of `ref`.
 * At "prepared" the ref is locked and not yet moved. At "committed" it has moved, and the journal does not know.
 */
export function trap(repo: Folder, ref: string, moment: "prepared" | "committed", victims: string) {
  const hook = `#!/bin/sh\nif [ $1 = ${moment} ] && grep -q " ${ref}" && rm armed 2>/dev/null; then kill -9 ${victims}; fi\nexit 0\n`;
  repo.write({ "hooks/reference-transaction": hook, armed: "" });
}

/**
 * Puts a `git` on the PATH of pfc's own processes. Each `doom` then kills one call whose arguments match a shell
 * pattern, as it starts. Most calls are over too soon to be caught from outside.
 */
export function mortalGit(world: World) {
  const git = `#!/bin/sh
for doom in "$SHARED"/doom-*; do
  [ -n "$PFC_MARK" ] && [ -z "$PFC_PURPOSE" ] && { read -r pattern < "$doom"; } 2>/dev/null || continue
  case "$*" in $pattern) rm "$doom" 2>/dev/null && kill -9 $$;; esac
done
exec ${which.sync("git")} "$@"\n`;
  world.folder("bin").write({ git });
  let dooms = 0;
  return {
    doom: (pattern: string) => world.shared.write({ [`doom-${++dooms}`]: `${pattern}\n` }),
    spared: () => readdirSync(world.shared.dir).filter((name) => name.startsWith("doom-")),
  };
}

/** What must hold after any fault. Returns the journal. */
export async function expectWhole(project: Folder) {
  const [status, events, verified] = await Promise.all([project.status(), project.events(), project.pfc("verify")]);
  const repo = new Folder(project.world, status.repo);
  const of = (type: string) => events.filter((event) => event.type === type);
  repo.git("fsck", "--no-dangling");
  expect(verified, verified.stderr).toMatchObject({ code: 0 });
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  const signed = repo
    .git("ls-tree", "-r", "--name-only", "receipts", "receipts/")
    .split("\n")
    .map((path) => path.slice(-69, -5));
  expect(
    of("receipt_issued")
      .map(({ receipt }) => receipt)
      .sort(),
  ).toEqual(signed.sort());
  expect(
    of("main_moved")
      .map(({ commit }) => commit)
      .join("\n"),
  ).toBe(repo.git("rev-list", "--first-parent", "--reverse", `${status.baseline.commit}..main`));
  for (const [index, { how, score, checks }] of of("main_moved").entries()) {
    if (how === "adoption") continue;
    expect(score).toBeLessThan((of("main_moved")[index - 1] ?? status.baseline).score);
    expect(
      checks.filter(({ name, outcome }) => outcome !== "passed" && !(name === "review" && outcome === "skipped")),
    ).toEqual([]);
  }
  const once = (keys: unknown[]) => expect(keys).toEqual([...new Set(keys)]);
  once(of("pr_merged").map(({ pr }) => pr));
  once(of("turn_ended").map(({ session }) => session));
  once(of("integration_queued").map(({ deliverable }) => deliverable.id));
  once(of("integration_ended").map(({ deliverable }) => deliverable));
  return { status, events, repo, of };
}

/** Stops every process of a world for as long as `wait` takes, as a laptop's sleep does. */
export async function pauseAll(world: World, wait: () => Promise<unknown>) {
  const stopped = new Set<number>();
  for (let round = 0; round < 3; round++)
    for (const { pid } of world.processes()) stopped.add(pid) && signalNow(pid, "SIGSTOP");
  await wait().finally(() => stopped.forEach((pid) => void signalNow(pid, "SIGCONT")));
}
