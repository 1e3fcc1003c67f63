import type { RunFolder } from "./folder.ts";
import type { State } from "./state.ts";
import type { Whereabouts } from "./status-schema.ts";

export type Live = Partial<Pick<Whereabouts, "url" | "elapsed_ms" | "workers" | "warnings">>;

/** `live` is left out when no server holds the run. */
export function whereaboutsOf(folder: RunFolder, state: State, live?: Live): Whereabouts {
  const url = live?.url ?? null;
  return {
    state: state.ended ? "ended" : !live ? "crashed" : state.stopping ? "stopping" : "running",
    dir: folder.dir,
    repo: folder.repo,
    key: folder.publicKey,
    url,
    git_url: url && `${url}/repo.git`,
    elapsed_ms: live?.elapsed_ms ?? state.elapsed,
    workers: live?.workers ?? [],
    warnings: live?.warnings ?? [],
  };
}
