import { createPrivateKey, createPublicKey } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { externalEvent } from "../../flows/mission/external.ts";
import { splitLines } from "../../flows/mission/external-stream.ts";
import { resolveSettings } from "../../flows/registry.ts";
import { readPush } from "../../hooks/push.ts";
import { judgeRef } from "../../hooks/ref-rules.ts";
import { BACKENDS } from "../../lanes/backends/registry.ts";
import { BoundedLog } from "../../platform/bounded-log.ts";
import { openEnvelope } from "../../receipts/envelope.ts";
import { newKeyPair, signReceipt } from "../../receipts/sign.ts";
import { NewEvent } from "../../run/events.ts";
import { readSample } from "../../score/reading/sample.ts";
import { parseAgent, showAgent } from "../../settings/agents.ts";
import { readSettingsText } from "../../settings/input.ts";
import { UsageError } from "../../text/errors.ts";
import { PREDICATE } from "../support/samples.ts";

fc.configureGlobal({ seed: 20, numRuns: 3000 });

/** Text made mostly of the pieces that a parser cares about. */
const soup = (...pieces: string[]) =>
  fc
    .array(
      fc.oneof(
        { weight: 9, arbitrary: fc.constantFrom(...pieces) },
        { weight: 1, arbitrary: fc.string({ unit: "binary", maxLength: 3 }) },
      ),
      { maxLength: 12 },
    )
    .map((parts) => parts.join(""));

function orUsageError(parse: () => void) {
  try {
    parse();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

test("hook input: a ref is allowed only under the pusher's own name", () => {
  fc.assert(
    fc.property(soup("refs/", "heads/", "refs/heads/ada/", "ada", "/", "pfc/", "receipts", "x"), (name) => {
      const ref = name.replace(/[ \n]/g, "") || "x";
      const [update] = readPush(`${"1".repeat(40)} ${"2".repeat(40)} ${ref}\n`, {}).updates;
      expect(judgeRef(update, "ada", () => false) === undefined).toBe(ref.startsWith("refs/heads/ada/"));
    }),
  );
  fc.assert(
    fc.property(soup("1".repeat(40), " ", "\n", "refs/heads/main"), (input) => {
      const lines = input.split("\n").filter(Boolean);
      if (lines.every((line) => /^[0-9a-f]{40} [0-9a-f]{40} [^ ]+$/.test(line)))
        expect(readPush(input, {}).updates).toHaveLength(lines.length);
      else expect(() => readPush(input, {})).toThrow("cannot read");
    }),
  );
});

test("envelopes: no changed byte yields another statement", () => {
  const key = createPrivateKey(newKeyPair().privateKey);
  const { id, file } = signReceipt(key, "a".repeat(40), PREDICATE);
  fc.assert(
    fc.property(fc.nat(file.length - 1), fc.nat(255), (at, byte) => {
      const changed = Buffer.from(file).fill(byte, at, at + 1);
      const opened = openEnvelope(changed, createPublicKey(key), z.unknown());
      expect("error" in opened || opened.id === id).toBe(true);
    }),
  );
});

test("scores: a printed number reads back, and anything else gives a finite score or a reason", () => {
  fc.assert(
    fc.property(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      (score) => void expect(readSample(`noise 1 2\nloss: ${score} ms\r\n`, {})).toMatchObject({ score: score + 0 }),
    ),
  );
  fc.assert(
    fc.property(
      soup("1", "000", ".", ",", "e", "-", " ", "\n", "\r", "\u001b[", "m", "nan", "m:"),
      fc.constantFrom(
        {},
        { comma: "decimal" },
        { comma: "thousands" },
        { metric: "(\\S+)" },
        { strict: true },
        { strict: true, primary: "m" },
      ),
      (stdout, rules) => {
        const reading = readSample(stdout, rules as any);
        expect("error" in reading || Number.isFinite(reading.score)).toBe(true);
      },
    ),
  );
});

test("agent specs and settings files: read, or refused as wrong usage", () => {
  fc.assert(
    fc.property(soup("claude/", "codex", "cmd/", "@", "p", "/", ":", "max", "=", ",", "-"), (spec) =>
      orUsageError(() => {
        const { agent } = parseAgent(spec, BACKENDS);
        expect(parseAgent(showAgent(agent), BACKENDS).agent).toEqual(agent);
      }),
    ),
  );
  const yaml = soup(
    "lanes",
    "budget",
    "prices",
    "protect",
    ": ",
    ":\n  ",
    "\n",
    ".",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "3",
    "*a",
    "&a ",
    "? ",
    "'",
  );
  fc.assert(fc.property(yaml, (text) => orUsageError(() => resolveSettings(readSettingsText(text, "pfc.yaml")))));
});

test("event lines: any value in any field gives an event that the journal takes, wherever the file is cut", () => {
  const base = {
    version: 1,
    event_id: "a",
    run_id: "r",
    at: "2026-01-01T00:00:00Z",
    kind: "blocked",
    lane: "lane-1",
    summary: "",
  };
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(base), "scope", "targets", "evidence", "details"),
      fc.jsonValue({ maxDepth: 2 }),
      (field, value) => {
        const event = externalEvent(JSON.stringify({ ...base, [field]: value }), {
          runId: "r",
          lanes: ["lane-1"],
          hasSeen: () => false,
        });
        expect(NewEvent.safeParse(event).success).toBe(true);
      },
    ),
  );
  fc.assert(
    fc.property(soup("é", "\n", "\r\n", "{}"), fc.nat(30), (text, cut) => {
      const bytes = Buffer.from(text);
      const first = splitLines(bytes.subarray(0, cut), false);
      expect([...first.lines, ...splitLines(bytes.subarray(first.used), first.skipping).lines]).toEqual(
        splitLines(bytes, false).lines,
      );
    }),
  );
});

test("a bounded log keeps exactly its first and last bytes", () => {
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^[a-z]{0,30}$/)), (chunks) => {
      const kept = [];
      const log = new BoundedLog((chunk) => kept.push(chunk), 10, 10);
      for (const chunk of chunks) log.write(chunk);
      log.end();
      const all = chunks.join("");
      expect(kept.join("")).toBe(
        all.length <= 20 ? all : `${all.slice(0, 10)}\n[pfc: ${all.length - 20} bytes left out]\n${all.slice(-10)}`,
      );
    }),
  );
});
