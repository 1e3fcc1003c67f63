import * as z from "zod";
import { FLOW_ALIASES } from "../run/flow-names.ts";
import { Settings } from "./settings.ts";

/** The JSON Schema of pfc.yaml, for editors. */
export function settingsSchema(): object {
  const schema = z.toJSONSchema(Settings, {
    io: "input",
    target: "draft-7",
    override: ({ jsonSchema, path }) => {
      if (jsonSchema.type === "array") Object.assign(jsonSchema, { type: ["array", "string"] });
      if (path.at(-1) === "min_improvement") Object.assign(jsonSchema, { type: ["string", "number"] });
      if (path.at(-1) === "devices")
        Object.assign(jsonSchema, { type: ["array", "string", "number"], items: { type: ["string", "number"] } });
      if (path.at(-1) === "flow") jsonSchema.enum = Object.keys(FLOW_ALIASES);
    },
  });
  return { title: "pfc.yaml", ...schema };
}
