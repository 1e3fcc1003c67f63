import type { PermissionOption, ToolCallUpdate } from "@agentclientprotocol/sdk";

const READING = ["read", "search", "think"];

function writesOnly({ kind, locations, content }: ToolCallUpdate, path: string): boolean {
  const paths = [...(locations ?? []), ...(content ?? []).filter((part) => part.type === "diff")].map(
    (one) => one.path,
  );
  return kind === "edit" && paths.length > 0 && paths.every((one) => one === path);
}

/**
 * Answers a request for permission. A session that only reads may still write its reply. "Always" is never chosen,
 * since the agent would store it.
 */
export function choosePermission(
  call: ToolCallUpdate,
  options: PermissionOption[],
  onlyReads: boolean,
  replyPath: string,
): string | undefined {
  const allowed = !onlyReads || READING.includes(call.kind ?? "") || writesOnly(call, replyPath);
  const kinds = allowed ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
  return kinds.flatMap((kind) => options.filter((option) => option.kind === kind))[0]?.optionId;
}
