/** For `git log -i -E --grep`: the words with which a commit closes an issue on GitHub, Gitea or GitLab. */
export const CLOSES_AN_ISSUE = "(clos|fix|resolv|implement)[a-z]*:? +[^ ]*([#!]|GH-|/issues/)[0-9]";

const SPECIAL = [
  // "Fixes #3" closes an issue. So does GH-3, and !3 on Gitea and GitLab.
  /[#!](?=\d)/,
  /\bGH-(?=\d)/,
  /\/(?:issues|pulls?|merge_requests|discussions)\/(?=\d)/,
  /(?<![a-z\d])@(?=\w)/,
  // Commands to the forge's CI, and credit to a person.
  /\[(?=(?:skip[ -](?:ci|actions)|(?:ci|actions)[ -]skip|no ci)\])/,
  /\bco-authored-by(?=:)/,
];
const ANY_SPECIAL = new RegExp(SPECIAL.map(({ source }) => source).join("|"), "gi");

/** An agent's text, for a commit or a pull request. It reads the same, but a forge finds no issue or person in it. */
export function inert(text: string): string {
  return text.replace(ANY_SPECIAL, "$&\u200b");
}
