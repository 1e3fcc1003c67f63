import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { expect, onTestFinished } from "vitest";
import { lacking, need } from "./programs.ts";
import { type Folder, freePort, type Started, type World } from "./world.ts";

// A real sshd, Slurm and Podman, each with all of its state in the test's own folder.

const FAR_PROGRAMS =
  "sh env cat awk tar mkdir rm cp ln chmod date cut grep sleep test id touch find stat sort cksum".split(" ");

export type User = Awaited<ReturnType<typeof ordinaryUser>>;

/** A new account with no privileges, whose login shell is tcsh. It is removed after the test. */
export async function ordinaryUser(world: World, context) {
  if (userInfo().uid !== 0) lacking(context, "making a user needs root");
  const [name, home] = [`pfc-test-${randomBytes(4).toString("hex")}`, world.folder("far")];
  const run = async (script: string) => {
    const { code, stdout, stderr } = await home.sh(`PATH=$PATH:/usr/sbin; ${script}`);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const made = await run(
    `useradd -M -l -d ${home.dir} -s ${need(context, "tcsh")} ${name} && id -u ${name} && id -g ${name}`,
  );
  const [uid, gid] = made.split("\n").map(Number);
  onTestFinished(() => void execFileSync("/usr/sbin/userdel", ["-f", name], { stdio: "ignore" }));
  chmodSync(world.dir, 0o1777);
  return {
    uid,
    gid,
    own: (...folders: Folder[]) => run(`chown -R ${uid}:${gid} ${folders.map(({ dir }) => dir).join(" ")}`),
  };
}

/** An sshd on loopback whose logins find a shell's usual tools, and no Node or Git. */
export async function sshHost(world: World, context, name = "far", user?: User) {
  need(context, "ssh");
  const sshd = need(context, "/usr/sbin/sshd");
  const [far, port] = [world.folder(name), await freePort()];
  mkdirSync(far.path("bin"));
  if (userInfo().uid === 0) mkdirSync("/run/sshd", { recursive: true });
  for (const program of FAR_PROGRAMS) symlinkSync(need(context, program), far.path(`bin/${program}`));
  for (const key of [far.path("host-key"), world.home.path("key")])
    await far.sh(`[ -e ${key} ] || ssh-keygen -q -t ed25519 -N '' -f ${key}`);
  const variables = `PATH=${far.path("bin")} SHARED=${world.shared.dir}`;
  // The ordinary user's own shell reads each command, as on a real host.
  const login = user
    ? `SetEnv ${variables}`
    : `ForceCommand exec env ${variables} HOME=${far.dir} sh -c "$SSH_ORIGINAL_COMMAND"`;
  await user?.own(far);
  far.write({
    config: `ListenAddress 127.0.0.1:${port}\nHostKey ${far.path("host-key")}\nPidFile none\nStrictModes no\nUsePAM yes
AuthorizedKeysFile ${world.home.path("key.pub")}\nPasswordAuthentication no\nKbdInteractiveAuthentication no
${login}\n`,
  });
  // ssh finds its settings by the user's id, whatever HOME says.
  const settings = (text: string) =>
    world.home.write({
      "ssh-config": `${text}\nIdentityFile ${world.home.path("key")}\nUserKnownHostsFile ${world.home.path("known")}\n`,
    });
  settings("");
  world
    .folder("bin")
    .write({ ssh: `#!/bin/sh\nexec ${need(context, "ssh")} -F ${world.home.path("ssh-config")} "$@"\n` });
  const start = async () => {
    const server: Started = far.start([sshd, "-D", "-e", "-f", far.path("config")], { env: { SHARED: undefined } });
    await server.says(/Server listening/);
    return server;
  };
  const trust = () => far.sh(`echo "[127.0.0.1]:${port} $(cat host-key.pub)" >> ${world.home.path("known")}`);
  return { url: `ssh://127.0.0.1:${port}`, port, far, trust, settings, start, server: await start() };
}

/** A cluster of one node, which claims to have `cpus` processors. Its partition `hidden` gives a job 1 minute, or up to 60. */
export async function slurmCluster(world: World, context, cpus = 2) {
  const [controller, daemon] = ["slurmctld", "slurmd"].map((name) => need(context, `/usr/sbin/${name}`));
  if (userInfo().uid !== 0) lacking(context, "Slurm's daemons need root");
  const [folder, host] = [world.folder("slurm"), hostname().split(".")[0]];
  const settings = `ClusterName=test SlurmctldHost=${host}(127.0.0.1) SlurmctldPort=${await freePort()} SlurmdPort=${await freePort()}
    AuthType=auth/none CredType=cred/none ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none SlurmUser=root
    StateSaveLocation=${folder.dir} SlurmdSpoolDir=${folder.dir} SlurmctldPidFile=${folder.path("c.pid")} SlurmdPidFile=${folder.path("d.pid")}
    SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides ReturnToService=2 MailProg=/bin/true
    SchedulerParameters=batch_sched_delay=0 CommunicationParameters=NoInAddrAny,NoCtldInAddrAny`;
  folder.write({
    "slurm.conf": `${settings.replace(/\s+/g, "\n")}\nNodeName=${host} NodeAddr=127.0.0.1 CPUs=${cpus} RealMemory=4000\nPartitionName=all Nodes=ALL Default=YES\nPartitionName=hidden Nodes=ALL Hidden=YES DefaultTime=1 MaxTime=60\n`,
  });
  world.env.SLURM_CONF = folder.path("slurm.conf");
  for (const program of [controller, daemon]) folder.start([program, "-D"], { env: { SHARED: undefined } });
  const up = await folder.sh(
    `timeout 60 sh -c 'until sinfo --noheader --format=%T | grep -qx idle; do sleep 0.1; done'`,
  );
  if (up.code !== 0) throw new Error(`the node did not come up: ${up.stderr}`);
  return { jobs: async () => (await folder.sh("squeue --noheader --format=%i")).stdout.split("\n").filter(Boolean) };
}

/** Podman with its own storage, and the image `localhost/tools`, which is BusyBox. */
export async function podmanImage(world: World, context) {
  for (const program of ["podman", "runc"]) need(context, program);
  const folder = world.folder("podman");
  const limit = (flag: string) => execFileSync("bash", ["-c", `ulimit -H${flag}`], { encoding: "utf8" }).trim();
  const limits = [`nofile=${limit("n")}`, `nproc=${Math.min(4096, Number(limit("u")) || 4096)}`];
  folder.write({
    "containers.conf": `[containers]\ndefault_ulimits = ${JSON.stringify(limits.map((one) => `${one}:${one.split("=")[1]}`))}\nnetns = "none"
[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "${folder.path("tmp")}"\n`,
    "storage.conf": `[storage]\ndriver = "vfs"\ngraphroot = "${folder.path("graph")}"\nrunroot = "${folder.path("run")}"\n`,
  });
  // As Debian's podman-docker does. It also keeps the test from a Docker that this machine may have.
  world.folder("bin").write({ docker: '#!/bin/sh\nexec podman "$@"\n' });
  world.env.CONTAINERS_CONF = folder.path("containers.conf");
  world.env.CONTAINERS_STORAGE_CONF = folder.path("storage.conf");
  const build = async (version: string) => {
    const { code, stderr } = await folder.sh(`set -e; mkdir -p root/bin root/tmp; cd root; echo ${version} > version
      cp ${need(context, "busybox")} bin/; for name in $(bin/busybox --list); do [ -e bin/$name ] || ln -s busybox bin/$name; done
      tar -cf - . | podman import --quiet --change 'ENV PATH=/bin' - localhost/tools`);
    expect(code, stderr).toBe(0);
  };
  await build("1");
  return { build, containers: async () => (await folder.sh("podman ps -aq")).stdout.split("\n").filter(Boolean) };
}
