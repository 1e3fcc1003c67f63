import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** What the mock model does next: run a shell command or another tool, answer, fail, hang up, or never finish. */
export type Step = (
  | { shell: string }
  | { tool: string; input: object }
  | { reply: unknown }
  | { say: string }
  | { status: number; message: string; error?: object; headers?: object }
  | { drop: true }
  | { stall: true }
) & { usage?: object };

/** `text` is everything the CLI has sent in this session; `step` counts the tool results so far. */
export type Script = (text: string, step: number) => Step | Promise<Step>;

export const TOKENS = { input: 10_000, output: 1_000 };
/** So many of the output tokens are thinking. */
const THOUGHT = 600;
const TOTAL = TOKENS.input + TOKENS.output;

const wordsOf = (step) => step.say ?? JSON.stringify(step.reply);

function messagesEvents(step, id, { model }) {
  const [name, input] =
    "shell" in step ? ["Bash", { command: step.shell }] : [step.tool ?? "StructuredOutput", step.input ?? step.reply];
  const usage = { input_tokens: TOKENS.input, output_tokens: 1, ...step.usage };
  const [content_block, delta] =
    "say" in step
      ? [
          { type: "text", text: "" },
          { type: "text_delta", text: step.say },
        ]
      : [
          { type: "tool_use", id: `toolu_${id}`, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ];
  const stop_reason = "say" in step ? "end_turn" : "tool_use";
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: TOKENS.output } },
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
          content: [{ type: "output_text", text: wordsOf(step) }],
        };
  const usage = {
    input_tokens: TOKENS.input,
    output_tokens: TOKENS.output,
    total_tokens: TOTAL,
    output_tokens_details: { reasoning_tokens: THOUGHT },
  };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

/** Each agent has a name of its own for its shell tool. */
function callOf(step, tools) {
  const name = step.tool ?? tools.find((tool) => /^(bash|shell|run_shell_command)$/i.test(tool.name))?.name ?? "bash";
  return { name, args: step.input ?? { command: step.shell, description: "Run it" } };
}

function chatEvents(step, id, { model, tools = [] }) {
  const { name, args } = callOf(
    step,
    tools.map((tool) => tool.function ?? tool),
  );
  const calls = "shell" in step || "tool" in step;
  const call = { index: 0, id: `call_${id}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
  const chunk = { id: `chat_${id}`, object: "chat.completion.chunk", created: 1, model };
  const usage = {
    prompt_tokens: TOKENS.input,
    completion_tokens: TOKENS.output,
    total_tokens: TOTAL,
    completion_tokens_details: { reasoning_tokens: THOUGHT },
  };
  const delta = { role: "assistant", ...(calls ? { tool_calls: [call] } : { content: wordsOf(step) }) };
  return [
    { ...chunk, choices: [{ index: 0, delta }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage },
    "[DONE]",
  ];
}

function geminiEvents(step, _id, { tools = [] }) {
  const declared = tools.flatMap((tool) => tool.functionDeclarations ?? []);
  const part = "shell" in step || "tool" in step ? { functionCall: callOf(step, declared) } : { text: wordsOf(step) };
  const usageMetadata = {
    promptTokenCount: TOKENS.input,
    candidatesTokenCount: TOKENS.output - THOUGHT,
    thoughtsTokenCount: THOUGHT,
    totalTokenCount: TOTAL,
  };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
}

const APIS = [
  [/\/v1\/messages$/, messagesEvents],
  [/\/v1\/responses$/, responsesEvents],
  [/\/chat\/completions$/, chatEvents],
  [/:streamGenerateContent$/, geminiEvents],
] as const;

/** A model on loopback that speaks Anthropic's Messages API, OpenAI's Responses and Chat APIs, and Gemini's. */
export async function startModel(script: Script) {
  const requests: any[] = [];
  const server = createServer(async (req, res) => {
    const path = new URL(req.url, "http://mock").pathname;
    const eventsOf = APIS.find(([pattern]) => pattern.test(path))?.[1];
    if (req.method !== "POST" || !eventsOf) return res.writeHead(404).end();
    const body: any = await json(req).catch(() => undefined);
    if (!body) return res.destroy();
    const id = requests.push({ path, headers: req.headers, body });
    const text = JSON.stringify(body.messages ?? body.input ?? body.contents);
    const results = text.match(/"type":"(tool_result|function_call_output)"|"role":"tool"|"functionResponse"/g);
    const step = await script(text, results?.length ?? 0);
    if ("drop" in step) return req.socket.resetAndDestroy();
    if ("status" in step) {
      res.writeHead(step.status, { "content-type": "application/json", "x-should-retry": "false", ...step.headers });
      const error = { type: "api_error", message: step.message, ...(step.error ?? { code: step.status }) };
      return res.end(JSON.stringify({ type: "error", error }));
    }
    res.writeHead(200, { "content-type": "text/event-stream" });
    if ("stall" in step) return res.flushHeaders();
    for (const event of eventsOf(step, id, body) as any[])
      res.write(
        `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`,
      );
    res.end();
  });
  // The CLIs get this server as their HTTPS proxy too, so nothing they try leaves the machine.
  server.on("connect", (req, socket) => {
    socket.on("error", () => {});
    if (req.url !== `127.0.0.1:${(server.address() as any).port}`) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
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
