import type { Folder, World } from "./world.ts";

const HELPERS = String.raw`
set -e
N=${"${PFC_LANE#lane-}"}
FILE=$(echo "a b c" | cut -d' ' -f"${"${N:-1}"}").cost
NAME=${"${PFC_LANE:-$PFC_PURPOSE}"}-${'${PFC_TURN:-$(ls "$SHARED" | grep -c "^$PFC_PURPOSE-.*prompt" || true)}'}
cat > "$SHARED/$NAME.prompt"
cp "$PFC_CONTEXT" "$SHARED/$NAME.json"
say() { printf '%s' "$1" > "$PFC_REPLY"; }
report() { say "{\"status\":\"$1\",\"summary\":\"$2\"$3}"; }
await() { until [ -e "$SHARED/$1" ]; do sleep 0.05; done; }
signal() { echo "$1" | pfc checkpoint; }
submit() {
  git commit -qam "Turn $PFC_TURN"
  local said status=0
  said=$(git push -q -o ready "$@" origin "HEAD:$PFC_LANE/turn-$PFC_TURN" 2>&1) || status=$?
  echo "$said" >&2
  PR=$(echo "$said" | sed -n 's/.*pull request #\([0-9]*\) is ready.*/\1/p')
  return $status
}
improve() { echo $(($(cat "$FILE") - 10)) > "$FILE"; submit "$@"; }
decided() {
  local id=$PR; PR=
  [ -n "$id" ] || id=$(pfc pr list | grep " $PFC_LANE/" | tail -1 | cut -d' ' -f1)
  pfc pr show "$id" --wait
}
mission() { printf '{"title":"%s","objective":"Do %s","success_criteria":["It is done"]%s}' "$1" "$1" "$2"; }
plan() {
  lanes=$(sed -n '/^  "lanes": \[/,/\]/p' "$PFC_CONTEXT" | grep -o 'lane-[0-9]*')
  say "{\"lanes\":[$(for lane in $lanes; do echo "{\"lane\":\"$lane\",\"mission\":$(mission "idea of $lane")}"; done | paste -sd,)]$1}"
}
# Answers an audit. $1 is JavaScript that gives the verdict for "lane".
verdicts() {
  node -e 'const { audit } = require(process.env.PFC_CONTEXT), mission = (title) => ({ title, objective: title, success_criteria: [] });
    console.log(JSON.stringify({ audit_id: audit.id, revision: audit.revision, lanes: audit.targets.map((lane) => ({ lane, reason: "as the evidence shows", verdict: "continue", ...eval("(" + process.argv[1] + ")") })) }))' "${"${1:-{\\}}"}" > "$PFC_REPLY"
}
`;

export interface Script {
  prepare?: string;
  plan?: string;
  turn?: string;
  audit?: string;
  review?: string;
}

/** Writes a `cmd` agent in bash, and returns its path. It keeps each prompt and context in the shared folder. */
export function agentProgram(
  world: World,
  { prepare = "false", plan = "plan", turn = "improve", audit = "verdicts", review = "false" }: Script = {},
) {
  const body = `case $PFC_PURPOSE in\nprepare) ${prepare}\n;;\nplan) ${plan}\n;;\nturn) ${turn}\n;;\naudit) ${audit}\n;;\nreview) ${review}\n;;\nesac\n`;
  return world
    .folder()
    .write({ agent: `#!/bin/bash\n${HELPERS}\n${body}` })
    .path("agent");
}

export function runArgs(project: Folder, script: Script, ...args: string[]) {
  const agent = `cmd/${agentProgram(project.world, script)}`;
  return ["run", "lower the cost", "-a", agent, "-p", "lanes=3", ...project.world.flags, ...args];
}

export function promptOf(world: World, name: string) {
  return world.shared.read(`${name}.prompt`);
}

export function contextOf(world: World, name: string) {
  return JSON.parse(world.shared.read(`${name}.json`));
}
