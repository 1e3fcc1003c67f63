import { totalmem } from "node:os";
import { expect, test } from "vitest";
import { memoryCap, sizesFromPs } from "../../platform/memory.ts";
import { runShell } from "../../platform/process.ts";
import { need } from "../support/programs.ts";

const MB = 2 ** 20;

/** Four processes hold 60 MB each, until the limit has had time for several looks. `own` makes each write its copy. */
function forks(own: boolean) {
  const program = `import os, time
data = bytearray(b"x") * (60 << 20)
for _ in range(3):
    if os.fork() == 0: break
if ${own ? "True" : "False"}: data[::4096] = b"y" * len(data[::4096])
time.sleep(${own ? 200 : 0.6})`;
  return runShell(`python3 -c '${program}'`, {
    ...{ cwd: "/", env: { PATH: "/usr/bin:/bin" }, wrapper: [], signal: new AbortController().signal },
    ...{ timeoutMs: 100_000, onOutput() {}, memory: { bytes: 150 * MB, exact: false, text: "" } },
  });
}

test("without a cgroup, pages that forked processes share count once", async (context) => {
  need(context, "python3", process.platform === "linux" ? undefined : "only Linux tells shared pages apart");
  expect(await forks(false)).toMatchObject({ code: 0, outOfMemory: false });
  expect(await forks(true)).toMatchObject({ outOfMemory: true });
});

test("the default limit leaves half of the machine to the others", () => {
  expect(memoryCap(undefined).bytes).toBeGreaterThan(0);
  expect(memoryCap(undefined).bytes).toBeLessThanOrEqual(totalmem() / 2);
  expect(memoryCap("300MB")).toEqual({ bytes: 300 * MB, exact: true, text: "300MB" });
});

test("ps gives the sizes of a process and its children, as on a Mac", (context) => {
  need(context, "ps");
  const [own, ...children] = sizesFromPs(process.pid);
  expect([own.pid, children.length > 0]).toEqual([process.pid, true]);
  expect(own.bytes / process.memoryUsage.rss()).toBeCloseTo(1, 0);
});
