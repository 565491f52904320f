/** An editor for JSON input, with a button that sends it and a place for the outcome. */

import type { PluginError } from "../../../guest-sdk/web/stabledge";
import { button, h, json } from "./dom";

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
  minimum?: number;
  minLength?: number;
}

const BLANKS: Record<string, unknown> = { string: "", integer: 0, number: 0, boolean: false, null: null };

/** A value that fits a JSON Schema, or a sketch such as `{title: "string"}`. */
export function sample(given: unknown, depth = 0): unknown {
  if (typeof given === "string") return Object.hasOwn(BLANKS, given) ? BLANKS[given] : "";
  if (typeof given !== "object" || !given || depth > 8) return null;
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
  if (type === "integer") return Math.max(0, schema.minimum ?? 0);
  if (type === "string" && schema.minLength) return "a";
  return type ? inner(type) : each(given);
}

/** A sketch may have fields called `type` or `default`, so only an object's schema counts as one. */
export function samplePayload(given: unknown): unknown {
  const schema = given as Schema;
  if (typeof given !== "object" || Array.isArray(given) || schema.type === "object") return sample(given);
  return Object.fromEntries(Object.entries(schema).map(([name, part]) => [name, sample(part)]));
}

export interface Job {
  result: Promise<unknown>;
  cancel?: () => unknown;
}

export function runner(name: string, about: string, input: unknown, verb: string, start: (input: unknown) => Job) {
  const editor = Object.assign(h("textarea"), { value: json(input), spellcheck: false, ariaLabel: `Input of ${name}` });
  const outcome = h("output");
  const cancel = Object.assign(h("button", "Cancel"), { hidden: true });
  const run = async () => {
    if (send.disabled) return;
    send.disabled = true;
    outcome.replaceChildren();
    try {
      const job = start(JSON.parse(editor.value));
      Object.assign(cancel, { hidden: !job.cancel, onclick: job.cancel });
      outcome.append(h("pre", json(await job.result)));
    } catch (cause) {
      const { code = "The input is not JSON", message } = cause as Partial<PluginError>;
      outcome.append(h("pre.bad", `${code}: ${message}`));
    }
    [send.disabled, cancel.hidden] = [false, true];
  };
  const send = button(verb, run, true);
  editor.onkeydown = ({ key, ctrlKey, metaKey }) => void (key === "Enter" && (ctrlKey || metaKey) && run());
  return h(
    "details.item",
    h("summary", name),
    about && h("p.faint", about),
    editor,
    h("div.row", send, cancel),
    outcome,
  );
}
