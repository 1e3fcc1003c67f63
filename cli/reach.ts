import { Client } from "../api/client.ts";
import { isLocked } from "../platform/lock.ts";
import type { State } from "../run/state.ts";
import { findRun, type RunFolder, runsAround } from "../run/store/folder.ts";
import type { JsonOption } from "./output.ts";
import { clientFromEnv, originClient } from "./server-address.ts";

export interface RunOption extends JsonOption {
  run?: string;
}

/** The owner's client, if a server holds the run. */
export function liveClient(folder: RunFolder): Client | undefined {
  const address = isLocked(folder.lock) ? folder.readAddress() : undefined;
  return address?.token ? new Client(address.url, address.token) : undefined;
}

/** The run that a command means: the one in PFC_URL, or else this directory's. */
export function reach({
  run,
}: RunOption): { client: Client; folder?: RunFolder } | { client?: undefined; folder: RunFolder } {
  const remote = run === undefined ? clientFromEnv() : undefined;
  if (remote) return { client: remote };
  const folder = findRun(run);
  const client = liveClient(folder);
  return client ? { client, folder } : { folder };
}

export async function readState(folder: RunFolder): Promise<State> {
  const [{ fold }, { Journal }] = await Promise.all([
    import("../flows/registry.ts"),
    import("../run/store/journal.ts"),
  ]);
  return fold(new Journal(folder.journal).read());
}

/** Acts as the run's owner. For a run that is not live, a server is started for just this. */
export async function asOwner<T>(options: RunOption, act: (client: Client) => Promise<T>): Promise<T> {
  const { client, folder } = reach(options);
  if (client) return act(client);
  const [{ Listener }, { Host, takeRun }, { openRuntime }, { serverSandbox }] = await Promise.all([
    import("../forge/listener.ts"),
    import("../forge/server/host.ts"),
    import("./runtime.ts"),
    import("../machine/environment.ts"),
  ]);
  const runLock = takeRun(folder, await Listener.again("127.0.0.1", folder.readAddress()?.url));
  const host = await Host.open(runLock, openRuntime(folder), undefined, "visit");
  await host.start(serverSandbox(host.run.state.settings).sandbox);
  try {
    return await act(new Client(runLock.address.url, runLock.address.token));
  } finally {
    await host.close();
  }
}

/** The server to ask in place of a run's folder: the one in PFC_URL, or in a clone, its origin. */
export async function remoteClient({ run }: RunOption): Promise<Client | undefined> {
  if (run !== undefined) return undefined;
  return clientFromEnv() ?? (runsAround(process.cwd()).length === 0 ? originClient() : undefined);
}
