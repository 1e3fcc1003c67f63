import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { expect } from "vitest";
import { runArgs } from "../support/agents.ts";
import { SECRET_FILES, SECRET_VARIABLES } from "../support/credentials.ts";
import { Forge } from "../support/forge.ts";
import { sandboxTest as test } from "../support/test.ts";
import { benchAfter, GATE, type World } from "../support/world.ts";

// Lists what a command can find of the made-up credentials, and what it has of the home's harmless things.
const SEARCH = `{ env | grep PLANTED | cut -d= -f1
  for path in $(cat "$SHARED/places"); do grep -Rls PLANTED "$path"; [ ! -S "$path" ] || echo "$path"; done
} | sort -u > "$SHARED/$1-found"
{ echo >/dev/null && run-tool; cat ~/data/input ~/.npmrc; git config alias.st; echo "$PIP_INDEX_URL $SORT_KEY"; } > "$SHARED/$1-kept"`;

async function plant(world: World, onTestFinished) {
  const tool = { ".tool/bin/run-tool": "#!/bin/sh\ncat ~/.tool/lib/version\n", ".tool/lib/version": "tool 1\n" };
  const home = world.home.write({ ...SECRET_FILES, ...tool, "data/input": "some data\n", "dotfiles/zshrc": "PLANTED" });
  symlinkSync("dotfiles/zshrc", home.path(".zshrc"));
  const outside = world.folder().write({ "key.json": "PLANTED" });
  const agent = createServer().listen(outside.path("agent.sock"));
  onTestFinished(() => void agent.close());
  await once(agent, "listening");
  Object.assign(world.env, SECRET_VARIABLES, {
    PATH: `${home.path(".tool/bin")}:${world.env.PATH}`,
    SORT_KEY: "name",
    KUBECONFIG: "/dev/null",
    SSH_AUTH_SOCK: outside.path("agent.sock"),
    GOOGLE_APPLICATION_CREDENTIALS: outside.path("key.json"),
  });
  const project = world
    .project({ ".gitignore": ".env*\n", "search.sh": SEARCH.replaceAll("PLANTED", "PLAN''TED") })
    .write({ ".env": "PLANTED", ".env.local": "PLANTED" });
  world.shared.write({ places: [home.dir, project.dir, outside.dir, outside.path("agent.sock")].join("\n") });
  return project;
}

test("neither a turn nor an evaluation finds a credential, unless the owner opens it", async ({
  world,
  onTestFinished,
}) => {
  const project = await plant(world, onTestFinished);
  const turn = `sh search.sh turn; pfc evaluate -- 'sh search.sh evaluation # ~/.unheard-of/login'`;
  const found = async (settings: string) => {
    const all = `budget.turns=1,repeats=1,resume_mode=fresh,${settings}`;
    await project.pfc(...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", all));
    return ["turn", "evaluation"].map((who) => world.shared.read(`${who}-found`).split("\n").filter(Boolean));
  };

  expect(await found("sandbox=auto")).toEqual([[], []]);
  for (const who of ["turn", "evaluation"])
    expect(world.shared.read(`${who}-kept`)).toBe(
      "tool 1\nsome data\nfund=false\nstatus\nhttps://index.example/simple name\n",
    );

  const opened = [world.home.path(".aws/credentials"), world.env.SSH_AUTH_SOCK, "GH_TOKEN"];
  const [inTurn, inEvaluation] = await found(
    "readable=~/.aws,pass_env=GH_TOKEN,pass_env=SSH_AUTH_SOCK,eval_env=PGPASSWORD",
  );
  expect([new Set(inTurn), new Set(inEvaluation)]).toEqual([new Set(opened), new Set([...opened, "PGPASSWORD"])]);

  // Outside pfc the same search finds them all, which shows that it can.
  await project.sh("sh search.sh owner");
  expect(world.shared.read("owner-found").split("\n")).toEqual(
    expect.arrayContaining([
      ...Object.keys(SECRET_VARIABLES),
      ...Object.keys(SECRET_FILES).map((path) => world.home.path(path)),
    ]),
  );

  const { checks } = (await project.pfc("doctor", "--json", "--eval", "cat ~/.netrc", "--goal", "min")).json;
  const detail = (name: string) => checks.find(({ check }) => check === name).detail;
  expect(detail("credentials")).toMatch(/AWS_SECRET_ACCESS_KEY.*GH_TOKEN.*SSH_AUTH_SOCK/);
  expect(detail("evaluator")).toContain(`The sandbox hides ${world.home.path(".netrc")}`);
  expect(JSON.stringify(checks)).not.toContain("PLANTED");
});

test("a command may write its home, which is thrown away; another write is explained, and raises attention", async ({
  world,
}) => {
  // As Triton does, this compiles each new kernel into the home. The owner's cache holds a stale one.
  const compile = `kernel=~/.triton/cache/$(cat a.cost); [ ! -e "$kernel" ] || exit 9
    mkdir -p ~/.triton/cache "$TRITON_CACHE_DIR" && touch "$kernel" || exit 8; [ ! -e act ] || . ./act || exit 7`;
  world.home.write({ ".triton/cache/100": "", "data/input": "" });
  Object.assign(world.env, { TRITON_CACHE_DIR: world.home.path("data/triton"), WANDB_API_KEY: "made-up" });
  // The default limit is half of the machine's memory, so this makes the machine look small.
  world.env.NODE_OPTIONS = `--require ${world.folder().write({ "small.cjs": "process.constrainedMemory = () => 200 << 20" }).path("small.cjs")}`;
  const forge = await Forge.serve(world, { "bench.sh": benchAfter(compile) }, "-p", "repeats=1");
  const ada = await forge.lane();
  expect((await ada.propose({ "a.cost": "90\n" })).state).toBe("merged");
  expect([".triton/cache/90", "data/triton"].map((path) => world.home.has(path))).toEqual([false, false]);

  const failure = async (act: string) => (await ada.fresh().propose({ act, "a.cost": "80\n" })).reason;
  const attention = async () => (await forge.server.status()).attention.filter(({ code }) => code === "write_refused");
  const data = world.home.path("data");
  expect(await failure("{ head -c 150000000 /dev/zero; sleep 200; } | tail")).toContain(
    "memory_limit (100 MiB, which by default",
  );
  expect(await failure(': "${WANDB_API_KEY:?}"')).toContain("pfc withheld WANDB_API_KEY");
  expect(await failure("touch ~/data/one")).toMatch(
    new RegExp(`refused a write to ${data}/one.*${data} to .* writable`),
  );
  expect(await attention()).toEqual([]);
  await failure("mkdir ~/data/two");
  expect(await attention()).toMatchObject([{ text: expect.stringContaining(data) }]);
});

test("a turn is told of a refused write, and a second such turn raises attention", async ({ world }) => {
  const project = world.project();
  const data = world.home.write({ "data/input": "" }).path("data");
  const turn = `touch ~/data/new || true; until [ -s "$PFC_INBOX" ]; do sleep 0.05; done; cp "$PFC_INBOX" "$SHARED/told"`;
  await project.pfc(...runArgs(project, { turn }, ...GATE, "--lanes", "1", "-p", "budget.turns=2,repeats=1"));
  expect(world.shared.read("told")).toContain(`refused a write to ${data}/new`);
  expect((await project.status()).attention).toMatchObject([{ code: "write_refused" }]);
});

test("a sandbox that lets a forbidden read or write through stops the start", async ({ world }) => {
  const project = world.project();
  const start = async (script: string) => {
    world
      .folder("bin")
      .write({ bwrap: `#!/bin/sh\nwhile [ $# -gt 0 -a "$1" != -- ]; do shift; done; shift\n${script}\n` });
    return (await project.sh("PFC_ALLOW_UNCONFINED= pfc serve --eval ./bench.sh --goal min")).stderr;
  };
  expect(await start('exec "$@"')).toContain("let a command read a hidden file");
  expect(await start('"$@" >/dev/null')).toContain("let a command write outside its own folder");
  expect(await start("exit 0")).toContain("does not work here");
});
