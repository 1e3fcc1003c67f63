import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { createProgram } from "../../cli/program.ts";
import { CATALOGUE } from "../../flows/registry.ts";
import { keysOf } from "../../settings/resolve.ts";
import { ROOT } from "../support/programs.ts";

const { commands } = createProgram("0");
const PAGES = ["README.md", ...readdirSync(`${ROOT}/docs`, { recursive: true }).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md"),
);
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");

test("every command has an example in its help", () => {
  for (const command of commands.flatMap((one) => [one, ...one.commands])) {
    const parts = [];
    command.configureOutput({ writeOut: (text) => parts.push(text) }).outputHelp();
    expect(parts.join("")).toMatch(/Example:\n.*pfc /);
  }
});

test("the manual's reference names every command and every setting, each in full", () => {
  const manual = PAGES.filter((page) => /commands|settings|flows\/|bridge/.test(page))
    .map(read)
    .join("");
  expect(
    commands.map((command) => command.name()).filter((name) => !new RegExp(`\`pfc ${name}[ \`]`).test(manual)),
  ).toEqual([]);
  expect(keysOf(CATALOGUE.schema, "").filter((key) => !manual.includes(`\`${key}\``))).toEqual([]);
});

test("every link and source path in the manual leads somewhere", () => {
  const broken = PAGES.flatMap((page) => [
    ...[...read(page).matchAll(/\]\((?!http|#)([^)#]+)/g)].map(([, path]) => join(dirname(page), path)),
    ...[...read(page).matchAll(/`([a-z/-]+\/[a-z-]+\.ts)`/g)].map(([, path]) => path),
  ]).filter((path) => !existsSync(join(ROOT, path)));
  expect(broken).toEqual([]);
});

test("every link to a section of the manual names one of that page's headings", () => {
  const anchorsOf = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)#([^)]+)\)/g)]
      .filter(([, path, anchor]) => !anchorsOf(path ? join(dirname(page), path) : page).includes(anchor))
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("init and doctor take each flag of run that sets a setting", () => {
  const flagsOf = (name: string) => commands.find((command) => command.name() === name).options.map(({ long }) => long);
  const notSettings = ["--json", "--from", "--detach", "--resume", "--after", "--task-file", "--in-place", "--env"];
  for (const name of ["init", "doctor"])
    expect(flagsOf("run").filter((flag) => !notSettings.includes(flag) && !flagsOf(name).includes(flag))).toEqual([]);
});
