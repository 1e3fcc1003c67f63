import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { shellQuote } from "../text/words.ts";

// Checksums of files and folders. A shell script takes them, so that they are taken in the same way on this machine, in
// Git's hooks, and on a host that has no Node.

export interface Target {
  /** The key of its fingerprint. */
  name: string;
  /** Its absolute path, which may start with `~` and have `$VARIABLES` if `expands` is set. */
  path: string;
  expands?: boolean;
  /** A folder at this path is ignored. */
  fileOnly?: boolean;
  /** Paths inside the folder that are left out. */
  skip?: string[];
}

export interface Fingerprint {
  /** Changes whenever a file is written, even with the same bytes. It differs between two copies. */
  stamp: string;
  /** Of the files' names and contents. Beyond the limits below, of their names, sizes and modification times. */
  digest: string;
}

/** By the target's name. A target that does not exist has none. */
export type Fingerprints = Record<string, Fingerprint>;

/** Runs a script, and returns what it printed. */
export type Shell = (script: string) => Promise<string>;

const MOST_READ = { files: 20_000, bytes: 256 * 2 ** 20 };

/** Tools write these caches beside the code that they load. */
const CACHES = ["*/__pycache__", "*/node_modules/.cache", "*/node_modules/.vite", "*/node_modules/.vite-temp"];

/** Sets the flag and the formats for the machine's `stat`, which is GNU's, BusyBox's or BSD's. */
export const STAT_FORMATS = `if stat -c %s / >/dev/null 2>&1; then pfc_flag=-c pfc_plain='%s %y %n' pfc_full='%s %y %z %n'
else pfc_flag=-f pfc_plain='%z %Fm %N' pfc_full='%z %Fm %Fc %N'; fi`;

/** `look NUMBER PATH TEST KNOWN_STAMP PRUNING...` prints the number, the stamp and, if that is new, the digest. */
const LOOK = `export LC_ALL=C TZ=UTC0
for tool in find stat sort cksum awk; do command -v $tool >/dev/null || { echo "pfc needs $tool there" >&2; exit 1; }; done
${STAT_FORMATS}
look() {
  case $2 in /dev/*|/proc/*|/sys/*|[!/]*|'') return;; esac
  [ $3 "$2" ] || return 0
  ( number=$1 known=$4 top=./\${2##*/}; cd "\${2%/*}/" || exit 0; shift 4
    list() { find -L "$top" "$@" {} + 2>/dev/null | sort; }
    listed=$(list "$@" stat -L $pfc_flag "$pfc_full")
    show() { cat <<END
$listed
END
    }
    stamp=$(show | cksum) digest=
    if [ "$stamp" = "$known" ]; then :
    elif show | awk '{ sum += $1 } END { exit NR > ${MOST_READ.files} || sum > ${MOST_READ.bytes} }'; then digest=$(list "$@" cksum | cksum)
    else digest=$(list "$@" stat -L $pfc_flag "$pfc_plain" | cksum); fi
    echo "pfc-look $number:$stamp:$digest" )
}`;

/** The path as a word of the script. A variable that `env` lacks is left to the shell. */
function wordFor({ path, expands }: Target, env: NodeJS.ProcessEnv): string | undefined {
  if (!expands) return shellQuote(path);
  const pieces = path.replace(/^~(?=\/)/, () => "$HOME").split(/\$\{?([A-Za-z_]\w*)\}?/);
  // A variable that holds no path may hold a secret, which must not be written into a script.
  if (pieces[0] === "" && env[pieces[1] ?? ""]?.startsWith("/") === false) return undefined;
  const quoted = (piece: string, at: number): string => {
    const text = at % 2 === 0 ? piece : env[piece];
    return text === undefined ? `"$${piece}"` : shellQuote(text);
  };
  return pieces.map(quoted).join("");
}

/** `known` spares the reading of files that have not been written since. */
export function fingerprintScript(targets: Target[], known: Fingerprints, env: NodeJS.ProcessEnv): string {
  const lines = targets.flatMap((target, number) => {
    const { name, fileOnly, skip = [] } = target;
    const word = wordFor(target, env);
    const inside = skip.map((path) => `./*/${path.replace(/[\\*?[]/g, "\\$&")}`);
    const pruning = fileOnly ? [] : [...CACHES, ...inside].map((glob) => `-path ${shellQuote(glob)} -prune -o`);
    const words = [number, word, fileOnly ? "-f" : "-e", shellQuote(known[name]?.stamp ?? ""), ...pruning];
    return word ? [`look ${words.join(" ")} -type f -exec`] : [];
  });
  return `${[LOOK, ...lines].join("\n")}\n`;
}

export function readFingerprints(names: string[], known: Fingerprints, printed: string): Fingerprints {
  return Object.fromEntries(
    [...printed.matchAll(/^pfc-look (\d+):(.+):(.*)$/gm)].map(([, number, stamp = "", digest]) => {
      const name = names[Number(number)] ?? "";
      return [name, { stamp, digest: digest || (known[name]?.digest ?? "") }];
    }),
  );
}

export const localShell: Shell = async (script) => {
  const running = promisify(execFile)("/bin/sh", ["-s"], { cwd: "/", env: { PATH: process.env.PATH } });
  running.child.stdin?.on("error", () => {}).end(script);
  return (await running).stdout;
};

export async function takeFingerprints(
  targets: Target[],
  known: Fingerprints = {},
  shell: Shell = localShell,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Fingerprints> {
  if (targets.length === 0) return {};
  const printed = await shell(fingerprintScript(targets, known, env));
  return readFingerprints(
    targets.map(({ name }) => name),
    known,
    printed,
  );
}

export function digestsOf(prints: Fingerprints): Record<string, string> {
  return Object.fromEntries(Object.entries(prints).map(([name, { digest }]) => [name, digest]));
}
