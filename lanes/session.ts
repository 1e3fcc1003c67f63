import { closeSync, openSync, writeSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Readable } from "node:stream";
import pRetry from "p-retry";
import type { SessionOrder, SessionResult } from "../api/orders.ts";
import { commonMounts } from "../machine/confinement.ts";
import { laneDeviceEnv } from "../machine/devices.ts";
import type { Channel, WorkerEnvironment } from "../machine/environment.ts";
import { type Confined, refusedWrite, withheldAdvice } from "../machine/sandbox-advice.ts";
import { tailLog } from "../platform/bounded-log.ts";
import { removeTree } from "../platform/files.ts";
import { type Env, identity } from "../platform/git/git.ts";
import { memoryCap } from "../platform/memory.ts";
import { bundled } from "../platform/package.ts";
import { supervise } from "../platform/process.ts";
import type { Mounts } from "../platform/sandbox.ts";
import { readPrepared } from "../run/prepare/prepared-files.ts";
import { LIMITS } from "../settings/limits.ts";
import { messageOf } from "../text/errors.ts";
import { clip, shellQuote, tail } from "../text/words.ts";
import type { Answer, SessionContext } from "./backends/backend.ts";
import { OVERSIZED } from "./backends/backend.ts";
import { REPLY_FILE } from "./backends/cmd.ts";
import type { OpenHomes } from "./backends/home.ts";
import { openHomes } from "./backends/home.ts";
import { loginAdvice } from "./backends/login.ts";
import { loginNeeds } from "./backends/own-login.ts";
import { backendOf } from "./backends/registry.ts";
import { guardLease } from "./lease-guard.ts";
import { loadPricer } from "./prices.ts";
import { promptOf } from "./prompt.ts";
import { replySchema } from "./reply-schema.ts";
import { sessionCommand } from "./session-command.ts";
import { Watchdog } from "./watchdog.ts";
import { openWorkdir, type Workdir } from "./workdir.ts";

/**
 * Retries for opening and saving a clone. One killed Git or dropped connection must not cost a paid turn its files or
 * its report.
 */
const CLONE_RETRIES = { retries: 3, minTimeout: 250 };

/** Writes the files of the agent protocol, and returns the variables that name them. */
async function layOut({ order: { brief, token }, environment, dir }: SessionContext, { PATH }: Env): Promise<Env> {
  const bin = join(dir, "bin");
  await mkdir(bin);
  await writeFile(
    join(bin, "pfc"),
    `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(bundled("pfc.js"))} "$@"\n`,
    { mode: 0o755 },
  );
  await writeFile(join(dir, "context.json"), JSON.stringify(brief, null, 2));
  await writeFile(join(dir, "schema.json"), JSON.stringify(replySchema(brief.purpose), null, 2));
  return {
    ...identity(brief.lane ?? brief.role),
    PATH: `${bin}${delimiter}${PATH}`,
    GIT_TERMINAL_PROMPT: "0",
    GIT_EDITOR: "true",
    PFC_URL: environment.server,
    PFC_TOKEN: token,
    PFC_PURPOSE: brief.purpose,
    PFC_ROLE: brief.role,
    PFC_LANE: brief.lane,
    PFC_TURN: brief.turn?.toString(),
    PFC_CONTEXT: join(dir, "context.json"),
    PFC_SCHEMA: join(dir, "schema.json"),
    PFC_REPLY: join(dir, REPLY_FILE),
    PFC_INBOX: join(dir, "inbox"),
  };
}

const WIND_DOWN_MS = 3000;

/** Tells the agent of the first write that the owner could allow, and keeps its folder for the result. */
function watchWrites({ channel, remarks, cwd }: SessionContext, command: Confined, output: Readable): void {
  let partLine = "";
  output.on("data", (chunk: Buffer) => {
    if (remarks.refusedWrite) return;
    // The CLIs print what their commands said inside JSON.
    const text = partLine + `${chunk}`.replaceAll("\\n", "\n");
    const end = text.lastIndexOf("\n") + 1;
    partLine = text.slice(end).slice(-2000);
    const refused = refusedWrite(command, text.slice(0, end), cwd);
    if (!refused?.folder) return;
    remarks.refusedWrite = refused.folder;
    channel.tell(refused.advice);
  });
}

async function runAgent(
  start: Omit<SessionContext, "closing">,
  place: Workdir,
  mounts: Mounts,
  homes: OpenHomes,
): Promise<Answer> {
  const [closing, end] = [new AbortController(), new AbortController()];
  const context = { ...start, closing: closing.signal };
  const { order, environment, channel, dir, remarks } = context;
  const backend = backendOf(order.agent);
  const { argv, env, readOnly = [] } = await backend.invoke(context);
  const agentMounts = {
    ...mounts,
    shared: [...mounts.shared, ...homes.shared],
    hidden: [...mounts.hidden, ...homes.hidden],
    own: [dir, ...place.own],
    readOnly: [...mounts.readOnly, ...place.readOnly, ...homes.readOnly, ...readOnly],
    mentions: [...mounts.mentions, bundled(), bundled("../node_modules"), ...argv],
  };
  const needs = loginNeeds(order.agent, order.settings);
  const command = sessionCommand(order, environment, agentMounts, place.isCopy ? place.root : undefined, needs);
  const protocol = await layOut(context, command.env);
  // Opened before the agent starts, so that it cannot turn the inbox into a link to another file.
  let inbox: number | undefined = openSync(join(dir, "inbox"), "a");
  const tell = (text: string): void => {
    channel.log(`\n[pfc, to the agent: ${text}]\n`);
    if (inbox !== undefined) writeSync(inbox, `${text}\n`);
  };
  channel.onMessage(tell);
  const memory = memoryCap(order.settings.memory_limit);
  const onKill = (): void => {
    remarks.clue = `A process was killed, because the turn took more than memory_limit (${memory.text})`;
    channel.tell(`${remarks.clue}. Use less memory: a smaller input, or fewer processes at once.`);
  };

  const close = (): void => {
    closing.abort();
    setTimeout(() => end.abort(), backend.windsDown ? WIND_DOWN_MS : 0).unref();
  };
  channel.signal.addEventListener("abort", close);
  if (channel.signal.aborted) end.abort();
  const watchdog = new Watchdog(order, channel, environment.lanes, close);
  const stderr = tailLog(4096);
  const guard = guardLease(dir, order.settings.lease_timeout);
  const child = supervise({
    argv: [...guard.prefix, ...argv],
    cwd: place.cwd,
    env: { ...command.env, ...protocol, ...env },
    wrapper: command.wrapper,
    signal: end.signal,
    memory: { ...memory, onKill },
  });
  const conversation = backend.follow(context, child).then((answer) => {
    // The answer ends the turn, whether or not the CLI would ever exit.
    if (answer) end.abort();
    return answer;
  });
  for (const stream of [child.stdout, child.stderr]) watchWrites(context, command, stream);
  child.stdout.on("data", () => watchdog.heard());
  child.stderr.on("data", (chunk: Buffer) => {
    watchdog.heard();
    stderr.write(chunk);
    channel.log(chunk);
  });
  try {
    const [answer, code] = await Promise.all([conversation, child.exited]);
    if (answer?.outcome === "ok") return Buffer.byteLength(answer.reply ?? "") > LIMITS.reply ? OVERSIZED : answer;
    if (guard.fired()) return { outcome: "interrupted", error: "pfc was stopped, so the session lost its lease" };
    if (answer && !closing.signal.aborted) return answer;
    if (channel.signal.aborted) return { outcome: "interrupted", error: "pfc closed the session" };
    const said = tail(stderr.tail().text);
    const cause = [watchdog.cause ?? `it exited with status ${code}`, remarks.clue].filter(Boolean).join(". ");
    const error = said ? `${cause}. Its stderr ends:\n${said}` : cause;
    return { outcome: "failed", error: [error, withheldAdvice(command, said)].filter(Boolean).join("\n") };
  } finally {
    end.abort();
    watchdog.stop();
    guard.close();
    closeSync(inbox);
    inbox = undefined;
  }
}

/** One agent session: its files, its prompt, the agent itself, and then the save, however the agent ended. */
export async function runSession(
  order: SessionOrder,
  environment: WorkerEnvironment,
  channel: Channel,
): Promise<SessionResult> {
  const scratch = join(environment.dir, "sessions", order.job);
  const [dir, temp] = [join(scratch, "own"), join(scratch, "tmp")];
  await removeTree(scratch);
  for (const folder of [dir, temp]) await mkdir(folder, { recursive: true });
  try {
    const noGpus = laneDeviceEnv(order.settings).CUDA_VISIBLE_DEVICES === "";
    const mounts = { ...commonMounts({ ...order, environment }, temp), noGpus };
    const place = await pRetry(() => openWorkdir({ order, environment, channel, mounts, scratch }), {
      ...CLONE_RETRIES,
      shouldRetry: () => !channel.signal.aborted,
    });
    const backend = backendOf(order.agent);
    const { repliesInFile = false, pricedBy } = backend;
    const prompt = promptOf(order.brief, order.skill, place.situation, repliesInFile);
    const price = await loadPricer(pricedBy, order.settings.prices);
    channel.log(`${prompt}\n[pfc: the prompt ends here]\n\n`);
    const failed = (error: unknown): Answer => ({ outcome: "failed", error: messageOf(error) });
    const remarks: SessionContext["remarks"] = {};
    const context = { order, environment, channel, dir, root: place.root, cwd: place.cwd, prompt, price, remarks };
    const homes = await openHomes(environment.sandbox === "none" ? [] : backend.homes(order.settings, order.agent));
    const answer = await runAgent(context, place, mounts, homes).catch(failed).finally(homes.close);
    const { metering, refusedWrite: refused_write } = remarks;
    if (answer.outcome === "login_failed")
      answer.error = `${clip(answer.error ?? "", 2000).replace(/\.?\s*$/, ".")} ${loginAdvice(order.agent, order.settings, backend.login)}`;
    if (order.brief.purpose === "prepare") {
      try {
        return { kind: "session", ...answer, metering, files: readPrepared(place.cwd) };
      } catch (error) {
        return { kind: "session", metering, ...failed(error) };
      }
    }
    return await pRetry(place.save, CLONE_RETRIES).then(
      (saved): SessionResult => ({ kind: "session", ...answer, metering, refused_write, saved }),
      (error: unknown): SessionResult => ({
        kind: "session",
        metering,
        ...failed(`its files are still in ${place.root}, but could not be saved: ${messageOf(error)}`),
      }),
    );
  } finally {
    await removeTree(scratch);
  }
}
