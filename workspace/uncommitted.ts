import { lstatSync, readFileSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { parseDocument } from "yaml";
import type { Workspace } from "../run/events.ts";
import { LIMITS } from "../settings/limits.ts";

// Which of the user's uncommitted files are no part of the project.

/** The trailer of a commit in which pfc put the user's uncommitted files. */
export const UNCOMMITTED = "Pfc-Uncommitted: yes";

const SAMPLE = /[.-](example|sample|template|dist|defaults?)$/i;
const NAMES = [
  /(^|\/)(\.env([.-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)$/i,
  /(^|\/)([._]netrc|\.git-credentials|\.pgpass|\.pypirc|\.vault-token|kaggle\.json)$/i,
  /(^|\/)(\.?secrets|credentials)\.(json|ya?ml|toml)$/i,
  /(^|\/)(\.aws\/credentials|\.kube\/config|\.docker\/config\.json|id_(rsa|dsa|ecdsa|ed25519))$/,
  /\.(p12|pfx|tfstate)$/i,
];

/** Whether the value of `notify` spells out a whole URL, with no variable in it. Whoever has that can post to it. */
export function hasWholeUrl(targets: unknown): boolean {
  return /https?:\/\/[^\s$"]+(?![^\s"])/i.test(JSON.stringify(targets) ?? "");
}

/** Files that are harmless unless they hold a certain thing. */
const CONTENTS: [name: RegExp, holdsOne: (text: string) => boolean][] = [
  [/\.(pem|key)$/i, (text) => text.includes("PRIVATE KEY-----")],
  [/^\.(npmrc|yarnrc\.yml)$/, (text) => /(_auth(Token)?|_password|npmAuthToken)\s*[=:]\s*["']?[^\s$"']/.test(text)],
  [/\.json$/i, (text) => /"(private_key|client_secret)"\s*:\s*"/.test(text)],
  [/\.ya?ml$/i, (text) => text.includes("notify") && hasWholeUrl(parseDocument(text).get("notify"))],
];

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** Whether a file is of a kind in which people keep keys and passwords. */
export function holdsCredentials(root: string, path: string): boolean {
  const named = !SAMPLE.test(path) && NAMES.some((name) => name.test(path));
  const tests = CONTENTS.filter(([name]) => name.test(basename(path)));
  const stats = (named || tests.length > 0) && lstatSync(join(root, path), { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) return false;
  if (named) return true;
  const text = stats.isFile() && stats.size <= LIMITS.settingsFile ? textOf(join(root, path)) : "";
  return tests.some(([, holdsOne]) => holdsOne(text));
}

/** Whether a path is one of the files with which the user starts a run, and which no evaluator reads. */
export function isAboutTheRun({ subdir }: Workspace, path: string): boolean {
  return ["pfc.yaml", "task.md", "nohup.out"].includes(posix.relative(`/${subdir}`, `/${path}`).toLowerCase());
}
