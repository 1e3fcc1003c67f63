import { expect, test } from "vitest";
import { externalEvent } from "../../flows/mission/external.ts";
import { splitLines } from "../../flows/mission/external-stream.ts";

const BASE = { version: 1, event_id: "new", run_id: "RUN", at: "2026-12-25T10:00:00Z", kind: "progress", summary: "x" };
const reader = { runId: "RUN", lanes: ["lane-1", "lane-2", "lane-3"], hasSeen: (id) => id === "old" };

test.for<[object, string]>([
  [{ kind: "blocked", lane: "lane-1", scope: "global" }, "takes no scope"],
  [{ kind: "blocked", lane: "lane-9" }, "there is no lane lane-9"],
  [{ kind: "review_requested" }, "needs scope"],
  [{ kind: "review_requested", scope: "targeted", targets: [] }, "takes some targets"],
  [{ kind: "review_requested", scope: "global", targets: ["lane-1"] }, "takes no targets"],
  [{ kind: "stop" }, "kind"],
  [{ at: "yesterday" }, "at"],
])("%j is malformed: %s", ([fields, reason]) => {
  expect(externalEvent(JSON.stringify({ ...BASE, ...fields }), reader)).toMatchObject({
    malformed: true,
    reason: expect.stringContaining(reason),
  });
});

test("a line of 64 KiB is read, and one byte more is not", () => {
  const lengths = (size) =>
    splitLines(Buffer.from(`${"x".repeat(size)}\r\nnext\nhalf`), false).lines.map((line) => line?.length);
  expect([lengths(65536), lengths(65537)]).toEqual([
    [65536, 4],
    [undefined, 4],
  ]);
});
