import * as z from "zod";

/** A comparison so far: its pairs, the gain that they suggest as a share of main's score, and the longest that it may go on. */
export const Progress = z.object({ pairs: z.int(), gain: z.number().nullable(), left_ms: z.number() });
export type Progress = z.infer<typeof Progress>;
