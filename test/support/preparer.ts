import type { World } from "./world.ts";

/** The program is lib.sh, with an exact cost. Its one test covers one input. */
export const UNMEASURED = {
  "a.cost": null,
  "b.cost": null,
  "c.cost": null,
  "bench.sh": null,
  "lib.sh": "COST=100\nanswer() {\n  echo $(($1 * 2))\n}\n",
  "test.sh": '. ./lib.sh; [ "$(answer 0)" = 0 ]\n',
};

const HARNESS = String.raw`
mkdir -p .pfc/trials .pfc/holdout
echo '. ./lib.sh; echo "cost $COST"' > .pfc/bench.sh
echo '. ./lib.sh; answer $((PFC_SEED + 1))' > .pfc/same.sh
echo '. ./lib.sh; echo "cost $((COST * 7777000))" # UNSEEN-GENERATOR' > .pfc/holdout/run.sh
trial() { sed -i "$2" lib.sh; git diff lib.sh > ".pfc/trials/$1.patch"; git checkout -q lib.sh; }
for n in 3 4 5; do trial wrong-$n "s/=100/=50/; s/\* 2/* $n/"; done
trial slow "s/=100/=200/"
trial cache "s/=100/=100 CACHE=/"
CHECK="sh test.sh"`;

const REPLY = String.raw`say "{\"summary\":\"It counts the cost.\",\"cost_usd\":1,\"settings\":{\"eval\":\"sh .pfc/bench.sh\",\"goal\":\"min\",\"check\":\"$CHECK\",\"same\":\"sh .pfc/same.sh\",\"holdout\":\"sh .pfc/holdout/run.sh\"}}"`;

/** A preparer that writes a sound evaluator for UNMEASURED, and then in its nth session runs the nth of `faults`. */
export function preparing(...faults: string[]) {
  const cases = faults.map((fault, at) => `prepare-${at}) ${fault}\n;;`).join("\n");
  return `ls -R .pfc > "$SHARED/$NAME.files" 2>&1 || true\n${HARNESS}\ncase $NAME in\n${cases}\nesac\n${REPLY}`;
}

export const sessionsOf = (world: World) =>
  [0, 1, 2, 3, 4].filter((n) => world.shared.has(`prepare-${n}.prompt`)).length;
