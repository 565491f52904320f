/** Controls for a value of a WIT type. They show what fits of any JSON, and the host judges the rest. */

import { parseVerbatim, stringify } from "../../../guest-sdk/web/src/json";
import { size, toBase64 } from "../../../guest-sdk/web/src/wire";
import { button, h } from "./dom";
import type { Member, Type } from "./model";

type Change = (value: unknown) => void;

/** Of a list, and of bytes, that are shown. */
const MAX_ITEMS = 50;
const MAX_INLINE = 4096;

/** The base64 of files that are too large for the editor, by what stands there in their place. */
export const pickedFiles = new Map<string, string>();

/** A value of the type. */
export function blank(type: Type | null): unknown {
  if (!type || type.kind === "option" || type.kind === "json") return null;
  const { kind, members = [] } = type;
  if (kind === "record") return Object.fromEntries(members.map(({ name, type }) => [name, blank(type)]));
  if (kind === "tuple") return members.map(({ type }) => blank(type));
  if (kind === "list") return [blank(type.item ?? null)];
  if (kind === "array") return Array.from({ length: type.length ?? 0 }, () => blank(type.item ?? null));
  if (kind === "map") return type.item?.members?.[0].type?.kind === "string" ? {} : [];
  if (kind === "flags") return [];
  if (members.length) return blankCase(type, members[0]);
  return { bool: false, char: "a", string: "", bytes: "", handle: "" }[kind as string] ?? 0;
}

function blankCase({ kind }: Type, { name, type }: Member): unknown {
  return type || kind === "result" ? { [name]: blank(type) } : name;
}

/** `name` says where it is in the input. */
export function control(type: Type, name: string, value: unknown, change: Change): HTMLElement {
  const { kind, members = [], item } = type;
  if (kind === "record" || kind === "tuple") return parts(type, name, value, change);
  if (kind === "flags") return flags(members, name, Array.isArray(value) ? value : [], change);
  if (members.length) return cases(type, name, value, change);
  if (["list", "array"].includes(kind) && item) return list(item, name, Array.isArray(value) ? value : [], change);
  if (kind === "option" && item) return option(item, name, value, change);
  if (kind === "bool") return checkbox(name, value === true, change);
  return kind === "bytes" ? bytes(name, value, change) : text(kind, name, value, change);
}

function checkbox(name: string, checked: boolean, change: (checked: boolean) => void): HTMLInputElement {
  const input = Object.assign(h("input"), { type: "checkbox", ariaLabel: name, checked });
  input.onchange = () => change(input.checked);
  return input;
}

function text(kind: string, name: string, value: unknown, change: Change): HTMLInputElement | HTMLTextAreaElement {
  const isText = ["string", "char", "bytes", "handle"].includes(kind);
  const shown = typeof value === "string" && kind !== "json" ? value : (stringify(value) ?? "");
  // An `input` would drop the line breaks of a text.
  const input = kind === "string" ? Object.assign(h("textarea.line"), { rows: 1 }) : h("input");
  Object.assign(input, { value: shown, ariaLabel: name, spellcheck: false });
  input.oninput = () => {
    try {
      change(isText ? input.value : parseVerbatim(input.value));
    } catch {
      // Such as NaN, which goes as a string.
      change(input.value);
    }
  };
  return input;
}

function bytes(name: string, value: unknown, change: Change): HTMLElement {
  const base64 = Object.assign(text("bytes", name, value, change), { placeholder: "base64" });
  const picker = Object.assign(h("input"), { type: "file", ariaLabel: `File for ${name}` });
  picker.onchange = async () => {
    const [file] = picker.files ?? [];
    if (!file) return;
    const data = await toBase64(file);
    base64.value = data.length > MAX_INLINE ? `(the file ${file.name}, ${size(file.size)})` : data;
    if (data.length > MAX_INLINE) pickedFiles.set(base64.value, data);
    change(base64.value);
  };
  return h("div.parts", base64, picker);
}

function parts({ kind, members = [] }: Type, name: string, given: unknown, change: Change): HTMLElement {
  const value = Object.assign(kind === "tuple" ? [] : {}, typeof given === "object" && given) as Record<
    string,
    unknown
  >;
  const fields = members.map(({ name: own, description, type }, position) => {
    const key = own || String(position);
    const set: Change = (part) => change(Object.assign(value, { [key]: part }));
    return h(
      "div.field",
      h("span.mono", key, " ", h("span.faint", type?.kind)),
      description && h("p.faint", description),
      type && control(type, name ? `${name}.${key}` : key, Object.hasOwn(value, key) ? value[key] : undefined, set),
    );
  });
  return h("div.parts", ...fields);
}

function flags(members: Member[], name: string, given: unknown[], change: Change): HTMLElement {
  const chosen = new Set(given);
  const boxes = members.map(({ name: flag, description }) => {
    const box = checkbox(`${name}.${flag}`, chosen.has(flag), (checked) => {
      chosen[checked ? "add" : "delete"](flag);
      change([...chosen]);
    });
    return Object.assign(h("label.row", box, flag), { title: description ?? "" });
  });
  return h("div", ...boxes);
}

function cases(type: Type, name: string, value: unknown, change: Change): HTMLElement {
  const [members, select, payload] = [type.members ?? [], h("select"), h("div")];
  select.ariaLabel = name;
  select.append(...members.map(({ name }) => new Option(name)));
  const show = (value: unknown) => {
    const [chosen, inner] = typeof value === "string" ? [value] : (Object.entries(value ?? {})[0] ?? []);
    const member = members.find(({ name }) => name === chosen);
    select.value = member?.name ?? "";
    const set: Change = (part) => change({ [select.value]: part });
    const about = member?.description && h("p.faint", member.description);
    payload.replaceChildren(h("div", about, member?.type && control(member.type, `${name}.${chosen}`, inner, set)));
  };
  select.onchange = () => {
    const value = blankCase(type, members[select.selectedIndex]);
    show(value);
    change(value);
  };
  show(value);
  return h("div.parts", select, payload);
}

function option(item: Type, name: string, value: unknown, change: Change): HTMLElement {
  const [inner, isNested] = [h("div"), item.kind === "option"];
  const set: Change = (some) => change(isNested ? { some } : some);
  const show = (some: unknown) => inner.replaceChildren(control(item, isNested ? `${name}.some` : name, some, set));
  if (value != null) show(isNested ? (value as { some?: unknown }).some : value);
  const given = checkbox(`Give ${name}`, value != null, (checked) => {
    if (checked) show(blank(item));
    else inner.replaceChildren();
    (checked ? set : change)(checked ? blank(item) : null);
  });
  return h("div.parts", h("label.row", given, "given"), inner);
}

function list(item: Type, name: string, given: unknown[], change: Change): HTMLElement {
  const [items, rows] = [[...given], h("div.parts")];
  const edit = (work: () => unknown) => () => {
    work();
    show();
    add.focus();
    change(items);
  };
  const add = button(
    "Add",
    edit(() => items.push(blank(item))),
  );
  add.ariaLabel = `Add to ${name}`;
  const row = (value: unknown, at: number) => {
    const remove = button(
      "×",
      edit(() => items.splice(at, 1)),
    );
    remove.ariaLabel = `Remove ${name}[${at}]`;
    const set: Change = (part) => change(Object.assign(items, { [at]: part }));
    return h("div.row.top", h("div.spacer", control(item, `${name}[${at}]`, value, set)), remove);
  };
  const show = () => {
    const more = items.length > MAX_ITEMS ? `${items.length - MAX_ITEMS} more are in the JSON alone.` : "";
    rows.replaceChildren(...items.slice(0, MAX_ITEMS).map(row), more);
  };
  show();
  return h("div", rows, h("div.row", add));
}
