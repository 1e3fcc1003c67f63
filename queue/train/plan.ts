import type { EvaluationRequest } from "../../run/events.ts";
import type { Base } from "../../run/methods/method.ts";
import type { PullRequest } from "../../run/state.ts";
import type { InLine } from "../../run/views/status/status-schema.ts";
import type { Checked } from "./checks.ts";
import type { ReviewRequest } from "./choice.ts";

/** Work on the repository, which the server does itself. `reopen` makes an undecided pull request that has won ready again. */
export type Task = { id: string; pr: PullRequest; base: Base } & (
  | { is: "build" }
  | { is: "reopen" }
  | Exclude<Checked, { is: "measure" }>
);

/** What the merge train wants now. */
export interface Train {
  line: InLine[];
  wanted: EvaluationRequest[];
  tasks: Task[];
  /** The win at the front, if the reviewer has yet to read it. */
  review?: ReviewRequest;
}
