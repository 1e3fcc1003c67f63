import { findRun } from "../../../run/store/folder.ts";
import { Role, Tokens } from "../../../run/store/tokens.ts";
import { UsageError } from "../../../text/errors.ts";
import { table } from "../../../text/words.ts";
import { printData } from "../../output.ts";
import type { RunOption } from "../../reach.ts";

function tokensOf({ run }: RunOption): Tokens {
  return new Tokens(findRun(run).tokens);
}

export function add(name: string, options: RunOption & { role: string }): void {
  const role = Role.safeParse(options.role.toLowerCase()).data;
  if (!role) throw new UsageError(`--role must be one of ${Role.options.join(", ")}.`);
  printData(options, { name, role, token: tokensOf(options).add(name, role) }, ({ token }) => token);
}

export function list(options: RunOption): void {
  printData(
    options,
    tokensOf(options).list(),
    (tokens) =>
      table(tokens.map(({ name, role, created }) => [name, role, created])) ||
      "There are no tokens. Make one with: pfc token add NAME",
  );
}

export function revoke(name: string, options: RunOption): void {
  tokensOf(options).revoke(name);
  printData(options, { revoked: name }, () => `The token of ${name} no longer works.`);
}
