import { constants, existsSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, resolve } from "node:path";
import which from "which";
import * as z from "zod";
import { LIMITS } from "../../settings/limits.ts";
import { hasCode, Refusal } from "../../text/errors.ts";
import { shellQuote } from "../../text/words.ts";
import { type Answer, type Backend, type Invocation, OVERSIZED, parseLine } from "./backend.ts";

export const REPLY_FILE = "reply.json";

const Cost = z.object({ cost_usd: z.number().nonnegative() });
const SILENT_TURN = JSON.stringify({ status: "progress", summary: "The program exited with no report." });

/** A path is taken from where the run was started; a bare name may also be on PATH. */
export function programPath(home: string, program: string): string {
  const path = resolve(home, program);
  return existsSync(path) ? path : program;
}

export async function readReply(path: string): Promise<Answer | undefined> {
  try {
    // The agent made this file, and pfc must not follow it out of the sandbox or wait on a pipe.
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      if ((await file.stat()).size > LIMITS.reply) return OVERSIZED;
      const reply = await file.readFile("utf8");
      return reply.trim() === "" ? undefined : { outcome: "ok", reply: reply.trim() };
    } finally {
      await file.close();
    }
  } catch (error) {
    return hasCode(error, "ENOENT") ? undefined : { outcome: "failed", error: "PFC_REPLY must be a plain file" };
  }
}

export const cmd: Backend = {
  name: "cmd",
  homes: () => [],
  repliesInFile: true,

  async check({ model }, _settings, dir): Promise<void> {
    const program = programPath(dir, model);
    if (await which(program, { nothrow: true })) return;
    throw new Refusal(
      existsSync(program)
        ? `The agent ${model} is not an executable file. Run: chmod +x ${shellQuote(model)}`
        : `The agent ${model} was not found. In cmd/PATH, PATH is one program, with no arguments.`,
    );
  },

  async invoke({ order, environment }): Promise<Invocation> {
    const program = programPath(environment.home, order.agent.model);
    return { argv: [program], env: {}, readOnly: program.startsWith("/") ? [program] : [] };
  },

  async follow({ order, channel, dir, prompt, remarks }, child): Promise<Answer | undefined> {
    child.stdin.end(prompt);
    child.stdout.on("data", (chunk: Buffer) => channel.log(chunk));
    const code = await child.exited;
    const answer = await readReply(join(dir, REPLY_FILE));
    const cost = parseLine(answer?.reply ?? "", Cost)?.cost_usd;
    channel.spend(cost ?? 0);
    const { purpose } = order.brief;
    // Only a turn's schema has a field for the cost. A turn that died may just not have got as far as giving it.
    if (purpose === "turn" && cost === undefined) remarks.metering = code === 0 ? "none" : "partial";
    if (code !== 0) return undefined;
    if (answer) return answer;
    if (purpose === "turn") return { outcome: "ok", reply: SILENT_TURN };
    return {
      outcome: "failed",
      error: `the program wrote no ${purpose} to $PFC_REPLY. It must when PFC_PURPOSE is ${purpose}; $PFC_SCHEMA gives the form`,
    };
  },
};
