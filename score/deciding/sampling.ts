import * as z from "zod";
import { PairPlan, Samples } from "../schemas.ts";
import { CalibrationPlan } from "./calibration.ts";

/** The most pairs in one evaluation. */
export const MOST_PAIRS = 500;

/** With `main`, that commit is run beside the candidate, pair by pair. */
const Runs = z.object({ main: z.string().optional() });

/** Which runs a worker makes for one evaluation. */
export const Sampling = z.discriminatedUnion("kind", [
  Runs.extend({ kind: z.literal("repeat"), times: z.int() }),
  Runs.extend({ kind: z.literal("calibrate"), ...CalibrationPlan.shape }),
  /** Once, and again while that beats the score `rival` and could be luck. */
  Runs.extend({ kind: z.literal("confirm"), rival: z.number() }),
  /** Pairs of the holdout, until they settle whether the gain `claimed` is real. */
  Runs.extend({ kind: z.literal("holdout"), claimed: z.number(), time_ms: z.number() }),
  /** Pairs that add to `earlier`. With the aim `hurry` they end as soon as a gain that is worth waiting for is unlikely. */
  Runs.extend({
    kind: z.literal("pairs"),
    aim: z.enum(["decide", "hurry", "estimate"]),
    earlier: Samples,
    plan: PairPlan,
    least: z.int(),
    most: z.int(),
    time_ms: z.number(),
  }),
]);
export type Sampling = z.infer<typeof Sampling>;
