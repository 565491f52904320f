/** Building the page. Strings only ever become text nodes, because plugins choose most of them. */

type Child = Node | string | false | null | undefined;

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
  const text = JSON.stringify(value, null, 2) ?? "";
  return text.length > 100_000 ? `${text.slice(0, 100_000)}\n…` : text;
}

export function bytes(count: number): string {
  const step = count < 1024 ? 0 : Math.min(3, Math.floor(Math.log2(count) / 10));
  return `${Number((count / 1024 ** step).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][step]}`;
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
    const text = JSON.stringify(value);
    if (text !== shown) parent.replaceChildren(...render(value));
    shown = text;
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
