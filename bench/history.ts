import { IndexFile } from "../run/history/index-file.ts";
import { Forge } from "../test/support/forge.ts";
import type { World } from "../test/support/world.ts";
import { interleaved, row, timed } from "./measure.ts";

/** A random sentence. As in real text, a few words are common and most are rare. */
function sentence(length: number) {
  return Array.from({ length }, () => `word${Math.floor(20_000 ** Math.random())}`).join(" ");
}

export async function history(world: World) {
  const forge = await Forge.serve(world);
  const entries = Array.from({ length: 100_000 }, (_, index) => ({
    ...{
      seq: 1,
      id: `entry-${index}`,
      kind: "commit" as const,
      lane: `lane-${1 + (index % 8)}`,
      at: "",
      outcome: "worse",
    },
    ...{
      title: sentence(8),
      verdict: sentence(10),
      details: { Evidence: sentence(40) },
      files: [`src/${index % 500}.ts`],
    },
    ...{ score: index, metrics: { rss_mb: index % 97 }, commit: `${index}`.padStart(40, "0"), base: null },
  }));
  new IndexFile(`${forge.start.dir}/private/history.db`).write(entries, { seq: 0, since: 0, metrics: [] });
  const env = { PFC_URL: forge.server.url, PFC_TOKEN: await forge.token("ada") };
  const node = () => timed(() => forge.project.start([process.execPath, "-e", "0"]).exited);
  const ask =
    (words: string, options = {}) =>
    () =>
      timed(() => forge.project.start([...world.pfc, "history", ...words.split(" ")], options).exited);
  for (const [name, words] of [
    ["three words", "word12 word150 word3000"],
    ["the commonest word", "word1"],
  ])
    row(
      `A lane's search of 100,000 entries for ${name}, against \`node -e 0\``,
      ...((await interleaved(21, ask(words, { env }), node)) as [number, number]),
      3,
    );
  await forge.server.stop();
  row(
    "Three words, in a run that has ended",
    ...((await interleaved(21, ask("word12 word150 word3000"), node)) as [number, number]),
    3,
  );
}
