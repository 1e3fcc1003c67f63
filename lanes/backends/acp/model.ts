import * as z from "zod";

// Which model an agent on the protocol really uses.

const Option = z.object({ value: z.string(), name: z.string() });

export const Opened = z.object({
  sessionId: z.string(),
  configOptions: z
    .array(
      z.object({ id: z.string(), category: z.string().nullish(), currentValue: z.unknown(), options: z.unknown() }),
    )
    .catch([]),
});

/** The agent has, or has fallen back to, another model than the one named. */
export class OtherModel extends Error {
  constructor(
    readonly named: string,
    readonly used: string,
  ) {
    super(used);
  }
}

/** What to set for the session to use `model`, if anything. Throws if the agent does not have that model. */
export function choiceOf(
  { configOptions }: z.infer<typeof Opened>,
  model: string,
): { configId: string; value: string } | undefined {
  const setting = configOptions.find(({ category }) => category === "model");
  if (!setting || model === "default") return undefined;
  // The choices may come in groups.
  const groups = z
    .array(z.union([Option, z.object({ options: z.array(Option) })]))
    .catch([])
    .parse(setting.options);
  const options = groups.flatMap((one) => ("options" in one ? one.options : [one]));
  // Agents wrap a model's name, as in `pfc/NAME` or `$runtime|openai|NAME(openai)`.
  const means = (value: string): boolean =>
    [value, value.replace(/^pfc\/|^\$runtime\|[^|]*\||\([^(]*\)$/g, "")].includes(model);
  const current = String(setting.currentValue);
  if (means(current)) return undefined;
  const found = options.find(({ value }) => means(value)) ?? options.find(({ name }) => name === model);
  if (!found) throw new OtherModel(model, current);
  return found.value === current ? undefined : { configId: setting.id, value: found.value };
}

const Quota = z.object({ quota: z.object({ model_usage: z.array(z.object({ model: z.string() })) }) });

/** Gemini CLI lists the models that answered a prompt. An alias such as `auto` leaves the choice to it. */
export function requireSameModel(meta: unknown, model: string): void {
  const other = Quota.safeParse(meta).data?.quota.model_usage.find((one) => !one.model.startsWith(model));
  if (other && model.startsWith("gemini-")) throw new OtherModel(model, other.model);
}
