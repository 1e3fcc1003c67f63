// Where programs keep things in a home. All paths start at the home.

const under = (folder: string, names: string): string[] => names.split(/\s+/).map((name) => `${folder}${name}`);

/** Folders that hold the files of many programs. They are never shown whole. */
export const MIXED: string[] = [
  ...under("", ".config .cache .local .local/share .local/state Downloads snap Library Library/Caches"),
  "Library/Application Support",
];

/** Installed compilers, interpreters and their libraries. */
export const TOOLCHAINS: string[] = [
  ...under(
    ".",
    `asdf bun cabal conda deno dotnet elan espressif ghcup goenv jdks jenv juliaup linuxbrew micromamba nimble
    nix-profile nodenv npm-global nvm opam pixi platformio pyenv rbenv rustup rvm rye sdkman swiftly virtualenvs volta
    tool-versions python-version Rprofile conan2/profiles conan2/remotes.json`,
  ),
  ...under(".local/", "bin include lib libexec opt pipx"),
  ...under(".local/share/", "coursier fnm gem hatch mamba mise pdm pipx pnpm uv/python uv/tools virtualenvs"),
  ...under(".config/", "ccache git/attributes git/ignore mise"),
  ...under("Library/", "Android Developer Java Python R pnpm Caches/ms-playwright"),
];

/** Downloaded packages and models. Their tools take locks there, and add what a project lacks. */
export const STORES: string[] = [
  ...under(
    "",
    "go .cargo .m2 .gradle .ivy2 .sbt .gem .nuget .julia .stack .conan2/p .pub-cache .hex/packages .mix .keras",
  ),
  ...under(".cache/", "huggingface torch whisper puppeteer ms-playwright coursier"),
];

/** Settings that a toolchain needs, and that may hold a login too. */
export const SETTINGS: string[] = [
  ...under(".", "gitconfig npmrc yarnrc yarnrc.yml bunfig.toml condarc gemrc bazelrc pip/pip.conf"),
  ...under(".", "cabal/config cargo/config.toml cargo/config m2/settings.xml gradle/gradle.properties"),
  ...under(".config/", "git/config pip/pip.conf uv/uv.toml go/env pypoetry/config.toml"),
];

/** These stay hidden where something would show them: a variable that names one, a symlink, or a folder on PATH. */
export const CREDENTIALS: string[] = [
  ...under(".", "ssh gnupg aws azure kube oci password-store git-credentials netrc pgpass pypirc vault-token env"),
  ...under(
    ".",
    "docker/config.json fly/config.yml m2/settings-security.xml nuget/NuGet terraform.d julia/servers stack/upload",
  ),
  ...under(".", "bashrc bash_profile profile zshrc zshenv zprofile bash_history zsh_history"),
  ...under(".config/", "gh glab-cli tea hub gcloud rclone op containers/auth.json git/credentials"),
  ...under(".local/share/", "keyrings kwalletd"),
  "Library/Keychains",
];

/** The variable that moves each of these elsewhere. */
export const MOVED_BY: Record<string, string> = {
  ".config": "XDG_CONFIG_HOME",
  ".cache": "XDG_CACHE_HOME",
  ".local/share": "XDG_DATA_HOME",
  ".cache/huggingface": "HF_HOME",
  ".cargo": "CARGO_HOME",
  ".gradle": "GRADLE_USER_HOME",
  ".gitconfig": "GIT_CONFIG_GLOBAL",
  ".npmrc": "NPM_CONFIG_USERCONFIG",
  ".config/pip/pip.conf": "PIP_CONFIG_FILE",
  go: "GOPATH",
};

/** A plain folder whose name says that it is for secrets. */
export const PRIVATE_FOLDER: RegExp = /secret|credential|password|private|(^|[\W_])(keys?|tokens?|vault)$/i;
/** What a tool calls the file with its login, at the top of its own folder. */
export const LOGIN_FILE: RegExp = /^\.?(credentials?|(\w+_)?tokens?|auth|secrets?)(\.(json|toml|ya?ml|xml|ini|txt))?$/i;
