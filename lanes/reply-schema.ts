import * as z from "zod";
import { type Purpose, REPLIES } from "../run/team/replies.ts";

type Schema = z.core.JSONSchema.BaseSchema;

export function replySchema(purpose: Purpose): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(REPLIES[purpose], { target: "draft-7" });
  return schema;
}

/** OpenAI's strict form: every property required, the optional ones nullable, and no oneOf. */
export function strictSchema({
  oneOf,
  anyOf = oneOf,
  properties,
  required,
  items,
  minLength: _,
  ...rest
}: Schema): Schema {
  const strict: Schema = rest;
  if (anyOf) strict.anyOf = anyOf.map(strictSchema);
  if (items) strict.items = strictSchema(items as Schema);
  if (!properties) return strict;
  const parts = Object.entries(properties).map(([name, part]): [string, Schema] => {
    const inner = strictSchema(part as Schema);
    return [name, required?.includes(name) ? inner : { anyOf: [inner, { type: "null" }] }];
  });
  return {
    ...strict,
    properties: Object.fromEntries(parts),
    required: Object.keys(properties),
    additionalProperties: false,
  };
}
