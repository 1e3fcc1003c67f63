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

// When Node exits, it aborts if it cannot reset a terminal that has gone. Closing the descriptor prevents that.
const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
process.on("exit", () => {
  for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
});

async function main(): Promise<never> {
  try {
    await createProgram(version).parseAsync();
  } catch (error) {
    process.exitCode = statusFor(error);
  }
  // If the news of main cannot be fetched, the command still succeeds. The lane's next prompt has the same news.
  if (process.env.PFC_TURN) await (await import("./news.ts")).deliverNews().catch(() => {});
  deliverInbox();
  // Redis connections and file watchers would keep the process alive, so exit explicitly once the output is flushed.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
  process.exit();
}

void main();
