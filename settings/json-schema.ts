import * as z from "zod";
import type { Catalogue } from "./catalogue.ts";

/** The JSON Schema of pfc.yaml, for editors. */
export function settingsSchema(catalogue: Catalogue): object {
  const schema = z.toJSONSchema(catalogue.schema, {
    io: "input",
    target: "draft-7",
    override: ({ jsonSchema, path }) => {
      if (jsonSchema.type === "array") Object.assign(jsonSchema, { type: ["array", "string"] });
      if (path.at(-1) === "min_improvement" || path.at(-1) === "holdout_tolerance")
        Object.assign(jsonSchema, { type: ["string", "number"] });
      if (path.at(-1) === "eval_cpus") Object.assign(jsonSchema, { type: ["string", "number", "array"] });
      if (path.at(-1) === "devices")
        Object.assign(jsonSchema, { type: ["array", "string", "number"], items: { type: ["string", "number"] } });
      if (["eval_on", "slurm_args", "image_args"].includes(`${path.at(-1)}`))
        Object.assign(jsonSchema, { type: ["array", "string"] });
      if (path.at(-1) === "flow") jsonSchema.enum = Object.keys(catalogue.spellings);
    },
  });
  return { title: "pfc.yaml", ...schema };
}
