/** A first payload for an action, from what its snapshot says of it. */

interface Schema {
  type?: string | string[];
  const?: unknown;
  default?: unknown;
  enum?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  properties?: Record<string, unknown>;
  items?: unknown;
  prefixItems?: unknown[];
  minimum?: unknown;
  minLength?: number;
}

const BLANKS: Record<string, unknown> = { string: "", integer: 0, number: 0, boolean: false, null: null };

/** A value that fits a JSON Schema, or a sketch such as `{title: "string"}`. */
function sample(given: unknown, depth = 0): unknown {
  if (typeof given === "string") return Object.hasOwn(BLANKS, given) ? BLANKS[given] : "";
  if (typeof given !== "object" || !given || "rawJSON" in given || depth > 8) return null;
  const inner = (part: unknown) => sample(part, depth + 1);
  const each = (fields: object) =>
    Object.fromEntries(Object.entries(fields).map(([name, part]) => [name, inner(part)]));
  if (Array.isArray(given)) return given.map(inner);
  const schema: Schema = given;
  const choices = schema.anyOf ?? schema.oneOf;
  const type = [schema.type].flat()[0];
  if (schema.const !== undefined || schema.default !== undefined) return schema.const ?? schema.default;
  if (schema.enum) return schema.enum[0];
  if (choices) return inner(choices[0]);
  if (type === "object") return each(schema.properties ?? {});
  if (type === "array") return inner(schema.prefixItems ?? [schema.items]);
  if (type === "integer") return typeof schema.minimum === "number" ? Math.max(0, schema.minimum) : 0;
  if (type === "string" && schema.minLength) return "a";
  return type ? inner(type) : each(given);
}

/** A sketch may have fields called `type` or `default`, so only an object's schema counts as one. */
export function samplePayload(given: unknown): unknown {
  const schema = given as Schema;
  if (typeof given !== "object" || Array.isArray(given) || schema.type === "object") return sample(given);
  return Object.fromEntries(Object.entries(schema).map(([name, part]) => [name, sample(part)]));
}
