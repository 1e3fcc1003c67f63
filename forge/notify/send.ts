import { ask } from "../../machine/ask.ts";
import { isWebhook } from "../../settings/settings.ts";
import type { Notification } from "./message.ts";

const TIMEOUT_MS = 10_000;

/** Sends one notification. An error never names the URL, which is a secret. */
export async function send(target: string, notification: Notification, dir: string): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  if (!isWebhook(target))
    return void (await ask(["sh", "-c", target], signal, { cwd: dir, input: `${JSON.stringify(notification)}\n` }));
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
      ...(login && { authorization: `Basic ${login}` }),
    },
    body: JSON.stringify({ ...notification, content: notification.text, allowed_mentions: { parse: [] } }),
  }).catch(() => Promise.reject(new Error("its server did not answer")));
  await response.body?.cancel();
  if (!response.ok) throw new Error(`its server answered with status ${response.status}`);
}
