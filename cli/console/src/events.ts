/** What the plugin tells its host, and the warnings about it. */

import { byId, clock, h, prepend, view } from "./dom";

function row(kind: string, text: string, isBad: boolean, time?: HTMLElement): HTMLElement {
  const tag = h(isBad ? "span.pill.bad" : "span.pill.faint", kind);
  return h("details.event", h("summary.row", time, tag, h("span.mono.cut", text.slice(0, 300))), h("pre", text));
}

export function addEvent(kind: string, text: string, isBad = false): void {
  prepend(byId("event-list"), row(kind, text, isBad, clock()));
}

/** They stay on top for as long as they hold. */
export const showWarnings = view(byId("warnings"), (warnings: string[]) => {
  const count = `${warnings.length} warning${warnings.length > 1 ? "s" : ""} under Events`;
  byId("summary").textContent = warnings.length ? count : "";
  return warnings.map((warning) => row("warning", warning, true));
});
