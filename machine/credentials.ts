import type { Env } from "../platform/git/git.ts";

// Telling a credential from other text: in the owner's variables, and in the settings of their tools.

const SECRET_NAME =
  /(^|_)(SECRETS?|CREDENTIALS?|CREDS|APIKEY|PASSPHRASE|WEBHOOK|COOKIE|JWT|DSN|CONNECTION_STRING|ACCESS_KEY|API_KEY|PRIVATE_KEY)(_|$)|(TOKEN|PASSWORD|PASSWD)(_|$)|^(OP|BW)_SESSION/i;
/** These words have other uses, as in SORT_KEY=name, so they count only before a value as long as a secret. */
const DOUBTFUL_NAME = /(^|_)(KEY|KEY_BASE|PASS|PAT|AUTH|AUTH_CONFIG)$|_PWD$|^SSHPASS$/i;
const SHORTEST_SECRET = 8;
const SWITCH = /^(\d{0,3}|true|false|yes|no)$/i;
/** These hold no secret, but lead to one, or to a program outside the sandbox that would use one. */
const LEADS_TO_SECRET =
  /^(SSH_AUTH_SOCK|GPG_AGENT_INFO|GNUPGHOME|KRB5CCNAME|KUBECONFIG|NETRC|PG(PASS|SERVICE)FILE|XAUTHORITY|TMUX|DBUS_SESSION_BUS_ADDRESS|VSCODE_GIT_IPC_HANDLE|(DOCKER|RCLONE|CLOUDSDK)_CONFIG|(GH|AZURE)_CONFIG_DIR|AWS_CONFIG_FILE|DOCKER_CERT_PATH|REGISTRY_AUTH_FILE)$/;
const SECRET_VALUE =
  /(?<![\w/.-])(gh[pousr]_\w{20}|github_pat_|glpat-|sk-[\w-]{20}|[sr]k_live_|xox[a-z]-|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30}|hf_[a-zA-Z]{30}|npm_[a-zA-Z\d]{30}|pypi-Ag|eyJ[\w-]{10,}\.eyJ)|PRIVATE KEY-----|hooks\.slack\.com\/|discord\.com\/api\/webhooks|\b(authorization:|password=)\s*\S/i;
/** The login in a URL. Over HTTP a token may stand there alone, while ssh://git@host is no secret. */
const URL_LOGIN = /(?<=\bhttps?:\/\/)[^\s/"']+@|(?<=:\/\/)[^\s/:@"']*:[^\s/"']+@/g;

/** What a command gets of a variable: its value, the value without a login, or nothing. */
function harmlessPart(name: string, value: string): string | undefined {
  // Nothing reaches the network without its proxy's login.
  if (/proxy$/i.test(name) || SWITCH.test(value)) return value;
  if (SECRET_NAME.test(name) || LEADS_TO_SECRET.test(name)) return undefined;
  if (DOUBTFUL_NAME.test(name) && value.length >= SHORTEST_SECRET) return undefined;
  // The address stays: with no address for its private index, pip would take a namesake from the public one.
  const bare = value.replace(URL_LOGIN, "");
  if (!SECRET_VALUE.test(bare)) return bare;
  // Git fails if one of its numbered variables is missing.
  return name.startsWith("GIT_CONFIG_VALUE_") ? "" : undefined;
}

export interface Sorted {
  env: Env;
  /** The variables that were left out or cut, with their full values. */
  withheld: Env;
}

/** Takes the credentials out of `env`. Those `passed` stay, and those `known` go whatever they look like. */
export function withholdFrom(env: Env, passed: (name: string) => boolean, known: (name: string) => boolean): Sorted {
  const sorted: Sorted = { env: {}, withheld: {} };
  for (const [name, value = ""] of Object.entries(env)) {
    const given = passed(name) ? value : known(name) ? undefined : harmlessPart(name, value);
    if (given !== undefined) sorted.env[name] = given;
    if (given !== value) sorted.withheld[name] = value;
  }
  return sorted;
}

const SECRET_LINE =
  /^[^=]*(token|passw(or)?d|passphrase|secret|_auth|authident|api_?key|[._]key|smtppass|extraheader|helper)[\w.-]*["']?\s*[=:]/i;
const SECRET_ELEMENT = /<([\w.-]*(?:password|passphrase|privateKey|token|secret|httpHeaders)[\w.-]*)>[\s\S]*?<\/\1>/gi;

/** A tool's settings without its logins, so that mirrors and other choices still hold. */
export function withoutLogins(settings: string, env: Env): string {
  if (settings.trimStart().startsWith("<")) return settings.replace(SECRET_ELEMENT, "").replace(URL_LOGIN, "");
  const takesGivenVariable = (line: string): boolean => Boolean(env[/\$\{(\w+)\}["']?\s*$/.exec(line)?.[1] ?? ""]);
  return settings
    .split("\n")
    .map((line) => (/^[^=:]*proxy\s*[=:]/i.test(line) ? line : line.replace(URL_LOGIN, "")))
    .filter((line) => takesGivenVariable(line) || !(SECRET_LINE.test(line) || SECRET_VALUE.test(line)))
    .join("\n");
}
