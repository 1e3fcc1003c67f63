import { lstatSync } from "node:fs";
import { join } from "node:path";
import { RequestError, type SessionUpdate, type ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { z } from "zod";
import { awakeMs } from "../../../platform/clock.ts";
import type { Supervised } from "../../../platform/process.ts";
import { onlyReads, parseReply, REPLIES } from "../../../run/team/replies.ts";
import { LIMITS } from "../../../settings/limits.ts";
import { clip, oneLine } from "../../../text/words.ts";
import { NO_TOKENS } from "../../prices.ts";
import { replySchema } from "../../reply-schema.ts";
import type { Answer, SessionContext } from "../backend.ts";
import { REPLY_FILE, readReply } from "../cmd.ts";
import { answerForError } from "../errors.ts";
import type { AcpAgent } from "./agents.ts";
import { AcpLink } from "./link.ts";
import { AcpMeter } from "./meter.ts";
import { requireSameModel } from "./model.ts";
import { choosePermission } from "./permissions.ts";

/** How long a message may wait for the agent's next pfc command, before its prompt is broken off to deliver it. */
const STEER_AFTER_MS = 10_000;

/**
 * OpenCode and Kimi retry a failing provider in silence, and then give an error with no status. An error after this
 * long is taken for an outage.
 */
const RETRIED_AFTER_MS = 30_000;
const FROM_THE_MODEL = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update"];

/** One session with an agent on the protocol: its prompt, the owner's messages, and at most one reminder. */
export class Conversation {
  private readonly link: AcpLink;
  private readonly meter: AcpMeter;
  private readonly replyPath: string;
  private readonly running = new Map<string, ToolCallUpdate>();
  private messages: { text: string; at: number }[] = [];
  /** What the agent has said since its last tool call, and the last piece of that. */
  private said = "";
  private lastSaid = "";
  private calls = 0;
  private heardAt = Number.POSITIVE_INFINITY;
  private worked = false;
  private completed = false;

  constructor(
    private readonly context: SessionContext,
    child: Supervised,
    private readonly row: AcpAgent,
  ) {
    const { order, channel, price, remarks, dir } = context;
    this.replyPath = join(dir, REPLY_FILE);
    this.meter = new AcpMeter(row, (tokens) => price(order.agent.model, tokens));
    this.link = new AcpLink(child, {
      update: (update) => this.hear(update),
      permission: ({ toolCall, options }) => {
        channel.log(this.track(toolCall));
        const call = this.running.get(toolCall.toolCallId) ?? toolCall;
        return context.closing.aborted
          ? undefined
          : choosePermission(call, options, onlyReads(order.brief.purpose), this.replyPath);
      },
      junk: (line) => {
        channel.log(`${line}\n`);
        const what = line.startsWith("{")
          ? "It broke off in mid-message"
          : "It printed text on stdout that is no message of the protocol";
        remarks.clue = `${what}: ${oneLine(line)}`;
      },
    });
  }

  async hold(): Promise<Answer | undefined> {
    const { order, channel, closing, remarks, cwd } = this.context;
    channel.onMessage((text) => this.messages.push({ text, at: awakeMs() }));
    closing.addEventListener("abort", () => this.link.cancel());
    const steering = setInterval(() => {
      const overdue = this.unseen().some(({ at }) => awakeMs() - at >= STEER_AFTER_MS);
      if (overdue && this.running.size === 0) this.link.cancel();
    }, 1000);
    try {
      await this.link.open(cwd, order.settings, this.row.install && order.agent.model);
      return await this.untilReply();
    } catch (error) {
      const answer = this.link.explain(error, this.worked);
      if (answer?.outcome === "failed" && error instanceof RequestError && this.hasRetried())
        return this.outage(error.message);
      return answer?.outcome === "failed" && remarks.clue
        ? { ...answer, error: `${answer.error}. ${remarks.clue}` }
        : answer;
    } finally {
      clearInterval(steering);
      if (this.worked || this.completed) remarks.metering = this.meter.shortfall(this.completed);
    }
  }

  private async untilReply(): Promise<Answer> {
    const { closing, channel, order } = this.context;
    const place = `${this.replyPath} ($PFC_REPLY)`;
    const how = onlyReads(order.brief.purpose)
      ? "Make that JSON the whole of your last message, since you may only read."
      : `Write it to ${place}.`;
    let next = `${this.context.prompt}\n${how} Its schema:\n\n${JSON.stringify(replySchema(order.brief.purpose))}`;
    for (let reminded = false; !closing.aborted; ) {
      const stopReason = await this.prompt(next);
      const unseen = this.unseen().map(({ text }) => text);
      this.messages = [];
      const reply = await this.reply();
      // Copilot gives its provider's error as a message.
      if (typeof reply === "string" && this.lastSaid.startsWith("Error: "))
        return answerForError(this.lastSaid, { worked: this.worked });
      this.completed ||= stopReason !== "cancelled" && !this.hasRetried();
      if (closing.aborted) break;
      if (unseen.length > 0) {
        next = `A message from pfc:\n\n${unseen.join("\n\n")}\n\nFollow it, and carry on. End with your reply. ${how}`;
        continue;
      }
      if (typeof reply !== "string") return reply;
      if (stopReason === "end_turn" && this.hasRetried())
        return this.outage("it gave up, with no answer from its model");
      if (reminded)
        return {
          outcome: "failed",
          error: `after one reminder, ${reply}${stopReason === "end_turn" ? "" : `. It stopped with ${stopReason}`}`,
        };
      reminded = true;
      next = `You have not ended this session properly: ${reply}. Give your reply now, as JSON that fits the schema above. ${how}`;
      channel.log(`\n[pfc, to the agent: ${next}]\n`);
    }
    return { outcome: "interrupted" };
  }

  private hasRetried(): boolean {
    return awakeMs() - this.heardAt >= RETRIED_AFTER_MS;
  }

  private outage(error: string): Answer {
    return { outcome: "rate_limited", error, hitch: { cause: "outage", worked: this.worked } };
  }

  private async prompt(text: string): Promise<string> {
    Object.assign(this, { heardAt: awakeMs(), said: "", lastSaid: "", calls: 0 });
    let ended: Awaited<ReturnType<AcpLink["prompt"]>> | undefined;
    try {
      ended = await this.link.prompt(text);
      requireSameModel(ended._meta, this.context.order.agent.model);
      return ended.stopReason;
    } finally {
      this.running.clear();
      this.meter.notePrompt(ended?.usage, this.calls + Number(ended?.stopReason === "end_turn"));
      this.context.channel.spend(this.meter.total);
    }
  }

  /**
   * The agent's reply, from its reply file or else from its last message. A string says what is wrong with the reply.
   */
  private async reply(): Promise<Answer | string> {
    const written = await readReply(this.replyPath);
    if (written && written.outcome !== "ok") return written.error ?? "";
    const spoken = this.said.slice(this.said.indexOf("{"), this.said.lastIndexOf("}") + 1);
    const schema: z.ZodType = REPLIES[this.context.order.brief.purpose];
    const tries = [written?.reply, spoken].flatMap((reply) =>
      reply ? [{ reply, read: parseReply(schema, reply) }] : [],
    );
    const valid = tries.find(({ read }) => "reply" in read);
    if (valid) return { outcome: "ok", reply: valid.reply };
    return tries[0] && "error" in tries[0].read ? tries[0].read.error : "there is no reply";
  }

  /** The owner's messages that no pfc command has shown to the agent yet. */
  private unseen(): Conversation["messages"] {
    const size = (name: string): number =>
      lstatSync(join(this.context.dir, name), { throwIfNoEntry: false })?.size ?? 0;
    if (size("inbox.shown") >= size("inbox")) this.messages = [];
    return this.messages;
  }

  private hear(update: SessionUpdate): void {
    const {
      channel,
      price,
      order: { agent },
    } = this.context;
    this.meter.noteRequest(update._meta?.usage);
    if (FROM_THE_MODEL.includes(update.sessionUpdate)) this.heardAt = awakeMs();
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text" && update.content.text) {
      this.lastSaid = update.content.text;
      this.said = (this.said + this.lastSaid).slice(-LIMITS.reply);
      channel.log(this.lastSaid);
    }
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update")
      channel.log(this.track(update));
    // With no rates for a provider's model, the agent counts it as free.
    const unpriced = this.row.reports === "dollars" && agent.provider && price(agent.model, NO_TOKENS) === undefined;
    if (update.sessionUpdate === "usage_update" && update.cost && !unpriced) this.meter.noteCost(update.cost);
    channel.spend(this.meter.total);
  }

  /** Follows a tool call, and returns what the transcript should say of it now. */
  private track(update: ToolCallUpdate): string {
    const known = this.running.get(update.toolCallId);
    const call = { ...known, ...update };
    if (!known) Object.assign(this, { calls: this.calls + 1, worked: true, said: "" });
    const heading = call.title && call.title !== known?.title ? `\n> ${clip(call.title, 4000)}\n` : "";
    this.running.set(call.toolCallId, call);
    if (call.status !== "completed" && call.status !== "failed") return heading;
    this.running.delete(call.toolCallId);
    const output = (call.content ?? []).map((part) =>
      part.type === "diff"
        ? `Edited ${part.path}`
        : part.type === "content" && part.content.type === "text"
          ? part.content.text
          : "",
    );
    return `${heading}${clip(output.join("\n"), 4000)}\n`;
  }
}
