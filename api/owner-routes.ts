import * as z from "zod";
import { ObjectId } from "../receipts/statement.ts";
import { Confirmed } from "../run/views/figures/overall-gain.ts";
import { LiveStatus, Status } from "../run/views/status/status-schema.ts";
import { LIMITS } from "../settings/limits.ts";
import { Nothing } from "./lane-routes.ts";
import { route } from "./route.ts";

const Done = z.object({ message: z.string() });
const note = z.string().trim().min(1, "the note is empty").max(4000, "a note may have 4,000 characters at most");

export const status = route("get", "/status", "share", Nothing, Status);
/** The part of the status that the journal lacks. */
export const live = route("get", "/live", "read", Nothing, LiveStatus);

export const stop = route(
  "post",
  "/stop",
  "own",
  z.object({ now: z.boolean().default(false) }),
  Done.extend({ waiting: z.boolean() }),
);
export const steer = route(
  "post",
  "/steer",
  "own",
  z.object({ lane: z.string().optional(), text: note, once: z.boolean().default(false) }),
  Done.extend({ rule: z.int().nullable() }),
);
export const dropRule = route("post", "/rules/:id/drop", "own", Nothing, Done);
export const review = route("post", "/review", "own", z.object({ lanes: z.array(z.string()).default([]) }), Done);
export const release = route("post", "/lanes/:id/release", "own", Nothing, Done);
const Gone = z.array(z.object({ commit: z.string(), pr: z.int().nullable(), title: z.string() }));

export const Adopted = z.object({
  commit: z.string(),
  tree: z.string(),
  score: z.number(),
  receipt: z.string(),
  /** The commit that was main before. */
  replaced: z.string(),
  /** Whether it changed the evaluator. */
  rescores: z.boolean(),
  /** Main's score before. Null when the two do not compare, as when the evaluator changed. */
  before: z.number().nullable(),
  discarded: Gone,
  reverted: Gone,
  /** Anything about the new main that will keep later wins from landing, such as a broken guard. */
  warnings: z.array(z.string()),
});
export type Adopted = z.infer<typeof Adopted>;

export const adopt = route(
  "post",
  "/adoptions",
  "own",
  z.object({ commit: ObjectId, restore: z.boolean().default(false) }),
  Adopted,
);
export const confirm = route("post", "/confirmations", "own", Nothing, Confirmed);
export const revert = route(
  "post",
  "/reverts",
  "own",
  z.object({
    prs: z.array(z.coerce.string().trim()).min(1).max(100),
    reason: z
      .string()
      .trim()
      .min(1, "the reason is empty, and lanes need it to stay away from the change")
      .max(LIMITS.revertReason, "a reason may have 1,000 characters at most"),
    /** After a conflict: the owner's own commit that takes those merges out. */
    resolved: ObjectId.optional(),
  }),
  Adopted,
);

export const Pushed = z.object({
  refs: z.array(z.string()),
  options: z.object({ ready: z.boolean(), title: z.string().optional(), hypothesis: z.string().optional() }),
});
export type Pushed = z.infer<typeof Pushed>;

/** Called by the post-receive hook. */
export const pushed = route("post", "/pushes", "own", Pushed, z.object({ messages: z.array(z.string()) }));
