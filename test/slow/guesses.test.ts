import { expect } from "vitest";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const result = (loss: number, layers: number) => `val_loss: ${loss}\nseconds: 300\nlayers: ${layers}\n`;

test("of several labelled results the owner chooses one, and a new report of an error refuses a win", async ({
  world,
}) => {
  const files = { "bench.sh": "#!/bin/sh\n. ./train.sh\n", "train.sh": `printf '${result(0.99, 8)}'` };
  const unchosen = await world.project(files).pfc("serve", ...GATE);
  expect(unchosen).toMatchObject({ code: 1, stderr: expect.stringContaining("--primary: val_loss, seconds, layers") });

  const forge = await Forge.serve(world, files, "--primary", "val_loss");
  const ada = await forge.lane();
  const printing = (text: string) => ada.propose({ "train.sh": `printf '${text}'` });
  expect(await printing(result(2.5, 6))).toMatchObject({ cause: "worse" });
  expect(await printing(`Incorrect result\n${result(0.5, 8)}`)).toMatchObject({
    state: "refused",
    reason: expect.stringContaining("the baseline's did not: Incorrect result"),
  });
  expect(await printing(result(0.5, 8))).toMatchObject({ state: "merged" });
});
