import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { say } from "./output.ts";

/** Shows an agent what has been put in its inbox since the last pfc command. Not every CLI can be told directly. */
export function deliverInbox(): void {
  const inbox = process.env.PFC_INBOX;
  if (!inbox || !existsSync(inbox)) return;
  const shown = `${inbox}.shown`;
  const messages = readFileSync(inbox, "utf8");
  const fresh = messages.slice(existsSync(shown) ? readFileSync(shown, "utf8").length : 0).trim();
  if (!fresh) return;
  say(`\nA message for you, from pfc:\n${fresh}`);
  writeFileSync(shown, messages);
}
