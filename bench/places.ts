import { statSync } from "node:fs";
import { Forge } from "../test/support/forge.ts";
import { slurmCluster, sshHost } from "../test/support/places.ts";
import { GATE, type World } from "../test/support/world.ts";
import { cap, change, interleaved, megabytes, row, timed } from "./measure.ts";

// Evaluations that run elsewhere.

const context = {
  skip: (reason: string) => {
    throw new Error(reason);
  },
};

export async function ssh(world: World) {
  const host = await sshHost(world, context);
  await host.trust();
  const files = Object.fromEntries(
    Array.from({ length: 1000 }, (_, index) => [`src/${index % 50}/${index}.txt`, `file ${index}\n`.repeat(20)]),
  );
  const lanes = [];
  for (const place of [host.url, "local"])
    lanes.push(await (await Forge.serve(world, files, "-p", `eval_on=${place}`)).lane());
  const evaluate = (lane) => async (round: number) => {
    change(lane, 200 + round);
    return timed(() => lane.pfc("evaluate"));
  };
  const connect = () => timed(() => world.home.sh(`ssh -p ${host.port} 127.0.0.1 true`));
  const [far, here, connection] = await interleaved(11, ...lanes.map(evaluate), connect);
  cap("`pfc evaluate` over ssh, 1,000 files with one changed, less ssh's own connection", far - connection, 1000, "ms");
  cap("The same on this machine", here, 1000, "ms");
}

export async function slurm(world: World) {
  await slurmCluster(world, context, 8);
  const times = [];
  for (const slots of [1, 8]) {
    const { server, start } = await Forge.serve(world, {}, "-p", `eval_on=slurm,eval_concurrency=${slots},repeats=1`);
    const ask = (index: number) =>
      server.api("/evaluations", { commit: start.main.commit, command: `sleep 10; echo ${index}` });
    times.push(await timed(() => Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map(ask))));
    await server.stop();
  }
  row("Eight evaluations of 10 s on Slurm, one slot against eight", times[0], times[1], 5, { atLeast: true });
}

export async function outputs(world: World) {
  world.env.PFC_WORKER_TOKEN = "for-the-benchmark";
  const { url } = await world.redis();
  const project = world.project({
    "bench.sh": '#!/bin/sh\n[ ! -e big ] || head -c 1000000000 /dev/urandom > "$PFC_OUT/model"\ncat a.cost\n',
  });
  const server = await project.host("serve", ...GATE, "--redis", url, "-p", "local_jobs=turn,repeats=1");
  project.start([...world.pfc, "worker", "--jobs", "evaluate", "--server", server.url, "--redis", url], {
    env: { PFC_TOKEN: world.env.PFC_WORKER_TOKEN },
  });
  await server.event("receipt_issued");
  const lane = await new Forge(world, project, server, await server.status()).lane();
  const before = megabytes(server.child.pid, "VmRSS");
  await lane.propose({ big: "", "a.cost": "1\n" });
  await project.pfc("outputs", "main", "-o", world.shared.dir);
  if (statSync(world.shared.path("model")).size !== 1e9) throw new Error("the checkpoint did not arrive whole");
  cap(
    "The server's growth while 1 GB passes from a worker to `pfc outputs`",
    megabytes(server.child.pid, "VmHWM") - before,
    100,
    "MB",
  );
}
