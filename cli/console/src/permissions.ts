/** The plugin's grants, to switch on and off. A switch moves only once the host has done so. */

import { button, byId, h, view } from "./dom";
import type { Ask, State, Wish } from "./model";

const COLOURS = { read: "good", write: "warn", dangerous: "bad" };

export function permissions(send: (wish: Wish) => void): (state: State) => void {
  const panel = byId("permissions");
  const refusal = Object.assign(h("p.bad"), { role: "alert" });
  /** What shows each grant as held or not. */
  const switches = new Map<string, (isHeld: boolean) => void>();
  let answered = 0;
  const wish = (wish: Wish) => {
    panel.ariaBusy = "true";
    send(wish);
  };
  const line = ({ grant, required, meaning, risk, carries_endpoint }: Ask) => {
    const [input, need] = [Object.assign(h("input"), { type: "checkbox", role: "switch" }), h("span", "required")];
    input.onclick = (event) => {
      wish({ grant, on: input.checked });
      event.preventDefault();
    };
    switches.set(grant, (isHeld) => {
      input.checked = isHeld;
      need.className = isHeld ? "pill faint" : "pill warn";
    });
    return h(
      "label.grant",
      input,
      h("span.spacer", h("code", grant), h("div", risk ? meaning : `May ${meaning}.`)),
      required && need,
      carries_endpoint && h("span.pill.warn", "endpoint"),
      risk && h(`span.pill.${COLOURS[risk]}`, risk),
    );
  };
  const showAsks = view(panel, (asks: Ask[]) => {
    switches.clear();
    const group = (title: string, isMember: (ask: Ask) => unknown) =>
      asks.some(isMember) ? [h("h3", title), ...asks.filter(isMember).map(line)] : [];
    const only = (wanted: Ask[]) => () => wish({ grants: wanted.map(({ grant }) => grant) });
    const presets = h(
      "div.row",
      button("All", only(asks)),
      button("Only required", only(asks.filter(({ required }) => required))),
      button("None", only([])),
    );
    const groups = [
      ...group("Permissions", ({ risk }) => !risk),
      ...group("Workspace operations", ({ risk }) => risk && risk !== "dangerous"),
      ...group("Dangerous operations", ({ risk }) => risk === "dangerous"),
    ];
    return asks.length ? [presets, refusal, ...groups] : [];
  });
  return (state) => {
    showAsks(state.plugin?.asks ?? []);
    for (const [grant, show] of switches) show(state.grants.includes(grant));
    refusal.textContent = state.refusal ? `Nothing has changed: ${state.refusal}` : "";
    if (state.wishes !== answered) [answered, panel.ariaBusy] = [state.wishes, null];
  };
}
