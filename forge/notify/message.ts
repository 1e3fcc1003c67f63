import { hasSecrets } from "../../receipts/policy.ts";
import { hasFailed } from "../../run/lookups.ts";
import type { State } from "../../run/state.ts";
import type { RunReport } from "../../run/views/report/report.ts";
import type { Attention } from "../../run/views/status/status-schema.ts";
import { showCost } from "../../text/units.ts";
import { oneLine } from "../../text/words.ts";

/** What a target of `notify` gets, as one line of JSON. */
export interface Notification {
  event: "attention" | "ended";
  text: string;
  run_id: string;
  label: string | null;
  attention: Attention[];
  gain_text: string | null;
  cost_usd: number;
  /** The command that the owner most likely wants now. */
  next: string;
}

/** Discord takes 2,000 characters. */
const LONGEST = 1400;

/** One line with no token or key, in which nothing is a chat's markup for a link or a mention. */
function safe(text: string, secrets: string[]): string {
  const hidden = secrets.reduce((rest, secret) => rest.replaceAll(secret, "…"), text.replace(/pfc_[0-9a-f]{8,}/g, "…"));
  return oneLine(hidden, LONGEST)
    .replaceAll("<", "‹")
    .replaceAll(">", "›")
    .replace(/(^|\s)@|\](?=\()/g, "$&\u200b");
}

/**
 * The values of the variables that look like keys. They are removed from notifications, since an agent's error can
 * quote one.
 */
export function secretsIn(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) =>
    /KEY|TOKEN|SECRET|PASSWORD|PFC_NOTIFY|PFC_REDIS_URL/i.test(name) && value.length >= 8 ? [value] : [],
  );
}

/** `entries` are those that the target has not heard of. */
export function notificationOf(state: State, report: RunReport, entries: Attention[], secrets: string[]): Notification {
  const { run_id, label, gain_text, cost_usd, cost_unknown, commands } = report;
  const { ended, settings } = state;
  const attention = entries.map(({ code, text, lane }) => ({ code, text: safe(text, secrets), lane }));
  // An error may quote what the evaluator printed beside hidden data.
  const why = ended?.reason === "error" && hasSecrets(settings) ? "It met an error." : ended?.message.split("\n")[0];
  const command = (purpose: string): string | undefined => commands.find((one) => one.purpose === purpose)?.command;
  const next =
    (ended && ((!hasFailed(state) && command("Apply")) || command("Resume"))) || `pfc status --run ${run_id}`;
  const news = [ended ? `has ended. ${why}` : "needs you.", ...entries.map(({ text }) => text.replace(/\.?$/, "."))];
  const figures = `${gain_text ? `Gain: ${gain_text}. ` : ""}Cost: ${showCost(cost_usd, cost_unknown.length > 0)}.`;
  const text = `${safe(`pfc run ${label ?? run_id} ${news.join(" ")}`, secrets)} ${figures} Next: ${next}`;
  return { event: ended ? "ended" : "attention", text, run_id, label, attention, gain_text, cost_usd, next };
}
