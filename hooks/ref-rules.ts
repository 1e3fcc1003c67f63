import { HEADS, LEDGER_REF, NO_OBJECT } from "../platform/git/ref-names.ts";
import type { RefUpdate } from "./push.ts";

export interface Objection {
  cause: string;
  next: string;
}

export function submitCommand(pusher: string | undefined, topic = "my-change"): string {
  return `git push -o ready origin HEAD:${pusher ?? "NAME"}/${topic}`;
}

/** The rule for every ref but main. */
export function judgeRef(
  { ref, new: next }: RefUpdate,
  pusher: string | undefined,
  isReady: (branch: string) => boolean,
): Objection | undefined {
  const own = `Push to a branch of your own: ${submitCommand(pusher)}`;
  if (ref === LEDGER_REF) {
    return {
      cause: "only the server appends to receipts, and it is never deleted or rewound",
      next: "To get a receipt: pfc evaluate",
    };
  }
  if (ref.startsWith("refs/pfc/")) return { cause: "refs/pfc/ belongs to the server", next: own };
  if (!ref.startsWith(HEADS)) return { cause: "only branches can be pushed", next: own };
  if (!pusher) {
    return {
      cause: "a push by file path has no lane's name, so it owns no branch",
      next: "Get a token with pfc token add NAME, and push to the git_url of pfc status --json",
    };
  }
  const branch = ref.slice(HEADS.length);
  if (!branch.startsWith(`${pusher}/`)) return { cause: `${pusher} may write only ${pusher}/*`, next: own };
  if (isReady(branch)) {
    return {
      cause: "its pull request is ready, so the branch is frozen until that is decided",
      next:
        next === NO_OBJECT
          ? "To withdraw it: pfc pr close ID"
          : `To replace it, push another branch: ${submitCommand(pusher, "another-topic")}`,
    };
  }
  return undefined;
}
