import { closeSync, existsSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { milliseconds } from "../text/units.ts";

// An agent outlives a pfc that is stopped, as by Ctrl-Z, and nothing would count or limit what it spends meanwhile.
// So pfc keeps writing to a file, and a shell beside the agent kills the agent when that stops.

const MISSED_LOOKS = 4;
/** A busy machine must not cost a paid session. */
const SHORTEST_LOOK_S = 2;

// The shell counts its own looks, and reads no clock. When the whole machine sleeps, it misses one look at most.
const GUARD = `( (
  missed=0
  while [ $missed -lt ${MISSED_LOOKS} ]; do
    sleep "$2" || exit
    if [ -s "$1" ]; then missed=0; : > "$1"; else missed=$((missed + 1)); fi
  done
  rm -f "$1"; kill -9 0
) </dev/null >/dev/null 2>&1 & ); shift 2; exec "$@"`;

export interface LeaseGuard {
  /** The words that go before the agent's command. */
  prefix: string[];
  /** Whether the guard has ended the agent. */
  fired(): boolean;
  close(): void;
}

/** `dir` is the session's own folder. */
export function guardLease(dir: string, leaseTimeout: string): LeaseGuard {
  const path = join(dir, "heartbeat");
  const seconds = Math.max(SHORTEST_LOOK_S, Math.ceil((2 * milliseconds(leaseTimeout)) / MISSED_LOOKS / 1000));
  // Opened before the agent starts, so that the agent cannot turn it into a link to another file.
  const file = openSync(path, "a");
  const beat = (): void => {
    try {
      writeSync(file, ".");
    } catch {
      // The disk is full. If it stays so, the guard ends the agent, whose work could not be saved anyway.
    }
  };
  const timer = setInterval(beat, 500 * seconds);
  return {
    prefix: ["/bin/sh", "-c", GUARD, "pfc", path, `${seconds}`],
    fired: () => !existsSync(path),
    close(): void {
      clearInterval(timer);
      closeSync(file);
    },
  };
}
