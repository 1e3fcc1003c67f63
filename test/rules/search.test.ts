import fc from "fast-check";
import { expect, test } from "vitest";
import { entriesSince, metricGoals, reportEntry } from "../../run/history/entries.ts";
import { IndexFile } from "../../run/history/index-file.ts";
import { best, search, show } from "../../run/history/search.ts";
import { Sessions } from "../support/sessions.ts";

function indexOf({ state }: Sessions, ...summaries: string[]) {
  const index = new IndexFile(":memory:");
  const reports = summaries.map((summary, turn) =>
    reportEntry({ seq: 1, at: "", elapsed_ms: 0, lane: "lane-10" }, turn, {
      status: "no_result",
      summary,
      risks: ["It may overflow"],
    }),
  );
  const entries = [...entriesSince(state, 0), ...reports].map((entry) => ({
    ...entry,
    files: entry.kind === "pr" ? ["src/lexer.ts"] : [],
  }));
  index.write(entries, { seq: state.seq, since: 0, metrics: metricGoals(state, entries) });
  return index;
}

const titles = (index, question) => search(index, question).entries.map(({ title }) => title);
const started = () => new Sessions().play();

test("an entry is found by its id, within the filters", () => {
  const index = indexOf(started().decide("First", 290).decide("Second"), "Went back to the lexer");
  const found = [{ words: "pr-2" }, { words: "#1", lane: "1" }, { words: "pr-2", outcome: "merged" }];
  expect(found.map((question) => titles(index, question))).toEqual([["Second"], ["First"], []]);
});

test("words are found in any form, the best match first, however old it is", () => {
  const index = indexOf(
    started().measure("Memoise parseLine by caching", 320),
    ...Array(1500).fill("The cache is warm"),
  );
  for (const words of ["parse line cache", "PARSELINE", "cached memoise, or something like it"])
    expect(titles(index, { words })[0]).toBe("Memoise parseLine by caching");
  expect(search(index, { words: "overflow", limit: 3 })).toMatchObject({ more: true, entries: { length: 3 } });
});

test.for([
  ['a"b OR (', "a or b"],
  ["NEAR(x y) title: -z* ^", "near x"],
  ["缓存", "试过给解析器加缓存了"],
  ["キャッシュ", "パーサーのキャッシュは遅い"],
  ["КЭШ", "кэш не помог"],
  ["कैश", "कैश से लाभ नहीं"],
  ["resume", "résumé"],
])("%s is taken as words", ([words, summary]) => {
  expect(titles(indexOf(started(), summary, "存在 other"), { words })).toEqual([summary]);
});

test("no text is a syntax error", () => {
  const index = indexOf(started(), "text");
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.string({ unit: fc.constantFrom(...'"()*:^{}+-\0 a', " OR ", " NOT ") }),
  );
  fc.assert(
    fc.property(text, text, text, (words, file, lane) => Array.isArray(search(index, { words, file, lane }).entries)),
    { seed: 17, numRuns: 300 },
  );
});

test("it filters by lane, outcome and file, and says what outcomes there are", async () => {
  const run = started().measure("Slower", 320).measure("Faster", 200).decide("Merged", 290).decide("Refused");
  const index = indexOf(run, "Dead end");
  expect(titles(index, { outcome: "Lost" })).toEqual(["Dead end", "Refused", "Slower"]);
  expect(titles(index, { outcome: "lost", lane: "1" })).toEqual(["Refused", "Slower"]);
  expect(titles(index, { file: "./src/", words: "less work", outcome: "refused" })).toEqual(["Refused"]);
  expect(() => search(index, { outcome: "won" })).toThrow(/outcomes are lost, merged/);
  await expect(show(index, undefined, "#9")).rejects.toThrow("no entry #9");
});

test("the best trees go by the goal, a guard or a name, and leave out another policy's", () => {
  const run = new Sessions("guards=speed >= 1").play();
  run
    .measure("Small", 320, { metrics: { rss_mb: 1, speed: 2, width: 1 } })
    .measure("Quick", 200, { metrics: { rss_mb: 9, speed: 5, width: 2 } });
  const index = indexOf(run);
  expect(best(index).map(({ metric, goal, entries }) => `${metric} ${goal} ${entries[0].title}`)).toEqual([
    "score min Quick",
    "rss_mb min Small",
    "speed max Quick",
    "width min Small",
    "width max Quick",
  ]);
  index.handOver("first", false);
  expect(best(index, "score")[0].entries[0]).toMatchObject({
    id: expect.stringMatching(/^first\/\w{10}$/),
    other_policy: false,
  });
  index.handOver("second", true);
  expect([best(index), search(index, { words: "quick" }).entries]).toMatchObject([
    [],
    [{ id: expect.stringMatching(/^first\/\w{10}$/), other_policy: true }],
  ]);
});
