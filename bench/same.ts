import { Forge } from "../test/support/forge.ts";
import { benchAfter, type World } from "../test/support/world.ts";
import { cap, interleaved, megabytes, row, timed } from "./measure.ts";

// What the check `same` costs.

const OPEN = ["--paths", ".", "--paths", "lib.sh"];
const FILES = {
  "bench.sh": benchAfter("sleep 1"),
  "lib.sh": "SIZE=1\n",
};

export async function same(world: World) {
  const lanes = [];
  for (const flags of [["--same", ". ./lib.sh; echo $((PFC_SEED * SIZE))", ...OPEN], []])
    lanes.push(await (await Forge.serve(world, FILES, "-p", "repeats=6", ...flags)).lane());
  const decide = (lane) => (round: number) => timed(() => lane.fresh().propose({ "a.cost": `${900 + round}\n` }));
  const [compared, plain] = await interleaved(3, ...lanes.map(decide));
  row("A decision of 12 runs of 1 s with a quick `same`, against none", compared, plain, 1.2);
}

export async function largeOutput(world: World) {
  const same =
    '. ./lib.sh; [ ! -e "$SHARED/large" ] || yes "a line of output, with the number 12345.678" | head -c 1000000000; echo; echo $SIZE';
  const forge = await Forge.serve(world, { "lib.sh": "SIZE=1\n" }, "--same", same, ...OPEN, "-p", "same_tolerance=1%");
  const lane = await forge.lane();
  await lane.propose({ "a.cost": "900\n" });
  const before = megabytes(forge.server.child.pid, "VmRSS");
  world.shared.write({ large: "" });
  // The last line differs within the tolerance, so every line is read.
  const { cause } = await lane.propose({ "lib.sh": "SIZE=1.001\n" });
  if (cause !== "worse") throw new Error(`it was refused as ${cause}`);
  cap("The server's growth while `same` compares 1 GB", megabytes(forge.server.child.pid, "VmHWM") - before, 50, "MB");
}
