/** Building the page. Strings only ever become text nodes, because plugins choose most of them. */

import { stringify } from "../../../guest-sdk/web/src/json";

export type Child = Node | string | false | null | undefined;

/** `tag` may be followed by classes, as in `span.pill.good`. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag | `${Tag}.${string}`,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name as Tag);
  element.classList.add(...classes);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function button(label: string, press: () => unknown, primary = false): HTMLButtonElement {
  return Object.assign(h(primary ? "button.primary" : "button", label), { onclick: press });
}

export function toggle(on: boolean, change: (on: boolean) => unknown): HTMLInputElement {
  const input = Object.assign(h("input"), { type: "checkbox", role: "switch", checked: on });
  input.onchange = () => change(input.checked);
  return input;
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Long values are cut, so that one cannot freeze the page. */
export function json(value: unknown): string {
  const text = stringify(value, 2) ?? "";
  return text.length > 100_000 ? `${text.slice(0, 100_000)}\n…` : text;
}

export function duration(microseconds: number): string {
  if (microseconds < 1000) return `${microseconds} µs`;
  return microseconds < 1e6 ? `${(microseconds / 1000).toFixed(1)} ms` : `${(microseconds / 1e6).toFixed(2)} s`;
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export function clock(): HTMLElement {
  return h("span.mono.faint", new Date().toTimeString().slice(0, 8));
}

/** Puts `item` first, and keeps the list short. */
export function prepend(list: HTMLElement, item: HTMLElement, most = 300): void {
  list.prepend(item);
  list.children[most]?.remove();
}

/** Returns a function that replaces the children of `parent`, but only for a value that has changed. */
export function view<T>(parent: HTMLElement, render: (value: T) => Node[]): (value: T) => void {
  let shown = "";
  return (value) => {
    const text = stringify(value);
    if (text !== shown) parent.replaceChildren(...render(value));
    shown = text;
  };
}

/**
 * Returns a function that gives `parent` a child for each key, and returns those. One whose key was there before stays
 * in place, with its state and its focus.
 */
export function keyed(parent: HTMLElement): (items: { key: string; make: () => HTMLElement }[]) => HTMLElement[] {
  let known = new Map<string, HTMLElement>();
  return (items) => {
    const before = known;
    known = new Map(items.map(({ key, make }) => [key, before.get(key) ?? make()]));
    for (const [key, child] of before) if (!known.has(key)) child.remove();
    const children = [...known.values()];
    for (const [at, child] of children.entries()) {
      if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
    }
    return children;
  };
}

/** A text that outlives a reload of this tab, if the browser has room for it. */
export function remembered(key: string) {
  return {
    get: () => sessionStorage.getItem(key),
    set(text: string | null): void {
      sessionStorage.removeItem(key);
      if (text !== null && text.length < 1 << 18) sessionStorage.setItem(key, text);
    },
  };
}

export function wireTabs(): void {
  for (const list of document.querySelectorAll("[role=tablist]")) {
    const tabs = [...list.querySelectorAll<HTMLElement>("[role=tab]")];
    for (const chosen of tabs) {
      chosen.onclick = () => {
        for (const tab of tabs) {
          tab.ariaSelected = String(tab === chosen);
          byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
        }
      };
    }
  }
}
