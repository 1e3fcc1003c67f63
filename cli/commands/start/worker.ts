import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import pRetry from "p-retry";
import { destination, pino } from "pino";
import { ApiError } from "../../../api/client.ts";
import { type Joined, PRESENCE_MS, Presence, present } from "../../../api/worker-routes.ts";
import { secret, secretFiles } from "../../../machine/secrets.ts";
import { keepAwake } from "../../../platform/awake.ts";
import { tryLock } from "../../../platform/lock.ts";
import { chooseSandbox } from "../../../platform/sandbox.ts";
import { killStrays, TAG, withTag } from "../../../platform/strays.ts";
import { RedisTransport, requireRedis } from "../../../queue/jobs/redis-transport.ts";
import { Worker } from "../../../queue/jobs/worker.ts";
import { pfcHome } from "../../../run/store/folder.ts";
import { messageOf, UsageError } from "../../../text/errors.ts";
import { requireGit } from "../../../workspace/inspect.ts";
import { clientAt } from "../../server-address.ts";

const JOIN_TRIES = 30;

interface WorkerOptions {
  server?: string;
  redis?: string;
  jobs: string;
  name?: string;
}

/** The first folder for this run that no other worker on this machine holds. A restarted worker finds its clones again. */
function takeFolder(runId: string): string {
  for (let number = 1; ; number++) {
    const dir = resolve(pfcHome(), "workers", `${runId}-${number}`);
    if (!tryLock(join(dir, "live.lock"))) continue;
    killStrays(dir);
    process.env[TAG] = withTag(dir);
    return dir;
  }
}

export async function worker(options: WorkerOptions): Promise<void> {
  const [server, redis, token] = [
    options.server ?? process.env.PFC_URL,
    options.redis ?? secret("PFC_REDIS_URL"),
    secret("PFC_TOKEN"),
  ];
  if (!server || !redis || !URL.canParse(redis)) throw new UsageError("A worker needs --server URL and --redis URL.");
  if (!token)
    throw new UsageError("A worker needs its token in PFC_TOKEN. On the server, run: pfc token add NAME --role worker");
  const jobs = Presence.shape.jobs.safeParse(options.jobs.toLowerCase().split(/\s*,\s*/)).data;
  if (!jobs) throw new UsageError("--jobs must be turn, evaluate, or both with a comma.");
  const name = options.name ?? `${hostname()}-${randomBytes(2).toString("hex")}`;
  const client = clientAt(server, token);
  const log = pino({ base: { worker: name } }, destination({ dest: 2, sync: true }));
  const announce = (leaving: boolean): Promise<Joined> =>
    client.call(present, { worker: name, jobs, leaving }, "", AbortSignal.timeout(2 * PRESENCE_MS));

  await requireGit();
  await requireRedis(redis);
  // The server may be starting, or between a crash and its resume.
  const {
    run_id,
    lanes,
    eval_concurrency,
    sandbox = "auto",
  } = await pRetry(() => announce(false), {
    retries: JOIN_TRIES,
    factor: 1,
    shouldRetry: ({ error }) => !(error instanceof ApiError),
    onFailedAttempt: ({ error }) => log.warn(error.message),
  });
  // A worker that would break every job that it takes must not join.
  const { why } = chooseSandbox(sandbox);
  if (why) log.warn(`there is no sandbox, because ${why}`);
  keepAwake();
  const runner = new Worker({
    name,
    client,
    log,
    dir: takeFolder(run_id),
    home: process.cwd(),
    secrets: secretFiles(),
  });
  const transport = new RedisTransport(redis, run_id, log);
  for (const kind of jobs) transport.consume(kind, kind === "turn" ? lanes + 2 : eval_concurrency, runner.take);
  log.info({ run: run_id, jobs }, "worker joined");

  const leaving = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"])
    process.on(signal, () => (leaving.signal.aborted ? runner.cancelAll() : leaving.abort()));
  let problem: unknown;
  while (!leaving.signal.aborted && !problem) {
    await delay(PRESENCE_MS, undefined, { signal: leaving.signal }).catch(() => {});
    // A server that is down may be resumed. So the worker ends only if it is refused, or if the server now holds
    // another run.
    const answer = await announce(false).catch((error: unknown) => {
      if (error instanceof ApiError && error.status < 500) problem = error;
      else log.warn(messageOf(error));
    });
    if (answer && answer.run_id !== run_id) leaving.abort();
  }
  log.info("worker draining");
  await transport.close();
  if (problem) throw problem;
  await announce(true).catch(() => {});
}
