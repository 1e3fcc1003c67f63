import { expect } from "vitest";
import { promptOf, runArgs } from "../support/agents.ts";
import { Forge } from "../support/forge.ts";
import { test } from "../support/test.ts";
import { GATE } from "../support/world.ts";

// Every lane goes through the same ideas in the same order, and takes the first that the answer does not mention.
const CHOOSE = `for idea in unroll memoize vectorize inline prefetch batch; do
    heard=$(echo "$idea" | pfc checkpoint 2>&1); [ -z "$DEAF" ] || heard=""
    case $heard in *"$idea"*) echo "still choosing" | pfc checkpoint 2>/dev/null; continue;; esac
    break
  done
  echo "$idea" >> "$SHARED/built"; report progress "built $idea"`;

test.for([
  ["", 6],
  ["1", 1],
] as const)("with DEAF=%s, three lanes build %d different ideas in six turns", async ([deaf, different], { world }) => {
  world.env.DEAF = deaf;
  // One at a time, since two that pass each other in mid-choice would both give way.
  const turn = `until mkdir "$SHARED/choosing" 2>/dev/null; do sleep 0.02; done; ${CHOOSE}; rmdir "$SHARED/choosing"`;
  const project = world.project();
  await project.pfc(...runArgs(project, { turn }, ...GATE, "-p", "budget.turns=2"));
  const built = world.shared.read("built").trim().split("\n");
  expect([built.length, new Set(built).size]).toEqual([6, different]);
});

test("a lane hears once that main has moved, on a command and on a push, and finds another lane's tool", async ({
  world,
}) => {
  const turn = `if [ $N = 1 ]; then
      [ $PFC_TURN = 1 ] || exit 0
      await ready; pfc artifact put bench.sh --about "Searches the tile sizes"
      echo 10 > a.cost; submit -o title=Tiles; decided; touch "$SHARED/one"; await asked
      git pull -q origin main; echo 90 > c.cost; git commit -qam More; git push -q -o ready origin HEAD:lane-1/more; decided; touch "$SHARED/two"
    elif [ $PFC_TURN = 1 ]; then
      echo 50 > a.cost; touch "$SHARED/ready"; await one
      pfc history tile sizes > "$SHARED/found" 2> "$SHARED/first"; pfc artifact list > "$SHARED/list" 2> "$SHARED/second"
      touch "$SHARED/asked"; await two; git commit -qam Mine; git push origin HEAD:lane-2/mine 2> "$SHARED/push"
    fi`;
  const plan = `plan ',"groundwork":{"lane":"lane-1","what":"the tiling"},"one_file":"a.cost"'`;
  const project = world.project();
  await project.pfc(...runArgs(project, { turn, plan }, ...GATE, "--lanes", "2", "-p", "budget.turns=2"));
  const [first, second, push, found, list] = ["first", "second", "push", "found", "list"].map((name) =>
    world.shared.read(name),
  );
  expect([first, second]).toEqual([
    expect.stringMatching(/now scores 210: "Tiles" from lane-1\. It changed a\.cost, as you have/),
    "",
  ]);
  expect(push).toMatch(/now scores 200: .* It touches none/);
  for (const text of [found, list, promptOf(world, "lane-2-2")]) expect(text).toContain("Searches the tile sizes");
  expect(promptOf(world, "lane-2-1")).toMatch(/Leave this to lane-1.*the tiling\n- All lanes work in a\.cost/);
});

test("a stalled lane is sent to a loser of the history, climbs from it without another audit, and lands the best", async ({
  world,
}) => {
  // Main is a hill of 300. The loser "Rewrite" starts at 500, and gains 60 with each step.
  const turn = `if [ $PFC_TURN = 1 ]; then echo 300 > b.cost; git commit -qam Rewrite; pfc evaluate; git reset -q --hard origin/main
    elif [ $PFC_TURN = 2 ]; then echo old > notes
    else [ ! -e notes ]; git show "$(git branch --list 'before-*' --format='%(refname)'):notes" > "$SHARED/kept"
      echo $(($(cat b.cost) - 60)) > b.cost; git commit -qam "Step $PFC_TURN"
      if pfc evaluate 2>> "$SHARED/advice" | grep -q '"improves":true'; then git push -q -o ready origin HEAD:lane-1/top; decided; fi
    fi`;
  const audit = `verdicts '{ verdict: "redirect", replacement: { ...mission("Go on"), start_from: require(process.cwd() + "/losers.json")[0].id } }'`;
  const project = world.project();
  const { json, stderr } = await project.pfc(
    ...runArgs(project, { turn, audit }, ...GATE, "-f", "mission", "--lanes", "1", "--json"),
    ...["-p", "budget.turns=6,max_turns_without_outcome=2"],
  );
  expect([json.best, json.did_not_work, world.shared.read("kept")], stderr).toEqual([260, [], "old\n"]);
  expect(await project.events("audit_opened")).toMatchObject([{ triggers: ["stall"] }]);
  expect(world.shared.read("advice")).toContain("better than its own last step, 500");
  expect(promptOf(world, "lane-1-5")).toMatch(
    /## Behind main, but getting better\n\n.*"Step 4".*than its own last step, 440/,
  );
});

test("pfc evaluate answers for the main that there is when it ends", async ({ world }) => {
  const bench =
    "#!/bin/sh\nif [ $(cat a.cost) = 50 ]; then touch $SHARED/began; until [ -e $SHARED/go ]; do sleep 0.05; done; fi\ncat a.cost\n";
  const forge = await Forge.serve(world, { "bench.sh": bench }, "-p", "eval_concurrency=2");
  const [slow, quick] = await forge.lanes(2);
  slow.commit({ "a.cost": "50\n" });
  const asked = slow.pfc("evaluate");
  await expect.poll(() => world.shared.has("began")).toBe(true);
  await quick.propose({ "a.cost": "10\n" });
  world.shared.write({ go: "" });
  const { json, stderr } = await asked;
  expect(json).toMatchObject({ score: 50, main_score: 10, improves: false, conflicts: ["a.cost"] });
  expect(stderr).toContain("No improvement: main has moved on to 10");
});

test("with tiebreak, less code lands at the same score, and pfc verify agrees", async ({ world }) => {
  const files = { "old.txt": "1\n2\n3\n", ".gitattributes": "*.txt binary\n" };
  const forge = await Forge.serve(world, files, "-p", "tiebreak=pfc.lines");
  const ada = await forge.lane();
  expect(await ada.propose({ "old.txt": "1\n2\n3\n4\n5\n" })).toMatchObject({
    cause: "worse",
  });
  expect(await ada.fresh().propose({ "old.txt": null, "a.cost": "101\n" })).toMatchObject({ cause: "worse" });
  ada.fresh().commit({ "old.txt": "1\n" });
  expect((await ada.pfc("evaluate")).json.improves).toBe(true);
  expect(await ada.propose()).toMatchObject({
    state: "merged",
    reason: "the same score, and pfc.lines 7 against main's 9",
  });
  expect((await forge.project.pfc("verify")).code).toBe(0);
});

test("the lanes' gains add up to the run's, through a rewrite, a displacement and a revert", async ({ world }) => {
  // Each lane starts from the baseline, and lands after the one before it.
  const turn = `git fetch -q; [ $N = 1 ] || await "landed-$((N - 1))"
    case $N in 1) echo 90 > a.cost;; 2) echo 80 > a.cost; echo 95 > b.cost;; 3) echo 50 > a.cost;; 4) echo 93 > c.cost;; esac
    submit; decided; touch "$SHARED/landed-$N"`;
  const project = world.project();
  await project.pfc(
    ...runArgs(
      project,
      { turn: `await "start-$N" & touch "$SHARED/start-$N"; for n in 1 2 3 4; do await start-$n; done; ${turn}` },
      ...GATE,
      "--lanes",
      "4",
      "-p",
      "budget.turns=1",
    ),
  );
  await project.pfc("revert", "4", "--reason", "unfair");
  const { lanes, merges, best } = (await project.pfc("report", "--json")).json;
  expect([best, lanes.map(({ gain }) => gain)]).toEqual([250, [10, 15, 25, 0]]);
  expect(merges.map(({ superseded_by }) => superseded_by)).toEqual([2, 3, null, null, null]);
  // Only lane 2 has something left to bring back.
  expect((await project.events("main_moved")).map(({ overtaken }) => overtaken?.length)).toEqual([
    undefined,
    1,
    0,
    undefined,
    undefined,
  ]);
  expect((await project.pfc("report")).stdout).toContain("3 merges, 1 taken out by you");
});

test("rival designs race: the displaced one keeps its line, grows past main, and shows where it was better", async ({
  world,
}) => {
  const design = `design() { echo $1 > a.cost; echo $2 > b.cost; git commit -qam "Design $1 $2"; }
    land() { git push -q -o ready origin HEAD:$PFC_LANE/$PFC_TURN; decided; }`;
  const turn = `${design}
    case $N-$PFC_TURN in
    1-1) await up; design 20 90; land; touch "$SHARED/first"; await second;;
    2-1) echo draft > engine.c; signal "One engine"; touch "$SHARED/up"; await first; rm engine.c
      design 60 30; pfc evaluate 2> "$SHARED/conflict"; land; touch "$SHARED/second"; await looked;;
    1-2) cat a.cost > "$SHARED/kept"; design 20 80; pfc evaluate 2> "$SHARED/behind"
      design 20 75; echo draft > table.c; pfc evaluate -- cat table.c 2> "$SHARED/draft"; git status -s > "$SHARED/status"
      signal Tables; touch "$SHARED/looked"; await read; rm table.c; pfc evaluate 2> "$SHARED/climb"; design 20 40; land;;
    2-2) signal Polish 2> "$SHARED/others"; touch "$SHARED/read";;
    esac`;
  const plan = `plan; sed -i 's/"title"/"rival":true,&/g' "$PFC_REPLY"`;
  const bench = '#!/bin/sh\necho "METRIC load_a=$(cat a.cost)"; echo "METRIC load_b=$(cat b.cost)"\n';
  const project = world.project({ "bench.sh": bench });
  const settings = ["--lanes", "2", "-p", "budget.turns=2", "-p", "primary=sum(load_*)", "--json"];
  const { json, stderr } = await project.pfc(...runArgs(project, { turn, plan }, ...GATE, ...settings));
  const read = (name: string) => world.shared.read(name);
  expect([json.best, read("kept")], stderr).toEqual([60, "20\n"]);
  expect(read("conflict")).toMatch(/^pfc: About commit \w+: It conflicts with main in a\.cost, b\.cost, as a rival/);
  expect(read("climb")).toContain("still better than its own last step, 100");
  expect(read("behind") + read("climb")).not.toContain("merge origin/main");
  expect([read("draft"), read("status")]).toEqual([expect.stringContaining("draft"), "?? table.c\n"]);
  expect(read("others")).toMatch(/lane-1 +Tables +\[changed: b\.cost, table\.c\]/);
  expect(promptOf(world, "lane-1-2")).toMatch(/This is a rival design[\s\S]*has taken its place on main/);
  const winner = promptOf(world, "lane-2-2");
  expect(winner).not.toContain("This is a rival design");
  expect(winner).toContain("Changed in its clone, and not merged: b.cost, table.c");
  expect(winner).toContain("Main's workloads: load_a 60 (-40%); load_b 30 (-70%)");
  expect((await project.status()).cost_unknown).toEqual([expect.stringMatching(/^cmd\//)]);
});
