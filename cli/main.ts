#!/usr/bin/env node
import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import { CommanderError } from "commander";
import { version } from "../package.json";
import { hasCode, messageOf, UsageError } from "../text/errors.ts";
import { deliverInbox } from "./inbox.ts";
import { say } from "./output.ts";
import { createProgram } from "./program.ts";

function statusFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  say(`pfc: ${messageOf(error)}`);
  if (process.env.PFC_DEBUG && error instanceof Error) say(String(error.stack));
  const badRequest = error instanceof Error && "status" in error && error.status === 400;
  return error instanceof UsageError || badRequest ? 2 : 1;
}

// A closed terminal must not end a run. A closed pipe, as after `| head`, ends a command quietly.
process.stderr.on("error", () => {});
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") || hasCode(error, "EIO") ? 0 : 1));

// At its exit Node aborts if it cannot reset a terminal, unless that descriptor is closed.
const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
process.on("exit", () => {
  for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
});

try {
  await createProgram(version).parseAsync();
} catch (error) {
  process.exitCode = statusFor(error);
}
// News that cannot be had must not fail the command. The next prompt has it too.
if (process.env.PFC_TURN) await (await import("./news.ts")).deliverNews().catch(() => {});
deliverInbox();
// Redis connections and file watchers would keep the process alive, so it exits once its output is out.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
);
process.exit();
