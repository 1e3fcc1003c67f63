import * as z from "zod";

/** What the API answers when it refuses. */
export const Problem = z.object({ error: z.string() });
