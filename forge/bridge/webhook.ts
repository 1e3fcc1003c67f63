import { verify } from "@octokit/webhooks-methods";
import express, { type Router } from "express";
import * as z from "zod";
import { sha256 } from "../../platform/sha256.ts";
import type { Approval } from "../../run/events.ts";
import type { Runtime } from "../../run/store/runtime.ts";
import { LIMITS } from "../../settings/limits.ts";
import type { BridgeSettings } from "../../settings/settings.ts";
import { clip } from "../../text/words.ts";
import { requireAtMost } from "../api.ts";
import { HttpError } from "../auth.ts";
import { MERGE_LABEL } from "./upstream.ts";

const Label = z.object({ name: z.string() });
const Payload = z.object({
  action: z.string().optional(),
  repository: z.object({ full_name: z.string() }).optional(),
  sender: z.object({ login: z.string() }).nullish(),
  pull_request: z
    .object({ number: z.int(), head: z.object({ sha: z.string() }), labels: z.array(Label).nullish() })
    .nullish(),
  label: Label.nullish(),
});

/** Who put the merge label on which very commit. Only a signed delivery can tell that. */
function approvalIn({ action, label, sender, pull_request: pull }: z.infer<typeof Payload>): Approval | undefined {
  // Gitea does not say which label changed. Its timeline is asked about that later.
  const added = action === "labeled" ? [label] : action === "label_updated" ? (pull?.labels ?? []) : [];
  return pull && sender && added.some((one) => one?.name === MERGE_LABEL)
    ? { number: pull.number, commit: pull.head.sha, by: sender.login }
    : undefined;
}

function payloadOf(body: string): z.infer<typeof Payload> {
  try {
    return Payload.parse(JSON.parse(body));
  } catch {
    throw new HttpError(400, "The delivery is not a JSON payload. Set the webhook's content type to application/json.");
  }
}

/** Journals a delivery and answers. The rest is read from the forge's API, so the order of deliveries does not matter. */
export function webhooks(run: Runtime, { kind, repo }: BridgeSettings, secret: string): Router {
  return express.Router().post(
    `/${kind}`,
    (request, _response, next) => {
      requireAtMost(request, LIMITS.webhook, "The delivery");
      next();
    },
    express.raw({ limit: LIMITS.webhook, type: () => true, inflate: false }),
    async (request, response) => {
      const body = Buffer.isBuffer(request.body) ? request.body.toString() : "";
      const signature = request.get("x-hub-signature-256") ?? `sha256=${request.get("x-gitea-signature")}`;
      if (!body || !(await verify(secret, body, signature)))
        throw new HttpError(401, "The signature is wrong. The webhook's secret must be PFC_BRIDGE_SECRET.");
      const payload = payloadOf(body);
      // The id is not signed, so a replay is known by its body too.
      const digest = sha256(body);
      const id = clip(request.get(`x-${kind}-delivery`) ?? digest, 100);
      const { deliveries } = run.state.bridge;
      const fresh =
        !deliveries.has(id) &&
        !deliveries.has(digest) &&
        payload.repository?.full_name.toLowerCase() === repo.toLowerCase();
      if (fresh) run.record({ type: "bridge_delivery", id, digest, approval: approvalIn(payload) });
      response.status(fresh ? 202 : 200).json({ accepted: fresh });
    },
  );
}
