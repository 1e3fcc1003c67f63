import { type IncomingMessage, request as plainRequest } from "node:http";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type * as z from "zod";
import { API, type Route } from "./route.ts";

/** The server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Sending {
  body?: string | Buffer | Readable;
  type?: string;
  signal?: AbortSignal;
}

async function problemOf(response: IncomingMessage): Promise<ApiError> {
  const status = response.statusCode ?? 0;
  const isJson = response.headers["content-type"]?.includes("json");
  // The schema is loaded only after an error, since a command that needs no zod starts a fifth sooner.
  const { Problem } = await import("./problem.ts");
  const said = isJson ? Problem.safeParse(await json(response)).data?.error : (await text(response)).slice(0, 200);
  return new ApiError(status, said || `The server answered with status ${status}.`);
}

/** Built on node:http, because fetch is slow to load and gives up on an answer after five minutes. */
export class Client {
  constructor(
    readonly url: string,
    readonly token: string,
  ) {}

  async send(
    method: string,
    path: string,
    { body = "", type = "application/octet-stream", signal }: Sending = {},
  ): Promise<IncomingMessage> {
    const request = this.url.startsWith("https:") ? (await import("node:https")).request : plainRequest;
    const headers = { ...(this.token && { authorization: `Bearer ${this.token}` }), "content-type": type };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request(`${this.url}${API}${path}`, { method, headers, signal, agent: false }, resolve);
      outgoing.on("socket", (socket) => socket.setKeepAlive(true, 30_000));
      outgoing.on("error", (error) =>
        reject(new Error(`Cannot reach the pfc server at ${this.url} (${error.message}). Is the run still going?`)),
      );
      if (body instanceof Readable) pipeline(body.on("error", reject), outgoing).catch(reject);
      else outgoing.end(body);
    });
    if (response.statusCode !== 200) throw await problemOf(response);
    return response;
  }

  async call<In extends z.ZodType, Out extends z.ZodType>(
    route: Route<In, Out>,
    input: z.input<In>,
    id: string | number = "",
    signal?: AbortSignal,
  ): Promise<z.output<Out>> {
    const body = route.method === "post" ? JSON.stringify(input) : "";
    const path = route.path.replace(":id", encodeURIComponent(id));
    return route.output.parse(
      await json(await this.send(route.method, path, { body, type: "application/json", signal })),
    );
  }

  /** The central repository, as this client reaches it. */
  origin(): { url: string; token: string; upload(pack: Readable): Promise<void> } {
    return {
      url: `${this.url}/repo.git`,
      token: this.token,
      upload: async (pack: Readable): Promise<void> =>
        void (await text(await this.send("post", "/objects", { body: pack }))),
    };
  }
}
