import { expect, test } from "vitest";
import { answerForError } from "../../lanes/backends/errors.ts";
import { Sessions } from "../support/sessions.ts";

test.for<[string, number | undefined, string]>([
  ["The service is down. Check your status at /login", 503, "outage"],
  ["unexpected status 503: the session has expired upstream, sign in again", undefined, "outage"],
  ["Internal error: the rate limiter is out of credits", 500, "outage"],
  ["Slow down, or raise your limit at https://example.com/login", 429, "limit"],
  ["Unauthorized until you pay", 402, "spent"],
  ["Rate limit of the login page reached", 401, "login_failed"],
  ["Please run /login", undefined, "login_failed"],
])("%s, with status %s: %s", ([message, status, meaning]) => {
  const { hitch, outcome } = answerForError(message, { status });
  expect(hitch?.cause ?? outcome).toBe(meaning);
});

test.for<[string, object[], string | undefined]>([
  ["no cost at all", [{ metering: "none" }], "none"],
  ["a cost in a checkpoint only", [{ metering: "none", usd: 1 }], undefined],
  ["a cost for one turn of two", [{ usd: 1 }, { metering: "none" }], "partial"],
])("a cmd agent that reports %s", ([, turns, metering]) => {
  const run = new Sessions().play();
  for (const turn of turns) run.play(turn);
  expect(run.state.agents.get("cmd/agent").metering).toBe(metering);
});
