import * as z from "zod";
import { ObjectId } from "../receipts/statement.ts";
import { HistoryEntry } from "../run/history/schema.ts";
import { OutputList } from "../run/outputs.ts";
import { News } from "../run/team/news.ts";
import { PullDetails, PullStatus } from "../run/views/status/status-schema.ts";
import { Evaluated } from "./evaluated.ts";
import { route } from "./route.ts";

export const Nothing = z.object({});

export const me = route(
  "get",
  "/me",
  "share",
  Nothing,
  z.object({
    name: z.string(),
    role: z.string(),
    run_id: z.string(),
    /** Commits that the server has, which need not be sent. */
    known: z.array(ObjectId),
    lfs: z.boolean(),
  }),
);

export const evaluate = route(
  "post",
  "/evaluations",
  "write",
  z.object({
    commit: ObjectId,
    command: z.string().min(1).max(65536).optional(),
    compare: z.boolean().optional(),
    /** The command will exit before the answer comes, and the agent will run it again. So its evaluation must go on. */
    returns: z.boolean().optional(),
  }),
  Evaluated,
);

/** One line of progress for each evaluation that the caller waits for. `stage` changes only when there is real news. */
export const waiting = route(
  "get",
  "/evaluations",
  "write",
  Nothing,
  z.array(z.object({ stage: z.string(), text: z.string() })),
);

export const Proposal = z.object({
  commit: ObjectId,
  branch: z.string().max(200).optional(),
  title: z.string().trim().min(1),
  hypothesis: z.string().optional(),
  draft: z.boolean(),
});
export type Proposal = z.infer<typeof Proposal>;

export const listPulls = route("get", "/prs", "share", Nothing, z.array(PullStatus));
export const showPull = route("get", "/prs/:id", "share", Nothing, PullDetails);
export const awaitPull = route("get", "/prs/:id/decision", "share", Nothing, PullDetails);
export const openPull = route("post", "/prs", "write", Proposal, PullStatus);
export const readyPull = route(
  "post",
  "/prs/:id/ready",
  "write",
  z.object({ receipt: z.string().min(7).optional() }),
  PullStatus,
);
export const closePull = route("post", "/prs/:id/close", "write", Nothing, PullStatus);

/** The answer to a checkpoint: what the other lanes are on, and the entries of the history that are most like it. */
export const CheckpointAnswer = z.object({
  others: z.array(z.object({ lane: z.string(), idea: z.string(), files: z.array(z.string()) })),
  nearest: z.array(HistoryEntry),
});
export const checkpoint = route("post", "/checkpoint", "write", z.object({ text: z.string() }), CheckpointAnswer);

/** Says what a clone holds, for the other lanes to see. The answer says whether `commit` conflicts with main. */
export const showWork = route(
  "post",
  "/work",
  "write",
  z.object({ commit: ObjectId, uncommitted: z.array(z.string().max(4096)).max(100) }),
  z.object({ conflict: z.string().nullable() }),
);
export const news = route("get", "/news", "write", Nothing, News.nullable());

/** `:id` is `main`, a pull request's number or a receipt. */
export const listedOutputs = route("get", "/outputs/:id", "share", Nothing, OutputList);

export const StoredArtifact = z.object({ id: z.string(), bytes: z.int() });

export const listArtifacts = route(
  "get",
  "/artifacts",
  "share",
  Nothing,
  z.array(StoredArtifact.extend({ name: z.string(), lane: z.string(), about: z.string().nullable() })),
);
