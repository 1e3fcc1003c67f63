import { Readable } from "node:stream";
import {
  type ClientConnection,
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionRequest,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import * as z from "zod";
import { afterAwake } from "../../../platform/clock.ts";
import type { Supervised } from "../../../platform/process.ts";
import type { Settings } from "../../../settings/settings.ts";
import { describeIssues } from "../../../text/errors.ts";
import { milliseconds, showDuration } from "../../../text/units.ts";
import type { Answer } from "../backend.ts";
import { linesFrom, parseLine } from "../backend.ts";
import { answerForError, wrongModel } from "../errors.ts";
import { choiceOf, Opened, OtherModel } from "./model.ts";

const HANDSHAKE_MS = 120_000;
const MOST_JUNK_LINES = 1000;
const AUTH_REQUIRED = -32000;
const Message = z.object({ jsonrpc: z.literal("2.0") });
const Ended = z.object({ stopReason: z.string(), usage: z.unknown().optional(), _meta: z.unknown().optional() });

export interface LinkListener {
  update(update: SessionUpdate): void;
  /** The id of the option to take. */
  permission(request: RequestPermissionRequest): string | undefined;
  junk(line: string): void;
}

/** The protocol's connection to one agent process, with one session on it. */
export class AcpLink {
  private readonly connection: ClientConnection;
  private sessionId = "";
  private cancelled = false;
  /** Why pfc itself has given the connection up. */
  private fault: string | undefined;

  constructor(
    child: Supervised,
    private readonly listener: LinkListener,
  ) {
    const output = new WritableStream<Uint8Array>({ write: (chunk): void => void child.stdin.write(chunk) });
    const input = Readable.toWeb(Readable.from(this.messagesIn(child.stdout))) as ReadableStream<Uint8Array>;
    this.connection = client({ name: "pfc" })
      .onNotification("session/update", ({ params }) => listener.update(params.update))
      .onRequest("session/request_permission", ({ params }) => {
        const optionId = listener.permission(params);
        return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
      })
      .connect(ndJsonStream(output, input));
  }

  async open(cwd: string, { idle_timeout }: Settings, model = "default"): Promise<void> {
    const { agent } = this.connection;
    const ms = Math.min(HANDSHAKE_MS, milliseconds(idle_timeout));
    const cancelLimit = afterAwake(ms, () =>
      this.giveUp(`it never answered the protocol's first requests, in ${showDuration(ms)}`),
    );
    try {
      await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
      const opened = Opened.parse(await agent.request("session/new", { cwd, mcpServers: [] }));
      this.sessionId = opened.sessionId;
      const choice = choiceOf(opened, model);
      if (choice) await agent.request("session/set_config_option", { sessionId: this.sessionId, ...choice });
    } finally {
      cancelLimit();
    }
  }

  async prompt(text: string): Promise<z.infer<typeof Ended>> {
    this.cancelled = false;
    const ended = await this.connection.agent
      .request("session/prompt", { sessionId: this.sessionId, prompt: [{ type: "text", text }] })
      .catch((error: unknown) => {
        // Qwen answers with an error when a cancel breaks off a request to its model.
        if (this.cancelled && error instanceof RequestError) return { stopReason: "cancelled" };
        throw error;
      });
    // Updates that came just before the answer may not have been handled yet.
    await new Promise((resolve) => setImmediate(resolve));
    return Ended.parse(ended);
  }

  cancel(): void {
    this.cancelled = true;
    this.connection.agent.notify("session/cancel", { sessionId: this.sessionId }).catch(() => {});
  }

  /**
   * What a failed call means for the session. Undefined if the agent has exited, since its exit status then says more.
   */
  explain(error: unknown, worked: boolean): Answer | undefined {
    if (this.fault) return { outcome: "failed", error: this.fault };
    if (error instanceof OtherModel) return wrongModel(error.named, error.used);
    if (error instanceof z.ZodError)
      return { outcome: "failed", error: `its answer does not fit the protocol: ${describeIssues(error)}` };
    if (!(error instanceof RequestError)) return undefined;
    const details = z.object({ details: z.string() }).safeParse(error.data).data?.details;
    const answer = answerForError(details ?? error.message, {
      worked,
      status: error.code >= 400 ? error.code : undefined,
    });
    return answer.outcome === "failed" && error.code === AUTH_REQUIRED
      ? { ...answer, outcome: "login_failed" }
      : answer;
  }

  private giveUp(fault: string): void {
    this.fault ??= fault;
    this.connection.close(new Error(fault));
  }

  /** Agents print banners and warnings among their messages. The SDK would answer each with an error. */
  private async *messagesIn(stdout: Readable): AsyncGenerator<Buffer> {
    let junk = 0;
    for await (const line of linesFrom(stdout)) {
      if (parseLine(line, Message)) {
        junk = 0;
        yield Buffer.from(`${line}\n`);
      } else if (line.trim() !== "") {
        this.listener.junk(line);
        if (++junk > MOST_JUNK_LINES) this.giveUp("it prints text on stdout, and no messages of the protocol");
      }
    }
  }
}
