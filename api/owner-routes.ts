import * as z from "zod";
import { ObjectId } from "../run/receipt-parts.ts";
import { Status } from "../run/status-schema.ts";
import { Nothing } from "./lane-routes.ts";
import { route } from "./route.ts";

const Done = z.object({ message: z.string() });
const note = z.string().trim().min(1, "the note is empty").max(4000, "a note may have 4,000 characters at most");

export const status = route("get", "/status", "read", Nothing, Status);
export const stop = route(
  "post",
  "/stop",
  "own",
  z.object({ now: z.boolean().default(false) }),
  Done.extend({ waiting: z.boolean() }),
);
export const steer = route("post", "/steer", "own", z.object({ lane: z.string().optional(), text: note }), Done);
export const review = route("post", "/review", "own", z.object({ lanes: z.array(z.string()).default([]) }), Done);
export const release = route("post", "/lanes/:id/release", "own", Nothing, Done);
export const adopt = route(
  "post",
  "/adoptions",
  "own",
  z.object({ commit: ObjectId }),
  z.object({ commit: z.string(), tree: z.string(), score: z.number(), receipt: z.string() }),
);

export const Pushed = z.object({
  refs: z.array(z.string()),
  options: z.object({ ready: z.boolean(), title: z.string().optional(), hypothesis: z.string().optional() }),
});
export type Pushed = z.infer<typeof Pushed>;

/** Called by the post-receive hook. */
export const pushed = route("post", "/pushes", "own", Pushed, z.object({ messages: z.array(z.string()) }));
