import { readFileSync, writeSync } from "node:fs";
import { request } from "node:http";
import * as z from "zod/mini";
import { readPush } from "./push.ts";

const Address = z.object({ url: z.string(), token: z.string() });
const Answer = z.object({ messages: z.array(z.string()) });

/** Tells the server what was pushed, and returns what it has to say to the pusher. */
async function announce(): Promise<string[]> {
  const { updates, options } = readPush(readFileSync(0, "utf8"), process.env);
  const { url, token } = Address.parse(JSON.parse(readFileSync("../private/server.json", "utf8")));
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const answer = await new Promise<Buffer[]>((resolve, reject) => {
    request(`${url}/api/v1/pushes`, { method: "POST", headers, agent: false }, (response) =>
      resolve(response.toArray()),
    )
      .on("error", reject)
      .end(JSON.stringify({ refs: updates.map(({ ref }) => ref), options }));
  });
  return Answer.parse(JSON.parse(Buffer.concat(answer).toString())).messages;
}

// Not console.error, nor a natural exit: both take milliseconds that every push would wait for.
announce()
  .catch(() => ["the push is stored, but the server did not confirm it. Check with: pfc pr list"])
  .then((messages) => writeSync(2, messages.map((message) => `pfc: ${message}\n`).join("")))
  .finally(() => process.exit());
