import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { WATCHER } from "../../platform/process.ts";

// A whole run cannot show this, since an agent that misses its heartbeats is killed too, half a minute later.
test("a command is killed as soon as pfc's end of its pipe closes", async () => {
  const child = spawn("/bin/sh", ["-c", WATCHER, "pfc", "sh", "-c", "echo up; sleep 30"], {
    detached: true,
    stdio: ["ignore", "pipe", "ignore", "pipe"],
  });
  await once(child.stdout, "data");
  child.stdio[3].destroy();
  expect(await once(child, "close")).toEqual([null, "SIGKILL"]);
});
