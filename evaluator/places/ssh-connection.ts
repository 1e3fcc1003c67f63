import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ask } from "../../machine/ask.ts";
import { removeTree } from "../../platform/files.ts";
import type { Shell } from "../../platform/fingerprints.ts";
import { messageOf } from "../../text/errors.ts";
import { tail } from "../../text/words.ts";
import type { Reach } from "./container.ts";
import { Unreachable } from "./place.ts";
import { shellLine } from "./remote-command.ts";

/**
 * BatchMode makes ssh fail where it would ask for a password, or about a host key. Which keys it trusts is left to the
 * user's own settings.
 */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
  "ControlPersist=no",
  "RequestTTY=no",
  "RemoteCommand=none",
];

function addressOf(url: string): string[] {
  const { username, hostname, port } = new URL(url);
  return [
    ...(port ? ["-p", port] : []),
    ...(username ? ["-l", decodeURIComponent(username)] : []),
    hostname.replace(/^\[|\]$/g, ""),
  ];
}

function sshWords(url: string, ...more: string[]): string[] {
  return ["ssh", ...OPTIONS.flatMap((option) => ["-o", option]), ...more, ...addressOf(url)];
}

/**
 * The login shell reads the command first, and may be tcsh or fish, which quote in other ways. So it gets only letters
 * and octal escapes, which `sh` turns back into the command.
 */
function forAnyShell(words: string[]): string {
  const escaped = Buffer.from(shellLine(words))
    .toString("latin1")
    .replace(/[^\w ./=:,"$;|&(){}<>[\]-]/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `exec sh -c 'eval "$(printf "$1")"' pfc 'exec ${escaped}'`;
}

/** Reaches a host with a new connection for each command. */
export function reachOf(url: string, ...options: string[]): Reach {
  return (words) => [...sshWords(url, ...options), forAnyShell(words)];
}

export function shellOf(reach: Reach, signal: AbortSignal): Shell {
  return (script) => ask(reach(["sh", "-s"]), signal, { input: script });
}

/** ssh reached the host, but needs a password or a host key, which only the user can give. */
export class NeedsLogin extends Unreachable {}

function failureOf(url: string, said: string): Unreachable {
  const address = shellLine(addressOf(url));
  if (/host key|HOST IDENTIFICATION/i.test(said))
    return new NeedsLogin(
      `ssh does not trust the host key of ${url}. Check it, and accept it yourself, with: ssh ${address} true`,
    );
  if (/permission denied/i.test(said))
    return new NeedsLogin(
      `${url} wants a password, which pfc never asks for. Give it your key with: ssh-copy-id ${address}`,
    );
  return new Unreachable(`${url} cannot be reached: ${tail(said, 2)}`);
}

/** One connection, which all of an evaluation's commands share. */
export async function connect(url: string, signal: AbortSignal): Promise<{ reach: Reach; close(): Promise<void> }> {
  // A socket's path must be short.
  const dir = await mkdtemp("/tmp/pfc-ssh-");
  const [socket, closing] = [join(dir, "socket"), new AbortController()];
  const master = ask(sshWords(url, "-M", "-N", "-S", socket), closing.signal).then(
    () => "it closed the connection",
    messageOf,
  );
  const close = async (): Promise<void> => {
    closing.abort();
    await master;
    await removeTree(dir);
  };
  while (!existsSync(socket)) {
    const said = await Promise.race([master, delay(5)]);
    if (said === undefined && !signal.aborted) continue;
    await close();
    signal.throwIfAborted();
    throw failureOf(url, said ?? "");
  }
  return { close, reach: reachOf(url, "-o", "ControlMaster=no", "-S", socket) };
}
