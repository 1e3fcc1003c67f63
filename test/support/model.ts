import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** What the mock model does next: run a shell command, answer, fail, or never finish. */
export type Step = { shell: string } | { reply: unknown } | { status: number; message: string } | { stall: true };

/** `text` is everything the CLI has sent in this session; `step` counts the tool results so far. */
export type Script = (text: string, step: number) => Step | Promise<Step>;

export const TOKENS = { input: 10_000, output: 1_000 };

function send(res, events) {
  for (const event of events) res.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
}

function messagesEvents(step, id, model) {
  const [name, input] = "shell" in step ? ["Bash", { command: step.shell }] : ["StructuredOutput", step.reply];
  const usage = { input_tokens: TOKENS.input, output_tokens: 1 };
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: `toolu_${id}`, name, input: {} } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: JSON.stringify(input) } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: TOKENS.output } },
    { type: "message_stop" },
  ];
}

function responsesEvents(step, id) {
  const item =
    "shell" in step
      ? {
          type: "function_call",
          call_id: `call_${id}`,
          name: "exec_command",
          arguments: JSON.stringify({ cmd: step.shell, login: false, yield_time_ms: 30_000 }),
        }
      : {
          type: "message",
          role: "assistant",
          id: `msg_${id}`,
          content: [{ type: "output_text", text: JSON.stringify(step.reply) }],
        };
  const usage = {
    input_tokens: TOKENS.input,
    output_tokens: TOKENS.output,
    total_tokens: TOKENS.input + TOKENS.output,
  };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

/** A model on loopback that speaks Anthropic's Messages API and OpenAI's Responses API. */
export async function startModel(script: Script) {
  const requests: any[] = [];
  const server = createServer(async (req, res) => {
    const path = new URL(req.url, "http://mock").pathname;
    if (req.method !== "POST" || !["/v1/messages", "/v1/responses"].includes(path)) return res.writeHead(404).end();
    const body: any = await json(req);
    const id = requests.push({ path, headers: req.headers, body });
    const text = JSON.stringify(body.messages ?? body.input);
    const step = await script(text, text.match(/"type":"(tool_result|function_call_output)"/g)?.length ?? 0);
    if ("status" in step) {
      res.writeHead(step.status, { "content-type": "application/json", "x-should-retry": "false" });
      return res.end(JSON.stringify({ type: "error", error: { type: "api_error", message: step.message } }));
    }
    res.writeHead(200, { "content-type": "text/event-stream" });
    if ("stall" in step) return res.flushHeaders();
    send(res, path === "/v1/messages" ? messagesEvents(step, id, body.model) : responsesEvents(step, id));
    res.end();
  });
  // The CLIs get this server as their HTTPS proxy too, so nothing they try leaves the machine.
  server.on("connect", (_req, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
