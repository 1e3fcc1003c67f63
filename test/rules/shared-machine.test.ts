import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { thingsUsed } from "../../evaluator/isolation.ts";
import { SharedMachine } from "../../machine/shared-machine.ts";
import { Settings } from "../../settings/settings.ts";

function twoRuns() {
  const dir = mkdtempSync(join(tmpdir(), "pfc-machine-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return { dir, one: new SharedMachine(dir), other: new SharedMachine(dir) };
}

const { signal } = new AbortController();

test("runs take turns with a core, a run's own slots share it, and a busy run cannot keep it", async () => {
  const { one, other } = twoRuns();
  const seen = new Set<string>();
  const claim = async (name: string, machine: SharedMachine, thing = "core 1") => {
    const release = await machine.claim([thing], () => seen.add(`${name} waits`), signal);
    seen.add(name);
    return release;
  };
  const slots = [await claim("first", one), await claim("second", one)];
  (await claim("elsewhere", other, "GPU 0"))();
  const [rival, again] = [claim("rival", other), claim("again", one)];
  for (const release of slots) release();
  (await rival)();
  (await again)();
  expect([...seen]).toEqual(["first", "second", "elsewhere", "rival waits", "again waits", "rival", "again"]);
});

test("an evaluation that is cancelled while it waits gives back what it had", async () => {
  const { one, other } = twoRuns();
  const [release, cancel] = [await one.claim(["core 1"], () => {}, signal), new AbortController()];
  await expect(other.claim(["core 1", "core 0"], () => cancel.abort(), cancel.signal)).rejects.toThrow("aborted");
  release();
  (await one.claim(["core 0", "core 1"], (thing) => expect.unreachable(thing), signal))();
});

test("a run learns what another asks of the lanes, and ignores what a dead one asked", async () => {
  const { dir, one, other } = twoRuns();
  const told = new Promise<void>((resolve) => other.onHolds(resolve));
  one.publish([{ off: [1] }]);
  await told;
  writeFileSync(join(dir, "holds", "dead"), JSON.stringify([{ pause: true }]));
  expect([other.othersHolds(), one.othersHolds()]).toEqual([[{ off: [1] }], []]);
});

test.for<[object, string[]]>([
  [{}, []],
  [{ eval_cpus: "2-3" }, ["core 2", "core 3"]],
  [{ eval_on: ["ssh://a", "ssh://b"] }, ["the host ssh://b"]],
  [{ devices: ["4", "5"] }, ["GPU 5"]],
])("with %j, the second slot's untimed evaluation claims %j", ([given, things]) => {
  expect(thingsUsed({ settings: Settings.parse({ flow: "git-pr", ...given }) }, 1)).toEqual(things);
});
