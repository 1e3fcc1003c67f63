#!/usr/bin/env bash
# Installs the committed pfc globally, under a scratch prefix, from a tarball and from a Git URL, and runs the demo from each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
  mkdir -p "$scratch/$1/tmp" && cd "$scratch/$1"
  npm install --global --prefix "$PWD/prefix" --loglevel=error --no-audit --no-fund --prefer-offline "$2"
  export PFC_HOME="$scratch/$1/state" TMPDIR="$scratch/$1/tmp" PATH="$PWD/prefix/bin:$PATH"
  pfc demo --json > report.json 2> demo.log &
  local demo=$!
  until grep -qs "planned" demo.log; do
    kill -0 "$demo" || { cat demo.log; exit 1; }
    sleep 0.2
  done
  node --input-type=module -e '
    const [id] = fs.readdirSync("state/runs");
    const { url, token } = JSON.parse(fs.readFileSync(`state/runs/${id}/private/server.json`, "utf8"));
    for (const path of ["/", "/app.js", "/app.css", "/metrics"]) {
      assert.equal((await fetch(url + path, { headers: { authorization: `Bearer ${token}` } })).status, 200, path);
    }'
  wait "$demo"
  node -e 'const { merges, best, baseline } = require("./report.json"); assert(merges.length >= 3 && best < baseline.score)'
  git clone -q "$(node -p 'require("./report.json").repo')" result
  echo "From the $1: $(cd result && pfc verify | grep Verified)"
}

# Packing builds pfc again. That happens in a clone, so that tests can use the project's own build meanwhile.
git clone -q "$root" "$scratch/source" && ln -s "$root/node_modules" "$scratch/source/node_modules"
(cd "$scratch/source" && npm pack --silent --pack-destination "$scratch" > /dev/null)
(check tarball "$scratch"/*.tgz) &
tarball=$!
(check repository "git+file://$root#$(git -C "$root" rev-parse HEAD)")
wait "$tarball"
