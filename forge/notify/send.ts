import { ask } from "../../machine/ask.ts";
import { isWebhook } from "../../settings/settings.ts";
import { hasCode } from "../../text/errors.ts";
import { showDuration } from "../../text/units.ts";
import type { Notification } from "./message.ts";

const TIMEOUT_MS = 30_000;
/** How a connection fails once the request may be on its way. */
const BROKEN_OFF = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];
const GATEWAY_TIMEOUT = 504;

/** The target may have got the message, so it must not be sent again. */
export class Unconfirmed extends Error {}

async function post(target: string, notification: Notification, signal: AbortSignal): Promise<void> {
  const url = new URL(target);
  const login = url.username || url.password ? btoa(decodeURIComponent(`${url.username}:${url.password}`)) : "";
  Object.assign(url, { username: "", password: "" });
  const response = await fetch(url, {
    method: "POST",
    signal,
    redirect: "manual",
    // Slack shows `text`, Discord shows `content`, and ntfy fills the template in.
    headers: {
      ...{ "content-type": "application/json", "x-template": "yes", "x-message": "{{.text}}" },
      // A connection that was kept open may have died since, which would look like one that broke off.
      connection: "close",
      ...(login && { authorization: `Basic ${login}` }),
    },
    body: JSON.stringify({ ...notification, content: notification.text, allowed_mentions: { parse: [] } }),
  }).catch((error: Error) => {
    throw BROKEN_OFF.some((code) => hasCode(error.cause, code))
      ? new Unconfirmed("its server hung up without an answer")
      : new Error("its server did not answer");
  });
  await response.body?.cancel();
  if (response.ok) return;
  throw new (response.status === GATEWAY_TIMEOUT ? Unconfirmed : Error)(
    `its server answered with status ${response.status}`,
  );
}

/** Sends one notification. An error never names the URL, which is a secret. */
export async function send(
  target: string,
  notification: Notification,
  dir: string,
  timeoutMs: number = TIMEOUT_MS,
): Promise<void> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    if (isWebhook(target)) await post(target, notification, signal);
    else await ask(["sh", "-c", target], signal, { cwd: dir, input: `${JSON.stringify(notification)}\n` });
  } catch (error) {
    throw signal.aborted ? new Unconfirmed(`it took over ${showDuration(timeoutMs)}`) : error;
  }
}
