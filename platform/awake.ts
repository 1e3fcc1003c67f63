import { spawn } from "node:child_process";

/** Keeps a Mac from going to sleep for as long as this process lives. */
export function keepAwake(): void {
  if (process.platform !== "darwin") return;
  // Detached, so that the Ctrl-C of a graceful stop does not reach it.
  spawn("caffeinate", ["-i", "-s", "-w", `${process.pid}`], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
