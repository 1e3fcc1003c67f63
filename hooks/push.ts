import * as z from "zod/mini";
import type { Env } from "../platform/git/git.ts";

const ObjectId = z.string().check(z.regex(/^[0-9a-f]{40}$/));
const Line = z.tuple([ObjectId, ObjectId, z.string().check(z.minLength(1))]);
const Count = z.coerce.number().check(z.gte(0), z.lte(100));

export interface RefUpdate {
  old: string;
  new: string;
  ref: string;
}

export interface PushOptions {
  ready: boolean;
  title?: string;
  hypothesis?: string;
}

export interface Push {
  /** The name on the token. A push by file path has none. */
  pusher?: string;
  updates: RefUpdate[];
  options: PushOptions;
}

function readOptions(env: Env): PushOptions {
  const amount = Count.safeParse(env.GIT_PUSH_OPTION_COUNT ?? 0);
  if (!amount.success) throw new Error("too many push options");
  const options: PushOptions = { ready: false };
  for (let index = 0; index < amount.data; index++) {
    const option = env[`GIT_PUSH_OPTION_${index}`] ?? "";
    const [written = "", ...rest] = option.split("=");
    const [name, value] = [written.trim().toLowerCase(), rest.join("=")];
    if (name === "ready" && ["", "true", "false"].includes(value)) options.ready = value !== "false";
    else if (name === "title" || name === "hypothesis") options[name] = value;
    else throw new Error(`unknown push option "${option}". Use -o ready, -o title=… or -o hypothesis=…`);
  }
  return options;
}

/** Reads what Git hands a receive hook, on stdin and in its environment. */
export function readPush(input: string, env: Env): Push {
  const updates = input
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const fields = Line.safeParse(line.split(" "));
      if (!fields.success) throw new Error("Git described the push in a form that the hook cannot read");
      const [old, next, ref] = fields.data;
      return { old, new: next, ref };
    });
  return { pusher: env.PFC_PUSHER || undefined, updates, options: readOptions(env) };
}
