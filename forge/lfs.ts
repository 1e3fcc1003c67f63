import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import express, { type Router } from "express";
import * as z from "zod";
import { storeByHash } from "../platform/hashed-files.ts";
import type { Runtime } from "../run/store/runtime.ts";
import { LIMITS } from "../settings/limits.ts";
import { Refusal } from "../text/errors.ts";
import { requireAtMost } from "./api.ts";
import type { Auth } from "./auth.ts";

const Oid = z.string().regex(/^[0-9a-f]{64}$/);
const Batch = z.object({
  operation: z.enum(["download", "upload"]),
  objects: z.array(z.object({ oid: Oid, size: z.int() })),
});

/** Git LFS's batch API with basic transfers, over the repository's own object store. */
export function lfs(run: Runtime, auth: Auth): Router {
  const pathOf = (oid: string): string =>
    join(run.folder.repo, "lfs", "objects", oid.slice(0, 2), oid.slice(2, 4), oid);
  const router = express.Router();

  router.post("/batch", express.json({ type: () => true, limit: "1mb" }), (request, response) => {
    const { operation, objects } = Batch.parse(request.body);
    auth.admit(request, operation === "upload" ? "send" : "share");
    const { public_url } = run.state.settings;
    const base = public_url && request.get("x-forwarded-proto") ? public_url : `http://${request.get("host")}`;
    const answers = objects.map(({ oid, size }) => {
      const stored = existsSync(pathOf(oid));
      if (operation === "download" && !stored)
        return {
          oid,
          size,
          error: { code: 404, message: "The run lacks this object. Run git lfs pull in the workspace before a run." },
        };
      const action = {
        href: `${base}${request.baseUrl}/${oid}`,
        header: { Authorization: request.get("authorization") },
      };
      return operation === "upload" && stored ? { oid, size } : { oid, size, actions: { [operation]: action } };
    });
    response.type("application/vnd.git-lfs+json").send(JSON.stringify({ transfer: "basic", objects: answers }));
  });

  router.get("/:oid", (request, response) => {
    auth.admit(request, "share");
    response.sendFile(pathOf(Oid.parse(request.params.oid)), { dotfiles: "allow" });
  });

  router.put("/:oid", async (request, response) => {
    auth.admit(request, "send");
    requireAtMost(request, LIMITS.push, "The object");
    const oid = Oid.parse(request.params.oid);
    const limit = { bytes: LIMITS.push, refusal: "The object is over the limit of 2 GiB." };
    await storeByHash(request, dirname(pathOf(oid)), limit, (id) => {
      if (id !== oid) throw new Refusal("The object does not match its id.");
      return pathOf(oid);
    });
    response.end();
  });
  return router;
}
