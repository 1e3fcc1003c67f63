import * as z from "zod";
import type { Settings } from "./settings.ts";
import { COMMON } from "./settings.ts";
import { choice } from "./types.ts";

/** What a flow adds to the settings. */
export interface FlowEntry {
  name: string;
  /** Each, like the name, is also accepted after `official/`. */
  aliases: string[];
  settings: z.ZodRawShape;
  /** Its own default for the number of lanes. */
  lanes?: number;
  traits(settings: Settings): { gated: boolean; workspaceLane?: string };
}

/** Every setting that there is, given the flows. The first flow is the default. */
export class Catalogue {
  readonly spellings: Record<string, string>;
  readonly schema: z.ZodObject;

  constructor(readonly flows: [FlowEntry, ...FlowEntry[]]) {
    const [first, ...others] = flows;
    const spelled = flows.flatMap(({ name, aliases }) =>
      [name, ...aliases].flatMap((word) => [
        [word, name],
        [`official/${word}`, name],
      ]),
    );
    this.spellings = Object.fromEntries(spelled);
    const flow = choice([first.name, ...others.map(({ name }) => name)], this.spellings)
      .default(first.name)
      .describe("The flow.");
    this.schema = z.strictObject(Object.assign({ ...COMMON, flow }, ...flows.map(({ settings }) => settings)));
  }
}

/** A schema without its default, and without being optional. */
export function inner(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodDefault || schema instanceof z.ZodOptional ? inner(schema.unwrap()) : schema;
}

/** Whether giving this setting again in one `-p` adds to it. */
export function isList(key: string): boolean {
  const schema = Object.entries(COMMON).find(([name]) => name === key)?.[1];
  const type = schema && inner(schema);
  return type instanceof z.ZodPipe && type.out instanceof z.ZodArray;
}
